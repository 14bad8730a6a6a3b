//! Entering and leaving a collective, its messages, and the check that members agree on it.

use std::any::{TypeId, type_name};
use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::butterfly::Butterfly;
use super::format::Subject;
use super::{GroupState, Location, Stage, Stamp, Wait};
use crate::codec::{self, Wire};
use crate::error::{Error, ErrorKind, Result, Site};
use crate::transport::Message;

/// Which collective a member calls.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(super) name: &'static str,
    pub(super) site: Site,
    root: Option<usize>,
    object: Option<u64>,
    value: Option<(TypeId, &'static str)>,
    /// Members must have registered the same objects by now.
    pub(super) checks_objects: bool,
}

impl Operation {
    #[track_caller]
    #[inline]
    pub fn new(name: &'static str) -> Self {
        Self::at(name, std::panic::Location::caller())
    }

    #[inline]
    pub fn at(name: &'static str, site: Site) -> Self {
        Self { name, site, root: None, object: None, value: None, checks_objects: false }
    }

    #[inline]
    pub fn of<V: 'static>(self) -> Self {
        Self { value: Some((TypeId::of::<V>(), type_name::<V>())), ..self }
    }

    pub fn on_object<T: 'static>(self, object: u64) -> Self {
        Self { object: Some(object), ..self.of::<T>() }
    }

    pub fn rooted(self, root: usize) -> Self {
        Self { root: Some(root), ..self }
    }
}

/// A step of a collective that has arrived.
pub(crate) struct Letter {
    pub(super) group: u64,
    pub(super) from: u32,
    pub(super) signature: u64,
    pub(super) offset: usize,
    pub(super) message: Message,
}

impl Letter {
    #[inline]
    pub fn read<V: Wire>(&self) -> Result<V> {
        codec::from_bytes(&self.message[self.offset..])
    }
}

#[derive(Default)]
pub(super) struct Collectives {
    pub letters: VecDeque<Letter>,
    inside: Option<(Rc<GroupState>, Operation, Stamp)>,
    /// The last collective left on each group, latest last, but for those that a later one implies.
    left: Vec<(Rc<GroupState>, Stamp)>,
}

/// One member's side of a disagreement.
#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    rank: usize,
    operation: String,
    site: String,
    /// The type and line of each recent registration.
    objects: Vec<(String, String)>,
}

/// A collective that this location is inside.
pub(crate) struct Collective<'a> {
    location: &'a Location,
    pub group: &'a Rc<GroupState>,
    wait: Wait,
    signature: u64,
    inside: Inside<'a>,
    /// Run whenever we wait; says whether it did something.
    work: Option<&'a mut dyn FnMut() -> Result<bool>>,
}

