//! Runs the waves of a fence or a sweep, and frees what they find dropped.

use std::rc::Rc;

use super::collective::{Collective, Work};
use super::context::{END_OF_RUN, Wait};
use super::state::Location;
use crate::engine::collectives::{Operation, call_order};
use crate::engine::dispatch::Lookup;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::{Drops, Tally};
use crate::engine::protocols::termination::{Fence, Reach};
use crate::engine::user_call::UserCall;
use crate::error::{Error, Result};

/// Only a fence has to wait for calls, so under steady traffic a sweep gives up.
const MOST_WAVES_OF_A_SWEEP: usize = 8;

/// The objects whose calls must all have run when a fence returns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cover {
    /// Those of the group, and of the groups split from it.
    Group,
    /// Those of detached groups too.
    Everything,
    Object(u64),
}

impl Cover {
    #[inline]
    fn reach(self) -> Reach {
        if self == Self::Everything { Reach::All } else { Reach::Covered }
    }

    /// Whether a fence of `fenced` waits for the messages of `group`.
    fn reaches(self, fenced: &GroupInfo, group: &GroupInfo) -> bool {
        if self == Self::Everything { group.is_within(fenced) } else { group.is_covered_by(fenced) }
    }
}

impl Location {
    pub fn fence<'a>(
        &'a self,
        group: &'a Rc<GroupInfo>,
        cover: Cover,
        mut operation: Operation,
        work: Option<Work<'a>>,
    ) -> Result<()> {
        self.may_wait(Wait::new(operation.name, operation.site))?;
        self.refuse_guards(group, cover, operation)?;
        let is_of_group = !matches!(cover, Cover::Object(_));
        if is_of_group {
            // Members must have registered the same objects by now.
            operation.hash ^= self.dispatch.objects().digest(group);
        }
        let covers = |id| self.groups.get(id).is_none_or(|its| cover.reaches(group, &its));
        if self.checks_usage() && operation.name != END_OF_RUN {
            self.unfenced.borrow_mut().begin_fence(covers);
        }
        let mut collective = Collective::begin(self, group, operation)?;
        collective.set_work(work);
        let mut fence = Fence::new(self.protocols.termination.borrow().settled(group));
        let total = loop {
            let mut tally = self.settle(&mut collective, cover)?;
            if is_of_group && self.checks_usage() {
                tally.registrations = call_order::digests(self.dispatch.objects().recent(group));
            }
            let resting = if fence.allows_work() { None } else { collective.set_work(None) };
            let total = collective.sum(tally)?;
            if fence.ends_with(&total) {
                break total;
            }
            // A loss drops calls, so the counts may never agree. A lone member has no wait that would tell it.
            collective.check_losses()?;
            if resting.is_some() {
                collective.set_work(resting);
            }
        };
        if cover.reach() == Reach::Covered {
            self.protocols.termination.borrow_mut().note_wave(group, total.received);
        }
        collective.end()?;
        if self.checks_usage() {
            self.unfenced.borrow_mut().end_fence(covers);
        }
        if is_of_group {
            let mut objects = self.dispatch.objects();
            if let Some(lowest) = total.registrations {
                call_order::compare_registrations(objects.recent(group), lowest);
            }
            objects.forget_recent(group);
        }
        self.counters.forget_activity();
        if self.groups.has_retired() {
            self.forget_groups(|retired| retired.is_covered_by(group));
        }
        if !total.holding && !total.dropped.is_empty() {
            self.free_dropped(group, &total);
        }
        if self.has_broken_groups() {
            self.free_broken();
        }
        self.check()
    }

    #[inline]
    fn refuse_guards(
        &self,
        group: &GroupInfo,
        cover: Cover,
        Operation { name, site, .. }: Operation,
    ) -> Result<()> {
        let covered = self.dispatch.guards().find(|its_group, object| match cover {
            Cover::Object(fenced) => its_group.id() == group.id() && object == fenced,
            _ => cover.reaches(group, its_group),
        });
        covered.map_or(Ok(()), |guard| {
            // The program may know an object's fence only as an operation of a container that gives it no name.
            let is_unnamed = matches!(cover, Cover::Object(_)) && self.operation_around(site).is_none();
            let within = if is_unnamed { "the collective call that includes " } else { "" };
            let UserCall { name, site } = self.user_call(name, site);
            let message = format!("the guard taken at {guard} is still alive, and would hold calls back: drop it before {within}{name}");
            Err(Error::misuse_at(site, message))
        })
    }

    /// Does all that can be done here without another message, and then counts.
    #[inline(always)]
    fn settle(&self, collective: &mut Collective<'_>, cover: Cover) -> Result<Tally> {
        let (group, dispatch) = (collective.group(), &self.dispatch);
        let calls = || self.protocols.termination.borrow().calls(group, cover.reach());
        let holds_any = || dispatch.held().has_any_in(|its_group| cover.reaches(group, its_group));
        let mut last_seen = None;
        let mut is_settled = || {
            let holds_covered = match cover {
                Cover::Object(object) => dispatch.held().has_any_for(group.id(), object),
                _ => holds_any(),
            };
            // Counting while our own queue still feeds itself would only waste a wave.
            let (_, received) = calls();
            let is_moving = last_seen.replace(received) != Some(received);
            !(holds_covered || dispatch.has_local_work() || is_moving && dispatch.has_work())
        };
        // The wave will serve, unless there is nobody to wait for.
        self.flush();
        let is_idle = dispatch.held().is_empty();
        let is_idle = is_idle && !dispatch.has_work();
        if group.size() == 1 || collective.has_work() || !(is_idle || is_settled()) {
            collective.wait_for(is_settled)?;
        }
        if !dispatch.hooks().is_empty() {
            self.run_hooks(|its_group, _| cover.reaches(group, its_group));
        }
        self.flush();
        self.protocols.termination.borrow_mut().set_new_drops(group, false);
        let (sent, received) = calls();
        let mut tally = Tally {
            sent,
            received,
            holding: holds_any(),
            has_work: collective.has_work(),
            ..Tally::default()
        };
        if !dispatch.dropped().is_empty() {
            tally.dropped = dispatch.dropped().list_all(group);
        }
        Ok(tally)
    }

    /// Runs the hooks of the objects that `is_due` picks, and any such that those add.
    fn run_hooks(&self, is_due: impl Fn(&GroupInfo, u64) -> bool) {
        let take_due = || Some(self.dispatch.hooks().take(&is_due)).filter(|due| !due.is_empty());
        let mut staying = Vec::new();
        for (group, object, mut hook) in std::iter::from_fn(take_due).flatten() {
            self.like_a_method(group.depth(), || {
                let found = self.dispatch.objects().find(&group, object);
                let stays = match found {
                    _ if group.failure().is_some() => false,
                    Lookup::Live(entry) => hook(&entry)?,
                    Lookup::NotYet => true,
                    Lookup::Freed => false,
                };
                staying.extend(stays.then_some((group, object, hook)));
                Ok(())
            });
        }
        staying
            .into_iter()
            .for_each(|(group, object, hook)| self.dispatch.hooks().add(group, object, hook));
    }

    fn free_dropped(&self, fenced: &GroupInfo, total: &Tally) {
        let goes = |group: &GroupInfo, object| {
            group.is_covered_by(fenced) && total.dropped_by_all(group, object).is_some()
        };
        let freed = self.dispatch.dropped().take(goes);
        // This fence has not waited for their calls, so it leaves them to the next.
        for group in self.dispatch.dropped().abandoned_groups(total) {
            self.protocols.termination.borrow_mut().attach(&group);
        }
        self.free(&freed);
    }

    /// Ends a collective that is no fence, and frees what it may.
    pub fn end_with_sweep(&self, mut collective: Collective<'_>) -> Result<()> {
        if !collective.has_drops() {
            return collective.end();
        }
        let (group, counts) = (collective.group(), &self.protocols.termination);
        counts.borrow_mut().set_new_drops(group, false);
        let mut fence = Fence::new(counts.borrow().settled(group));
        for _ in 0..MOST_WAVES_OF_A_SWEEP {
            let tally = self.count_for_sweep(&mut collective)?;
            let total = collective.sum(tally)?;
            counts.borrow_mut().note_wave(group, total.received);
            self.dispatch.dropped().defer_shared(&total);
            if fence.ends_with(&total) && !total.holding {
                collective.end()?;
                let goes = |group: &_, object| total.dropped_by_all(group, object).is_some();
                let freed = self.dispatch.dropped().take_early(goes);
                self.free(&freed);
                return self.check();
            }
            // Only its members know the size of a subgroup, so the others go on with them.
            let may_go = |&((id, _), drops): &((u64, u64), Drops)| {
                !drops.is_shared && (id != group.id() || drops.count as usize == group.size())
            };
            if !total.dropped.iter().any(may_go) {
                break;
            }
        }
        collective.end()
    }

    fn count_for_sweep(&self, collective: &mut Collective<'_>) -> Result<Tally> {
        collective.wait_for(|| true)?;
        let dropped = self.dispatch.dropped().list_early(collective.group());
        let is_listed =
            |key: (u64, u64)| dropped.binary_search_by_key(&key, |(key, _)| *key).is_ok();
        self.run_hooks(|group, object| is_listed((group.id(), object)));
        self.flush();
        let is_held = |&((group, object), _): &_| self.dispatch.held().has_any_for(group, object);
        let holding = self.dispatch.has_local_work() || dropped.iter().any(is_held);
        let (sent, received) =
            self.protocols.termination.borrow().calls(collective.group(), Reach::Covered);
        Ok(Tally { sent, received, holding, dropped, ..Tally::default() })
    }
}
