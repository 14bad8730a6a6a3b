//! The one loop in which a location waits. Whatever waits, flushes and serves, and when it is
//! stuck, helps to prove a deadlock.

use std::time::Duration;

use super::context::{END_OF_RUN, Mode, Wait};
use super::serve::Intake;
use super::state::Location;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::{Echo, Probe, Subject};
use crate::engine::observe::{Activity, Awaited};
use crate::engine::protocols::deadlock::{Next, Outcome, report};
use crate::engine::user_call::UserCall;
use crate::error::{Error, Result};
use crate::transport::{Outgoing, Short};

/// A program that polls in vain this often in a row offers its core to others.
const FRUITLESS_POLLS: u32 = 8;
/// Traffic from outside a contained group may keep a wait in it from ever sleeping. After this many
/// busy rounds, it takes its part in the group's search for a deadlock anyway.
const BUSY_ROUNDS: u32 = 256;

impl Location {
    #[inline]
    pub fn may_wait(&self, wait: Wait) -> Result<()> {
        if self.context.get().mode == Mode::Program { Ok(()) } else { Err(self.cannot_wait(wait)) }
    }

    /// Whether a wait that is over at once would have nothing to do.
    #[inline(always)]
    pub fn may_skip_wait(&self) -> bool {
        self.context.get().mode == Mode::Program && self.outbox.is_flushed()
    }

    #[cold]
    fn cannot_wait(&self, Wait { what, site, .. }: Wait) -> Error {
        let UserCall { name: what, site } = self.user_call(what, site);
        if self.context.get().mode == Mode::Ended {
            Error::misuse_at(site, format_args!("{what} after its run has ended"))
        } else if self.context.get().mode == Mode::Uninterrupted {
            Error::misuse_at(
                site,
                format_args!("{what} inside `uninterrupted`, where nothing may wait or poll"),
            )
        } else {
            let rule = "a method may make calls, but never wait or poll";
            Error::misuse_at(site, format_args!("{rule}: {what} inside a method")).because(
                "send the work on with a one-way call, or take the result in `Reply::then`",
            )
        }
    }

    #[inline]
    pub(super) fn check_losses(&self, wait: Wait) -> Result<()> {
        if self.losses.epoch() > wait.losses_allowed { Err(self.loss_error()) } else { Ok(()) }
    }

    /// One round of flushing and serving. Whether anything happened.
    #[inline]
    fn progress(&self, intake: Intake) -> Result<bool> {
        self.flush();
        let happened = self.serve(intake);
        self.flush();
        self.check().map(|()| happened)
    }

    /// Runs what has arrived, and says how many calls and callbacks that was.
    pub fn poll(&self, wait: Wait) -> Result<usize> {
        self.may_wait(wait)?;
        let before = self.counters.ran();
        let happened = self.progress(Intake::All)?;
        self.check_losses(wait)?;
        if self.counters.fruitless_polls(happened).is_multiple_of(FRUITLESS_POLLS) && !happened {
            self.transport.borrow_mut().relax();
        }
        Ok((self.counters.ran() - before) as usize)
    }

    /// Waits until a call or callback has run, or a waker has woken us, since the last such wait or fence.
    pub fn wait_for_activity(&self, wait: Wait) -> Result<bool> {
        let wait = Wait { is_ended_by_timers: true, ..wait };
        let found = self.wait_for(wait, || Ok(self.counters.has_new_activity()))?;
        self.counters.forget_activity();
        self.check_losses(wait).map(|()| found)
    }

    /// Serves until `done`, and returns true; or until the deadline, and returns false.
    #[inline]
    pub fn wait_for(&self, wait: Wait, mut done: impl FnMut() -> Result<bool>) -> Result<bool> {
        self.wait_loop(wait, &mut done)
    }