impl Location {
    #[inline]
    pub fn begin<'a>(
        &'a self,
        group: &'a Rc<GroupState>,
        operation: Operation,
    ) -> Result<Collective<'a>> {
        let Operation { name, site, root, object, value, checks_objects } = operation;
        let wait = Wait::new(name, site).until_loss_in(group);
        self.may_wait(wait)?;
        self.check()?;
        self.check_losses(wait)?;
        self.refuse_nesting(wait)?;
        if let Some(root) = root.filter(|&root| root >= group.size) {
            return Err(Error::misuse_at(
                site,
                format_args!("{name} with root {root}, in a group of {}", group.size),
            ));
        }
        group.sequence.set(group.sequence.get().wrapping_add(1));
        let stamp = Stamp { group: group.id, sequence: group.sequence.get() };
        let inside = Inside::enter(self, group, operation, stamp);
        let objects = if checks_objects { group.objects.borrow().digest } else { 0 };
        let signature =
            hash_of((group.sequence.get(), name, root, object, value.map(|(id, _)| id), objects));
        Ok(Collective { location: self, group, wait, signature, inside, work: None })
    }

    /// Enters an agreement among survivors, which keeps out calls from the future like a collective.
    pub(super) fn begin_agreement(&self, stamp: Stamp, wait: Wait) -> Result<Inside<'_>> {
        self.may_wait(wait)?;
        self.refuse_nesting(wait)?;
        Ok(Inside::enter(self, &self.first_world(), Operation::at(wait.what, wait.site), stamp))
    }

    #[inline]
    fn refuse_nesting(&self, Wait { what, site, .. }: Wait) -> Result<()> {
        self.collectives.borrow().inside.as_ref().map_or(Ok(()), |(_, outer, _)| {
            Err(Error::misuse_at(
                site,
                format_args!("{what} inside the {} at {}", outer.name, outer.site),
            ))
        })
    }

    pub(super) fn drop_letters_of_broken_groups(&self) {
        let is_broken = |group: Rc<GroupState>| self.lost_count.get() > group.losses_known;
        self.collectives
            .borrow_mut()
            .letters
            .retain(|letter| !self.group(letter.group).is_some_and(is_broken));
    }

    /// The collective that this location is inside.
    #[inline]
    pub(super) fn inside(&self) -> Option<Stamp> {
        self.collectives.borrow().inside.as_ref().map(|(.., stamp)| *stamp)
    }

    /// The only collective that we have left and that `world_rank` could still be inside.
    #[inline]
    pub(super) fn stamp_for(&self, world_rank: usize) -> Stamp {
        let left = &self.collectives.borrow().left;
        left.iter()
            .rfind(|(group, _)| group.rank_of(world_rank).is_some())
            .map_or_else(Stamp::default, |(_, stamp)| *stamp)
    }

    /// The same for a call whose receivers are not known here.
    pub fn stamps(&self) -> Vec<Stamp> {
        self.collectives.borrow().left.iter().map(|(_, stamp)| *stamp).collect()
    }

    fn describe_collective(&self) -> Option<Description> {
        let (group, Operation { name, site, root, object, value, .. }, _) =
            self.collectives.borrow().inside.clone()?;
        let value = value.map(|(_, name)| format!(" of `{name}`")).unwrap_or_default();
        let root = root.map(|root| format!(" with root {root}")).unwrap_or_default();
        let object =
            object.map(|object| format!(" (the group's object {object})")).unwrap_or_default();
        let objects = group
            .objects
            .borrow()
            .recent
            .iter()
            .map(|r| (r.type_name.to_owned(), r.site.to_string()))
            .collect();
        Some(Description {
            rank: self.rank,
            operation: format!("{name}{value}{object}{root}"),
            site: site.to_string(),
            objects,
        })
    }

    pub(super) fn settle_dispute(&self, theirs: &Description) {
        // We are inside the collective, since it cannot end without the one who disputes it.
        let Some(ours) = self.describe_collective() else { return };
        let mut sides = [&ours, theirs];
        sides.sort_by_key(|side| side.rank);
        let first_difference = (0..sides[0].objects.len().max(sides[1].objects.len()))
            .find(|&i| {
                sides[0].objects.get(i).map(|o| &o.0) != sides[1].objects.get(i).map(|o| &o.0)
            })
            .filter(|_| ours.operation == theirs.operation);
        let [first, second] = sides.map(|Description { rank, operation, site, objects }| {
            match first_difference.map(|i| objects.get(i)) {
                Some(Some((name, site))) => format!("rank {rank} registered a `{name}` at {site}"),
                Some(None) => {
                    format!("rank {rank} reached {operation} at {site} without that registration")
                }
                None => format!("rank {rank} is in {operation} at {site}"),
            }
        });
        let hint = if first_difference.is_none() && ours.operation == theirs.operation {
            ", after registering other objects"
        } else {
            ""
        };
        self.fail(Error::new(
            ErrorKind::Mismatch,
            format_args!("members disagree on a collective: {first}, but {second}{hint}"),
        ));
    }
}

impl<'a> Collective<'a> {
    pub(super) fn with_work(mut self, work: Option<&'a mut dyn FnMut() -> Result<bool>>) -> Self {
        self.work = work;
        self
    }

    pub(super) fn has_work(&self) -> bool {
        self.work.is_some()
    }

    pub fn butterfly(&self) -> Butterfly {
        Butterfly::new(self.group.rank, self.group.size)
    }

    /// Does the caller's work until there is none, then waits for `done`, and so on until both hold.
    #[inline]
    pub(super) fn wait_for(&mut self, mut done: impl FnMut() -> bool) -> Result<()> {
        let Self { location, wait, work, .. } = self;
        let Some(work) = work else { return location.wait_for(*wait, || Ok(done())).map(drop) };
        loop {
            let mut is_busy = false;
            location.wait_for(*wait, || {
                // Its sends may serve calls that queue more.
                let ran = location.counters.ran();
                is_busy = work()? || location.counters.ran() != ran;
                Ok(is_busy || done())
            })?;
            if !is_busy {
                return Ok(());
            }
        }
    }

