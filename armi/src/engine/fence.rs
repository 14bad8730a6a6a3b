//! Termination detection: count messages sent and received, in waves, until two waves agree.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Collective, GroupState, Location, Operation, Wait};
use crate::error::{Error, Result};

/// The objects whose calls must all have run when a fence returns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cover {
    /// Those of the group, and of groups split from it.
    Group,
    Object(u64),
}

/// A sum over members.
#[derive(Serialize, Deserialize)]
struct Tally {
    sent: u64,
    received: u64,
    /// Someone holds calls for an object that is not covered, and they may yet call any other.
    holding: bool,
    /// A group and an object, with how many members have dropped it. Sorted.
    dropped: Vec<((u64, u64), u32)>,
}

impl Tally {
    #[inline]
    fn add(mut self, other: Self) -> Self {
        self.sent = self.sent.wrapping_add(other.sent);
        self.received = self.received.wrapping_add(other.received);
        self.holding |= other.holding;
        if !other.dropped.is_empty() {
            self.dropped.extend(other.dropped);
            self.dropped.sort();
            self.dropped.dedup_by(|next, kept| {
                kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
                next.0 == kept.0
            });
        }
        self
    }
}

impl Location {
    pub fn fence<'a>(
        &'a self,
        group: &'a Rc<GroupState>,
        cover: Cover,
        mut operation: Operation,
        work: Option<&'a mut dyn FnMut() -> Result<bool>>,
    ) -> Result<()> {
        self.may_wait(Wait::new(operation.name, operation.site))?;
        if !self.lifetimes.borrow().guards.is_empty() {
            self.refuse_guards(group, cover, operation)?;
        }
        if cover == Cover::Group {
            // Members must have registered the same objects by now.
            operation.hash ^= group.objects.borrow().digest;
        }
        let mut fence = self.begin(group, operation)?.with_work(work);
        let total = loop {
            let tally = self.settle(&mut fence, cover)?;
            let total = fence.all_reduce(tally, Tally::add)?;
            // All that has been sent by this wave had been received by the one before.
            if total.sent == group.settled.replace(total.received) {
                break total;
            }
        };
        fence.end()?;
        if cover == Cover::Group {
            group.objects.borrow_mut().recent.clear();
        }
        self.counters.forget_activity();
        self.forget_retired_groups(group);
        if !total.holding && !total.dropped.is_empty() {
            self.free_dropped(&total.dropped);
        }
        if self.lost_count.get() > 0 {
            self.free_broken();
        }
        self.check()
    }

    fn refuse_guards(
        &self,
        group: &GroupState,
        cover: Cover,
        Operation { name, site, .. }: Operation,
    ) -> Result<()> {
        let lifetimes = self.lifetimes.borrow();
        let covered = lifetimes.guards.iter().find(|guard| match cover {
            Cover::Group => guard.group.is_within(group),
            Cover::Object(object) => guard.is(group, object),
        });
        covered.map_or(Ok(()), |guard| {
            // The program may know an object's fence only as a container's collective operation.
            let within = if cover == Cover::Group { "" } else { "the collective call that includes " };
            let message = format!("the guard taken at {} is still alive, and would hold calls back: drop it before {within}{name}", guard.value);
            Err(Error::misuse_at(site, message))
        })
    }

    /// Does all that can be done here without another message, and then counts.
    #[inline(always)]
    fn settle(&self, fence: &mut Collective<'_>, cover: Cover) -> Result<Tally> {
        let group = fence.group;
        let mut last_seen = None;
        let mut is_settled = || {
            let holds_covered = match cover {
                Cover::Group => self.held.borrow().has_any_within(group),
                Cover::Object(object) => self.held.borrow().has_any_for(group.id, object),
            };
            // Counting while our own queue still feeds itself would only waste a wave.
            let is_moving = last_seen.replace(group.received.get()) != Some(group.received.get());
            !(holds_covered || self.has_local_work() || is_moving && self.has_work())
        };
        // The wave will serve, unless there is nobody to wait for.
        self.flush();
        let is_quiet = self.held.borrow().is_empty() && !self.has_work();
        if group.size == 1 || fence.has_work() || !(is_quiet || is_settled()) {
            fence.wait_for(is_settled)?;
        }
        if !self.lifetimes.borrow().before_fence.is_empty() {
            self.run_fence_hooks(group);
        }
        self.flush();
        let dropped = if self.lifetimes.borrow().dropped.is_empty() {
            Vec::new()
        } else {
            self.dropped_within(group)
        };
        let holding = self.held.borrow().has_any_within(group);
        Ok(Tally { sent: group.sent.get(), received: group.received.get(), holding, dropped })
    }

    fn dropped_within(&self, group: &GroupState) -> Vec<((u64, u64), u32)> {
        let lifetimes = self.lifetimes.borrow();
        let dropped = lifetimes.dropped.iter().filter(|object| object.group.is_within(group));
        let mut dropped: Vec<_> =
            dropped.map(|object| ((object.group.id, object.object), 1)).collect();
        dropped.sort_unstable();
        dropped
    }

    fn run_fence_hooks(&self, group: &GroupState) {
        let lifetimes = self.lifetimes.borrow();
        let hooks = lifetimes.before_fence.iter().filter(|hook| hook.group.is_within(group));
        let hooks: Vec<_> = hooks.map(|hook| hook.value.clone()).collect();
        drop(lifetimes);
        if !hooks.is_empty() {
            self.like_a_method(|| {
                hooks.iter().for_each(|hook| hook());
                Ok(())
            });
        }
    }

    fn free_dropped(&self, counts: &[((u64, u64), u32)]) {
        let mut lifetimes = self.lifetimes.borrow_mut();
        let by_all = lifetimes.dropped.extract_if(.., |about| {
            counts.binary_search(&((about.group.id, about.object), about.group.size as u32)).is_ok()
        });
        let by_all: Vec<_> = by_all.map(|about| (about.group, about.object)).collect();
        drop(lifetimes);
        self.free(&by_all);
    }
}
