//! Writes random programs that are legal and cannot deadlock, and works out what each fence must achieve.
//!
//! Why none deadlocks: take the first step that some location has not finished. All that it involves have reached it.
//! If it is a collective, it needs only them. If it waits for a reply, the object is registered everywhere, because
//! that step came earlier, and has no guard that lives across a wait. If it is a fence, the guards on what it covers
//! were released before it.

use testkit::Dice;

use super::program::*;

const MAX_GROUPS: usize = 10;

pub fn generate(seed: u64, locations: usize) -> Program {
    let mut generator = Generator {
        dice: Dice::new(seed),
        program: Program::default(),
        owners: Vec::new(),
        guards: vec![Vec::new(); locations],
        completed: Vec::new(),
        kept: Vec::new(),
        is_flooding: false,
    };
    let members = (0..locations).collect();
    generator.program.groups.push(GroupSpec { parent: None, members, tolerant_from: None });
    generator.register(WORLD);
    if generator.dice.one_in(3) {
        generator.tolerant(WORLD);
    }
    for _ in 0..4 + generator.dice.below(36) {
        generator.any_step();
    }
    generator.release_guards(|_, _| true);
    if generator.dice.one_in(2) {
        generator.fence(WORLD, Fence::Group);
    }
    generator.program
}

pub(super) struct Generator {
    pub dice: Dice,
    pub program: Program,
    /// For each object, the locations that have not dropped it.
    owners: Vec<Vec<usize>>,
    /// For each location, the objects that it guards, oldest first.
    guards: Vec<Vec<usize>>,
    /// For each call up to the last fence, whether a fence has promised that it ran.
    completed: Vec<bool>,
    /// Calls whose reply is still to be awaited.
    pub kept: Vec<usize>,
    pub is_flooding: bool,
}

impl Generator {
    fn any_step(&mut self) {
        let group =
            if self.dice.one_in(2) { WORLD } else { self.dice.below(self.program.groups.len()) };
        let location = self.dice.pick(&self.program.groups[group].members);
        match self.dice.below(24) {
            0..=4 => self.calls_from(location, true),
            5..=7 => self.calls_from_all(group),
            8..=10 => self.register(group),
            11 if self.dice.one_in(4) => self.tolerant(group),
            11 => self.split(group),
            12..=14 => self.collective(group),
            15..=16 => self.fence(group, Fence::Group),
            17 => self.object_fence(),
            18..=19 => self.guard(location),
            20 => self.drop_object(),
            21 => self.await_replies(),
            22 if self.program.groups[group].members.len() < 10 => self.flood(group),
            _ => self.pause(location),
        }
    }

    pub fn local(&mut self, location: usize, action: Action) {
        self.program.steps.push(Step::Local { location, action });
    }

    fn pause(&mut self, location: usize) {
        let action = match self.dice.below(3) {
            0 => Action::Flush,
            1 => Action::Poll,
            _ => Action::Compute { microseconds: self.dice.size(9) as u64 },
        };
        self.local(location, action);
    }

    fn calls_from_all(&mut self, group: usize) {
        let flush = self.dice.one_in(2);
        for location in self.program.groups[group].members.clone() {
            self.calls_from(location, true);
            if flush {
                self.local(location, Action::Flush);
            }
        }
    }

    /// Large calls that methods forward, which use up a small budget.
    fn flood(&mut self, group: usize) {
        self.is_flooding = true;
        self.calls_from_all(group);
        self.is_flooding = false;
    }

    fn register(&mut self, group: usize) {
        let object = self.program.objects.len();
        if object == MAX_OBJECTS {
            return;
        }
        let guards = self.dice.pick(&[Guards::Never, Guards::Never, Guards::Brief, Guards::Long]);
        self.program.objects.push(ObjectSpec { group, guards, freed_from: None });
        self.owners.push(self.program.groups[group].members.clone());
        self.program.steps.push(Step::Register { object });
        if self.dice.one_in(3) {
            self.program.steps.push(Step::Collective { group, kind: Collective::Barrier });
        }
    }

    fn split(&mut self, group: usize) {
        if self.program.groups.len() >= MAX_GROUPS {
            return;
        }
        let members = self.program.groups[group].members.clone();
        let keys: Vec<usize> = members.iter().map(|_| self.dice.below(4)).collect();
        let mut ranks_by_color = vec![Vec::new(); 1 + self.dice.below(3)];
        for rank in 0..members.len() {
            let color = self.dice.below(ranks_by_color.len());
            ranks_by_color[color].push(rank);
        }
        let mut parts = Vec::new();
        let tolerant_from =
            self.program.groups[group].tolerant_from.map(|_| self.program.steps.len() + 1);
        for mut ranks in ranks_by_color.into_iter().filter(|ranks| !ranks.is_empty()) {
            ranks.sort_by_key(|&rank| keys[rank]);
            parts.push(self.program.groups.len());
            let members = ranks.iter().map(|&rank| members[rank]).collect();
            self.program.groups.push(GroupSpec { parent: Some(group), members, tolerant_from });
        }
        self.program.steps.push(Step::Split { group, keys, parts: parts.clone() });
        if tolerant_from.is_some() {
            self.program.steps.push(Step::Collective { group, kind: Collective::Barrier });
        }
        let part = self.dice.pick(&parts);
        self.register(part);
    }

