//! Calls that wait for a guard to go, or for their object to be registered.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::engine::membership::{GroupInfo, Losses};
use crate::engine::messages::RunHeader;
use crate::error::{Ranks, Site};

/// What a held run costs beside its bytes.
const OVERHEAD: usize = 80;

/// A group and one of its objects.
type Key = (u64, u64);

pub(crate) struct HeldRun {
    arrival: u64,
    caller: u32,
    header: RunHeader,
    bytes: Box<[u8]>,
}

impl HeldRun {
    /// Its caller, its header and its calls.
    pub fn parts(&self) -> (u32, RunHeader, &[u8]) {
        (self.caller, self.header, &self.bytes)
    }
}

/// The runs that are held for one object. It is never empty.
struct Queue {
    group: Rc<GroupInfo>,
    runs: Vec<HeldRun>,
    callers: BTreeSet<u32>,
}

#[derive(Default)]
pub(crate) struct Held {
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

    #[inline]
    pub fn has_any_in(&self, is_meant: impl Fn(&GroupInfo) -> bool) -> bool {
        !self.is_empty() && self.queues.values().any(|queue| is_meant(&queue.group))
    }

    pub fn put_back(&mut self, group: &Rc<GroupInfo>, run: HeldRun) {
        let queue = self.queues.entry((group.id(), run.header.object)).or_insert_with(|| Queue {
            group: group.clone(),
            runs: Vec::new(),
            callers: BTreeSet::new(),
        });
        self.bytes += run.bytes.len() + OVERHEAD;
        queue.callers.insert(run.caller);
        queue.runs.push(run);
    }

    /// Removes the runs for these objects, and gives them in order of arrival.
    fn take(&mut self, objects: impl IntoIterator<Item = Key>) -> Vec<(Rc<GroupInfo>, HeldRun)> {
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

    #[cold]
    pub fn hold(&mut self, group: &Rc<GroupInfo>, caller: u32, header: RunHeader, bytes: &[u8]) {
        self.arrivals += 1;
        self.put_back(
            group,
            HeldRun { arrival: self.arrivals, caller, header, bytes: bytes.into() },
        );
    }

    /// Removes the runs that are to be tried again, and gives them in order of arrival.
    pub fn take_due(&mut self) -> Vec<(Rc<GroupInfo>, HeldRun)> {
        let due = std::mem::take(&mut self.due);
        self.take(due)
    }

    pub fn drop_cut_off(&mut self, losses: &Losses) {
        let all = Vec::from_iter(self.queues.keys().copied());
        for (group, run) in self.take(all) {
            if !losses.is_cut_off(&group, run.caller as usize) {
                self.put_back(&group, run);
            }
        }
    }

    /// One line for each object that has calls held.
    pub fn describe(&self, guard_site: impl Fn(&GroupInfo, u64) -> Option<Site>) -> Vec<String> {
        let lines = self.queues.iter().map(|(&(_, object), Queue { group, runs, callers })| {
            let calls: u64 = runs.iter().map(|run| u64::from(run.header.count)).sum();
            let mut callers =
                Vec::from_iter(callers.iter().map(|&caller| group.world_rank(caller as usize)));
            callers.sort_unstable();
            let calls = format!(
                "{calls} held {} from {}",
                if calls == 1 { "call" } else { "calls" },
                Ranks(&callers)
            );
            match guard_site(group, object) {
                Some(site) => format!("{calls}, behind the guard taken at {site}"),
                None => format!(
                    "{calls}, for an object that is not registered here (a missing registration)"
                ),
            }
        });
        lines.collect()
    }
}