    fn wait_loop(&self, wait: Wait, done: &mut dyn FnMut() -> Result<bool>) -> Result<bool> {
        self.may_wait(wait)?;
        let _timed = self.timed(Activity::Wait(wait.awaited), wait.what, wait.site);
        let (mut idle_rounds, mut busy_rounds, mut stuck_since) = (0_u32, 0_u32, None);
        let mut news = Short::default();
        loop {
            let happened = if idle_rounds == 0 {
                self.progress(Intake::All)?
            } else if self.transport.borrow_mut().watch(idle_rounds, &mut news) {
                self.serve_short(&news);
                self.flush();
                self.check().map(|()| true)?
            } else {
                self.progress(Intake::First)?
            };
            if done()? {
                return Ok(true);
            }
            self.check_losses(wait)?;
            if wait.deadline.is_some_and(|deadline| self.now() >= deadline) {
                return Ok(false);
            }
            if happened || self.dispatch.has_work() || !self.outbox.is_flushed() {
                (idle_rounds, busy_rounds) = (0, busy_rounds.wrapping_add(1));
                if busy_rounds.is_multiple_of(BUSY_ROUNDS) && self.depth() > 0 {
                    self.search_contained(wait, *stuck_since.get_or_insert_with(|| self.now()));
                }
                continue;
            }
            let is_pausing = self.transport.borrow_mut().pause(idle_rounds);
            idle_rounds = idle_rounds.saturating_add(1);
            if !is_pausing {
                self.sleep(wait, *stuck_since.get_or_insert_with(|| self.now()));
            }
        }
    }

    /// Watches for a short message, if there is nothing else that a wait would see to.
    #[inline(always)]
    pub(super) fn watch_if_idle(&self, news: &mut Short) -> bool {
        let is_idle = self.collectives.steps.borrow().is_empty()
            && self.outbox.is_flushed()
            && !self.dispatch.has_work()
            && self.losses.epoch() == 0
            && self.dispatch.timers().next().is_none();
        is_idle && self.transport.borrow_mut().watch(0, news)
    }

    fn sleep(&self, wait: Wait, stuck_since: Duration) {
        let has_waker = self.dispatch.wakers().has_live(0);
        let is_stuck =
            wait.deadline.is_none() && !has_waker && !self.dispatch.timers().has_foreground(0);
        let next_probes = [
            self.search_contained(wait, stuck_since),
            is_stuck.then(|| self.search(self.groups.first_world(), wait, stuck_since)).flatten(),
        ];
        // The program's own code may have parked, and so used up the alarm that came with a wake.
        if !self.has_failed() && !self.dispatch.wakers().is_woken() {
            let ends = [wait.deadline, self.dispatch.timers().next()];
            let deadline = ends.into_iter().chain(next_probes).flatten().min();
            self.transport.borrow_mut().sleep(deadline, has_waker);
        }
    }

    /// Searches each contained group that the wait lies in, if only that group's messages can end it.
    fn search_contained(&self, wait: Wait, stuck_since: Duration) -> Option<Duration> {
        let search = |depth| {
            let group = self.protocols.containment.group_at(depth)?;
            let may_end = wait.deadline.is_some()
                || !self.outbox.is_flushed()
                || self.dispatch.has_local_work()
                || self.dispatch.wakers().has_live(depth)
                || self.dispatch.timers().has_foreground(depth)
                || self.dispatch.replies().awaits_outside(depth);
            if may_end {
                return None;
            }
            // A timer that does not count still ends `Group::wait`. In a loop of those, no single wait lasts
            // long enough.
            let first = self
                .protocols
                .detectors
                .borrow_mut()
                .entry(group.id())
                .or_default()
                .first_stuck(stuck_since);
            let is_cut_short = wait.is_ended_by_timers && self.dispatch.timers().next().is_some();
            self.search(&group, wait, if is_cut_short { first } else { stuck_since })
        };
        (1..=self.depth().min(wait.depth)).filter_map(search).min()
    }