    /// A loss may interrupt it on some members only. Who passes the barrier knows that it has not.
    fn tolerant(&mut self, group: usize) {
        let (part, members) =
            (self.program.groups.len(), self.program.groups[group].members.clone());
        let tolerant_from = Some(self.program.steps.len() + 1);
        self.program.groups.push(GroupSpec { parent: Some(group), members, tolerant_from });
        self.program.steps.push(Step::Tolerant { group, part });
        self.program.steps.push(Step::Collective { group, kind: Collective::Barrier });
        self.register(part);
    }

    fn collective(&mut self, group: usize) {
        use Collective::*;
        let root = self.dice.below(self.program.groups[group].members.len());
        let rooted = self.dice.pick(&[
            Broadcast { root },
            Reduce { root },
            Gather { root },
            Scatter { root },
        ]);
        let kind = self.dice.pick(&[
            Barrier,
            AllReduce,
            AllGather,
            AllToAll,
            Scan,
            ExclusiveScan,
            rooted,
            rooted,
        ]);
        self.program.steps.push(Step::Collective { group, kind });
    }

    fn guard(&mut self, location: usize) {
        let Some(object) = self.dice.find(self.owners.len(), |object| {
            self.program.objects[object].guards != Guards::Never
                && self.owners[object].contains(&location)
                && !self.guards[location].contains(&object)
        }) else {
            return;
        };
        let exclusive = self.dice.one_in(2);
        self.local(location, Action::Guard { object, exclusive });
        if self.program.objects[object].guards == Guards::Long {
            self.guards[location].push(object);
        } else {
            self.calls_from(location, false);
            self.pause(location);
            self.local(location, Action::Poll);
            self.local(location, Action::Release);
        }
    }

    fn release_guards(&mut self, must_go: impl Fn(&Program, usize) -> bool) {
        for location in 0..self.guards.len() {
            while self.guards[location].iter().any(|&object| must_go(&self.program, object)) {
                self.guards[location].pop();
                self.local(location, Action::Release);
            }
        }
    }

    fn drop_object(&mut self) {
        let object = self.dice.below(self.owners.len());
        self.release_guards(|_, guarded| guarded == object);
        let everywhere = self.dice.one_in(2);
        for location in std::mem::take(&mut self.owners[object]) {
            if everywhere || self.dice.one_in(2) {
                self.local(location, Action::Drop { object });
            } else {
                self.owners[object].push(location);
            }
        }
    }

    fn await_replies(&mut self) {
        for id in std::mem::take(&mut self.kept) {
            let call = &self.program.calls[id];
            if self.program.objects[call.object].guards != Guards::Long
                || self.completed.get(id) == Some(&true)
            {
                self.local(call.from, Action::Await(id));
            } else {
                self.kept.push(id);
            }
        }
    }

    fn object_fence(&mut self) {
        let owned_by_all =
            |object: usize| self.owners[object].len() == self.program.members_of(object).len();
        if let Some(object) = self.dice.find(self.owners.len(), owned_by_all) {
            let kind =
                if self.dice.one_in(4) { Fence::IntoInner(object) } else { Fence::Object(object) };
            self.fence(self.program.objects[object].group, kind);
        }
    }

    fn fence(&mut self, group: usize, kind: Fence) {
        let may_cover = |program: &Program, object: usize| {
            program.descends(program.objects[object].group, group)
        };
        let covers = |program: &Program, object: usize| match kind {
            Fence::Group => may_cover(program, object),
            Fence::Object(fenced) | Fence::IntoInner(fenced) => object == fenced,
        };

        // Promise 5: the calls made before the fence on what it covers, and all that they cause there.
        let mut completed = self.completed.clone();
        completed.resize(self.program.calls.len(), false);
        let mut completes = Vec::new();
        for (id, call) in self.program.calls.iter().enumerate() {
            if !completed[id]
                && covers(&self.program, call.object)
                && call.cause.is_none_or(|cause| completed[cause])
            {
                completed[id] = true;
                completes.push(id);
            }
        }

        // Promise 6: it may free what all have dropped, so no call to that may be left on its way through other objects.
        let doomed: Vec<usize> = (0..self.owners.len())
            .filter(|&object| may_cover(&self.program, object))
            .filter(|&object| self.owners[object].is_empty() || kind == Fence::IntoInner(object))
            .collect();
        if self
            .program
            .calls
            .iter()
            .zip(&completed)
            .any(|(call, &ran)| !ran && doomed.contains(&call.object))
        {
            return self.fence(WORLD, Fence::Group);
        }

        self.release_guards(covers);
        for &object in &doomed {
            self.owners[object].clear();
            self.program.objects[object].freed_from.get_or_insert(self.program.steps.len());
        }
        let frees = doomed.into_iter().filter(|&object| covers(&self.program, object)).collect();
        self.completed = completed;
        self.program.steps.push(Step::Fence { group, kind, completes, frees });
    }
}