    #[inline]
    pub fn send<V: Serialize + ?Sized>(&self, to: usize, value: &V) -> Result<()> {
        let Self { location, group, signature, .. } = *self;
        let mut bytes = location.envelope(Subject::Collective {
            group: group.id,
            from: group.rank as u32,
            signature,
        });
        // The others cannot leave the collective without this step.
        codec::append(&mut bytes, value).inspect_err(|error| location.fail(error.clone()))?;
        location.transmit(group.world_rank(to), bytes, &[], true);
        Ok(())
    }

    pub fn receive(&mut self, from: usize) -> Result<Letter> {
        let (location, group) = (self.location, self.group.id);
        let find = || {
            location
                .collectives
                .borrow()
                .letters
                .iter()
                .position(|l| l.group == group && l.from as usize == from)
        };
        if find().is_none() {
            self.wait_for(|| find().is_some())?;
        }
        let letter = find()
            .and_then(|index| location.collectives.borrow_mut().letters.remove(index))
            .expect("it has arrived");
        if letter.signature != self.signature {
            let ours = location.describe_collective().expect("we are inside one");
            location.send_control(self.group.world_rank(from), Subject::Dispute(Box::new(ours)));
            // The sender now ends the run, with both sides of the story.
            location.wait_for(self.wait, || Ok(false))?;
        }
        Ok(letter)
    }

    /// Combines all members' values in rank order.
    #[inline]
    pub fn all_reduce<V: Wire>(&mut self, mut value: V, op: impl Fn(V, V) -> V) -> Result<V> {
        for step in self.butterfly().steps() {
            if step.sends {
                self.send(step.partner, &value)?;
            }
            if step.receives {
                let theirs = self.receive(step.partner)?.read()?;
                value = match step.stage {
                    Stage::Unfold => theirs,
                    _ if step.partner < self.group.rank => op(theirs, value),
                    _ => op(value, theirs),
                };
            }
        }
        Ok(value)
    }

    pub fn end(self) -> Result<()> {
        self.inside.end()
    }
}

/// The state of being inside a collective. Dropping it abandons that.
pub(super) struct Inside<'a> {
    location: &'a Location,
    began: Option<Duration>,
}

impl<'a> Inside<'a> {
    #[inline]
    fn enter(
        location: &'a Location,
        group: &Rc<GroupState>,
        operation: Operation,
        stamp: Stamp,
    ) -> Self {
        location.collectives.borrow_mut().inside = Some((group.clone(), operation, stamp));
        Self { location, began: location.observed_now() }
    }

    /// Leaves the collective. Calls made from now on will not run on members still inside it.
    pub fn end(self) -> Result<()> {
        let location = self.location;
        let (group, operation, stamp) =
            location.collectives.borrow().inside.clone().expect("we are inside");
        // We may be about to compute for long, and our partners cannot go on without these.
        let is_sent = || !location.transport.borrow_mut().owes_awaited();
        if !is_sent() {
            // After a loss, a partner may have given up and be busy with something else.
            let losses = location.lost_count.get();
            let wait = Wait::new(operation.name, operation.site);
            location.wait_for(wait, || Ok(is_sent() || location.lost_count.get() > losses))?;
        }
        location.flush();
        let left = &mut location.collectives.borrow_mut().left;
        left.retain(|(earlier, _)| !earlier.is_within(&group));
        left.push((group, stamp));
        location.observe_span(operation.name, self.began);
        Ok(())
    }
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        self.location.collectives.borrow_mut().inside = None;
        self.location.inbox.borrow_mut().paused = false;
    }
}

/// A quick hash that is the same in every process of one build.
#[inline]
pub(super) fn hash_of(value: impl Hash) -> u64 {
    struct Chained(u64);
    impl Hasher for Chained {
        #[inline]
        fn write(&mut self, bytes: &[u8]) {
            self.0 = xxhash_rust::xxh3::xxh3_64_with_seed(bytes, self.0);
        }

        #[inline]
        fn write_u64(&mut self, word: u64) {
            let product = u128::from(self.0 ^ word ^ 0x5851_f42d_4c95_7f2d) * 0x9e37_79b9_7f4a_7c15;
            self.0 = product as u64 ^ (product >> 64) as u64;
        }

        #[inline]
        fn write_u8(&mut self, byte: u8) {
            self.write_u64(byte.into());
        }

        #[inline]
        fn write_u32(&mut self, word: u32) {
            self.write_u64(word.into());
        }

        #[inline]
        fn write_usize(&mut self, word: usize) {
            self.write_u64(word as u64);
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut hasher = Chained(0);
    value.hash(&mut hasher);
    hasher.finish()
}
