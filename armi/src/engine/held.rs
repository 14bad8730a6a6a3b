//! Calls that wait for a guard to go, or for their object to be registered.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::format::RunHeader;
use super::serve::Context;
use super::{GroupState, Location, Outcome, Scene};
use crate::error::{Ranks, Result};

/// What a held run costs beside its bytes.
const OVERHEAD: usize = 80;

struct HeldRun {
    group: Rc<GroupState>,
    caller: u32,
    header: RunHeader,
    bytes: Box<[u8]>,
}

#[derive(Default)]
pub(super) struct Held {
    /// In order of arrival.
    runs: Vec<HeldRun>,
    /// The group, object and caller of each of them.
    queues: BTreeSet<(u64, u64, u32)>,
    pub bytes: usize,
    /// Something that held some of them has changed.
    pub is_due: bool,
}

impl Held {
    #[inline(always)]
    pub fn has_earlier(&self, group: u64, object: u64, caller: u32) -> bool {
        !self.queues.is_empty() && self.queues.contains(&(group, object, caller))
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn reconsider(&mut self, group: u64, object: u64) {
        self.is_due |= self.has_any_for(group, object);
    }

    pub fn has_any_for(&self, group: u64, object: u64) -> bool {
        self.queues.range((group, object, 0)..=(group, object, u32::MAX)).next().is_some()
    }

    pub fn has_any_within(&self, ancestor: &GroupState) -> bool {
        self.runs.iter().any(|run| run.group.is_within(ancestor))
    }

    fn push(&mut self, run: HeldRun) {
        self.queues.insert((run.group.id, run.header.object, run.caller));
        self.bytes += run.bytes.len() + OVERHEAD;
        self.runs.push(run);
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
        self.held.borrow_mut().push(HeldRun {
            group: group.clone(),
            caller,
            header,
            bytes: bytes.into(),
        });
        self.note_buffered(bytes.len());
    }

    /// Tries every held run again, in order of arrival.
    #[inline]
    pub(super) fn release_held(&self) -> Result<()> {
        if !self.held.borrow().is_due {
            return Ok(());
        }
        for run in self.held.take().runs {
            let HeldRun { group, caller, header, bytes } = &run;
            self.context.set(Context {
                in_method: true,
                caller: Some(*caller),
                payer: self.rank as u32,
            });
            let is_behind = self.held.borrow().has_earlier(group.id, header.object, *caller);
            let scene = Scene::new(self, group, *caller);
            let outcome = match Self::entry(&scene, *header)? {
                Some(entry) if !is_behind => self.run(&scene, &entry, *header, bytes)?,
                _ => Outcome::Blocked,
            };
            if outcome == Outcome::Blocked {
                self.held.borrow_mut().push(run);
            }
        }
        Ok(())
    }

    pub(super) fn drop_held_cut_off(&self) {
        let Held { runs, is_due, .. } = self.held.take();
        let mut held = self.held.borrow_mut();
        held.is_due = is_due;
        runs.into_iter()
            .filter(|run| !self.is_cut_off(&run.group, run.caller as usize))
            .for_each(|run| held.push(run));
    }

    /// One line for each object that has calls held.
    pub(super) fn describe_held(&self) -> Vec<String> {
        let held = self.held.borrow();
        let mut objects = BTreeMap::<_, (_, u64, BTreeSet<usize>)>::new();
        for HeldRun { group, caller, header, .. } in &held.runs {
            let (_, calls, callers) =
                objects.entry((group.id, header.object)).or_insert((group, 0, BTreeSet::new()));
            *calls += u64::from(header.count);
            callers.insert(group.world_rank(*caller as usize));
        }
        let lines = objects.into_iter().map(|((_, object), (group, calls, callers))| {
            let calls = format!(
                "{calls} held {} from {}",
                if calls == 1 { "call" } else { "calls" },
                Ranks(&Vec::from_iter(callers))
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
