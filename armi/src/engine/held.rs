//! Calls that wait for a guard to go, or for their object to be registered.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::format::RunHeader;
use super::serve::Context;
use super::{GroupState, Location, Outcome, Scene};
use crate::error::{Ranks, Result};

/// What a held run costs beside its bytes.
const OVERHEAD: usize = 80;

/// A group and one of its objects.
type Key = (u64, u64);

struct HeldRun {
    arrival: u64,
    caller: u32,
    header: RunHeader,
    bytes: Box<[u8]>,
}

/// The runs that are held for one object. It is never empty.
struct Queue {
    group: Rc<GroupState>,
    runs: Vec<HeldRun>,
    callers: BTreeSet<u32>,
}

#[derive(Default)]
pub(super) struct Held {
    queues: BTreeMap<Key, Queue>,
    /// The objects for which something that held calls has changed.
    due: BTreeSet<Key>,
    arrivals: u64,
    bytes: usize,
}

impl Held {
    #[inline(always)]
    pub fn has_earlier(&self, group: u64, object: u64, caller: u32) -> bool {
        !self.is_empty()
            && self.queues.get(&(group, object)).is_some_and(|all| all.callers.contains(&caller))
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        !self.due.is_empty()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn reconsider(&mut self, group: u64, object: u64) {
        if self.has_any_for(group, object) {
            self.due.insert((group, object));
        }
    }

    pub fn has_any_for(&self, group: u64, object: u64) -> bool {
        self.queues.contains_key(&(group, object))
    }

    pub fn has_any_within(&self, ancestor: &GroupState) -> bool {
        self.queues.values().any(|queue| queue.group.is_within(ancestor))
    }

    fn push(&mut self, group: &Rc<GroupState>, run: HeldRun) {
        let queue = self.queues.entry((group.id, run.header.object)).or_insert_with(|| Queue {
            group: group.clone(),
            runs: Vec::new(),
            callers: BTreeSet::new(),
        });
        self.bytes += run.bytes.len() + OVERHEAD;
        queue.callers.insert(run.caller);
        queue.runs.push(run);
    }

    /// Removes the runs for these objects, and gives them in order of arrival.
    fn take(&mut self, objects: impl IntoIterator<Item = Key>) -> Vec<(Rc<GroupState>, HeldRun)> {
        let mut taken = Vec::new();
        for Queue { group, runs, .. } in
            objects.into_iter().filter_map(|key| self.queues.remove(&key))
        {
            self.bytes -= runs.iter().map(|run| run.bytes.len() + OVERHEAD).sum::<usize>();
            taken.extend(runs.into_iter().map(|run| (group.clone(), run)));
        }
        taken.sort_by_key(|(_, run)| run.arrival);
        taken
    }
}

impl Location {
    #[cold]
    pub(super) fn hold(
        &self,
        group: &Rc<GroupState>,
        caller: u32,
        header: RunHeader,
        bytes: &[u8],
    ) {
        let mut held = self.held.borrow_mut();
        held.arrivals += 1;
        let run = HeldRun { arrival: held.arrivals, caller, header, bytes: bytes.into() };
        held.push(group, run);
        drop(held);
        self.note_buffered(bytes.len());
    }

    /// Tries the runs that are due again, in order of arrival.
    #[inline]
    pub(super) fn release_held(&self) -> Result<()> {
        if !self.held.borrow().is_due() {
            return Ok(());
        }
        let due = std::mem::take(&mut self.held.borrow_mut().due);
        let runs = self.held.borrow_mut().take(due);
        for (group, run) in runs {
            let HeldRun { caller, header, bytes, .. } = &run;
            self.context.set(Context {
                in_method: true,
                caller: Some(*caller),
                payer: self.rank as u32,
            });
            let is_behind = self.held.borrow().has_earlier(group.id, header.object, *caller);
            let scene = Scene::new(self, &group, *caller);
            let outcome = match Self::entry(&scene, *header)? {
                Some(entry) if !is_behind => self.run(&scene, &entry, *header, bytes)?,
                _ => Outcome::Blocked,
            };
            if outcome == Outcome::Blocked {
                self.held.borrow_mut().push(&group, run);
            }
        }
        Ok(())
    }

    pub(super) fn drop_held_cut_off(&self) {
        let mut held = self.held.borrow_mut();
        let all = Vec::from_iter(held.queues.keys().copied());
        for (group, run) in held.take(all) {
            if !self.is_cut_off(&group, run.caller as usize) {
                held.push(&group, run);
            }
        }
    }

    /// One line for each object that has calls held.
    pub(super) fn describe_held(&self) -> Vec<String> {
        let held = self.held.borrow();
        let lines = held.queues.iter().map(|(&(_, object), Queue { group, runs, callers })| {
            let calls: u64 = runs.iter().map(|run| u64::from(run.header.count)).sum();
            let mut callers =
                Vec::from_iter(callers.iter().map(|&caller| group.world_rank(caller as usize)));
            callers.sort_unstable();
            let calls = format!(
                "{calls} held {} from {}",
                if calls == 1 { "call" } else { "calls" },
                Ranks(&callers)
            );
            match self.guard_site(group, object) {
                Some(site) => format!("{calls}, behind the guard taken at {site}"),
                None => format!(
                    "{calls}, for an object that is not registered here (a missing registration)"
                ),
            }
        });
        lines.collect()
    }
}