    /// Takes a stuck location's part in the proof. Returns when to come back, if not for a message.
    fn search(&self, group: &GroupInfo, wait: Wait, stuck_since: Duration) -> Option<Duration> {
        let detectors = &self.protocols.detectors;
        while !self.has_failed() {
            let next = detectors.borrow_mut().entry(group.id()).or_default().next(
                group,
                &self.losses,
                stuck_since,
                || self.now(),
            );
            match next {
                Next::Sleep(until) => return until,
                Next::Probe(probe, children) => {
                    for child in children {
                        self.send_uncounted(child, Subject::Probe(Box::new(probe.clone())));
                    }
                }
                Next::Answer { describe } => {
                    let own = self.own_echo(group, wait, describe);
                    let outcome = detectors.borrow_mut().entry(group.id()).or_default().answer(
                        own,
                        group,
                        &self.losses,
                        self.now(),
                    );
                    match outcome {
                        Outcome::Echo(echo, parent) => {
                            self.send_uncounted(parent, Subject::Echo(Box::new(echo)))
                        }
                        Outcome::Undecided => {}
                        Outcome::Deadlock(echo) => self.end_deadlock(group, &echo),
                    }
                }
            }
        }
        None
    }

    fn end_deadlock(&self, group: &GroupInfo, echo: &Echo) {
        let who =
            if group.depth() > 0 { "every member of a contained group" } else { "every location" };
        let error = report(who, echo);
        let Some((&(deepest, _), _)) = echo.contained.last_key_value() else {
            return self.abort(error);
        };
        // The others may only be waiting for these.
        for (&(_, group), &rank) in echo.contained.range((deepest, 0)..) {
            self.send_control(rank, Subject::GroupFailed(group, error.clone().on_rank(rank)));
        }
    }

    fn send_uncounted(&self, to: usize, subject: Subject) {
        let head = &mut self.outbox.envelope(subject);
        self.hand_over(to, Outgoing { head, tail: &[], awaited: false });
    }

    pub(super) fn accept_probe(&self, probe: &Probe) {
        probe.lost.iter().for_each(|&rank| self.lose(rank));
        let mut detectors = self.protocols.detectors.borrow_mut();
        detectors.entry(probe.group).or_default().accept_probe(probe, &self.losses);
    }

    pub(super) fn accept_echo(&self, echo: Echo) {
        if let Some(detector) = self.protocols.detectors.borrow_mut().get_mut(&echo.group) {
            detector.accept_echo(echo);
        }
    }

    fn own_echo(
        &self,
        group: &GroupInfo,
        Wait { what, site, awaited, .. }: Wait,
        describe: bool,
    ) -> Echo {
        let (sent, received) = if group.depth() == 0 {
            self.protocols.traffic.borrow().among_survivors(&self.losses)
        } else {
            let (sent, taken) = self.protocols.termination.borrow().calls_and_steps(group);
            let is_inside = |id| {
                self.groups
                    .get(id)
                    .is_some_and(|its| its.is_within(group) && its.failure().is_none())
            };
            (sent, taken.wrapping_add(self.collectives.steps.borrow().count(is_inside)))
        };
        let mut echo = Echo { sent, received, ..Echo::default() };
        if describe {
            let own = || vec![self.rank];
            echo.has_own_wait =
                awaited != Awaited::Members && self.operation_around(site).is_none();
            let finished =
                if what == END_OF_RUN { "finished, and waiting for the others" } else { "waiting" };
            echo.waits.insert(format!("{finished} in {}", self.user_call(what, site)), own());
            echo.notes.extend(self.dispatch.describe_held().into_iter().map(|line| (line, own())));
            let awaited = self.dispatch.replies().awaited_at();
            let lines =
                awaited.into_iter().map(|site| format!("a future awaits a reply at {site}"));
            echo.notes.extend(lines.map(|line| (line, own())));
            let explanations = self.protocols.explanations.borrow().live();
            // Like a method, so that it cannot wait, and thereby serve, inside the proof.
            self.like_a_method(self.depth(), || {
                let lines = explanations.into_iter().flat_map(|explain| explain());
                echo.notes.extend(lines.map(|line| (line, own())));
                Ok(())
            });
            let contained = self.protocols.containment.group_at(self.depth());
            echo.contained.extend(contained.map(|group| ((group.depth(), group.id()), self.rank)));
        }
        echo
    }
}
