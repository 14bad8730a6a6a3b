//! Termination detection: count messages sent and received, in waves, until two waves agree.

use std::rc::Rc;

use super::call_order::{self, Digests};
use super::tally::Tally;
use super::{Collective, GroupState, Location, Operation, Wait};
use crate::error::{Error, Result};

/// The objects whose calls must all have run when a fence returns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cover {
    /// Those of the group, and of groups split from it.
    Group,
    Object(u64),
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
        let mut is_confirming = false;
        let total = loop {
            let tally = self.settle(&mut fence, cover)?;
            // Work that began in the last wave could wait for a member that has left the fence.
            let work = if is_confirming { fence.take_work() } else { None };
            let total = fence.all_reduce(tally, Tally::add)?;
            let is_quiet = total.finds_quiet(group);
            if is_quiet && (is_confirming || !total.has_work) {
                break total;
            }
            if is_confirming {
                fence = fence.with_work(work);
            }
            is_confirming = is_quiet;
        };
        fence.end()?;
        if cover == Cover::Group {
            if let Some(lowest) = total.registrations {
                Self::compare_registrations(group, lowest);
            }
            group.objects.borrow_mut().recent.clear();
        }
        self.counters.forget_activity();
        self.forget_retired_groups(group);
        if !total.holding && !total.dropped.is_empty() {
            let goes = |group: &_, object| total.dropped_by_all(group, object).is_some();
            let freed = self.lifetimes.borrow_mut().dropped.take(goes);
            self.free(&freed);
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
            self.run_fence_hooks(|its_group, _| its_group.is_within(group));
        }
        self.flush();
        let holding = self.held.borrow().has_any_within(group);
        let mut tally = Tally { holding, has_work: fence.has_work(), ..Tally::of(group) };
        if !self.lifetimes.borrow().dropped.is_empty() {
            tally.dropped = self.lifetimes.borrow().dropped.list_all(group);
        }
        group.has_new_drops.set(false);
        if cover == Cover::Group && self.checks_call_order() {
            tally.registrations = Digests::of(&group.objects.borrow().recent);
        }
        Ok(tally)
    }

    fn compare_registrations(group: &GroupState, lowest: Digests) {
        let recent = &group.objects.borrow().recent;
        if Digests::of(recent).is_some_and(|own| own.is_reordering_of(lowest)) {
            // Objects of different types in another order are an error, so the culprits have twins.
            let twins = recent.iter().filter(|one| {
                recent
                    .iter()
                    .any(|other| other.type_name == one.type_name && other.site != one.site)
            });
            call_order::warn("make the objects or containers", twins.map(|twin| twin.site));
        }
    }
}
