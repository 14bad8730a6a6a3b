//! The one loop in which a location waits. Whatever waits, flushes and serves.

use std::time::Duration;

use super::receive::Intake;
use super::{GroupState, Location};
use crate::error::{Error, Result, Site};
use crate::transport::Short;

/// A program that polls in vain this often in a row offers its core to others.
const FRUITLESS_POLLS: u32 = 8;

#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub(super) what: &'static str,
    pub(super) site: Site,
    deadline: Option<Duration>,
    /// It fails once more locations than this are lost.
    losses_allowed: usize,
}

impl Wait {
    pub fn new(what: &'static str, site: Site) -> Self {
        Self { what, site, deadline: None, losses_allowed: usize::MAX }
    }

    /// For the user's line that called us.
    #[track_caller]
    pub fn here(what: &'static str) -> Self {
        Self::new(what, std::panic::Location::caller())
    }

    /// Fails if a loss breaks the group.
    pub fn in_group(self, group: &GroupState) -> Self {
        if group.is_tolerant { self } else { self.until_loss_in(group) }
    }

    /// The same even if the group is tolerant.
    pub(super) fn until_loss_in(self, group: &GroupState) -> Self {
        Self { losses_allowed: group.losses_known, ..self }
    }

    pub fn at_most(self, time: Duration, location: &Location) -> Self {
        Self { deadline: Some(location.now().saturating_add(time)), ..self }
    }
}

impl Location {
    #[inline]
    pub fn may_wait(&self, wait: Wait) -> Result<()> {
        if self.context.get().in_method || !self.is_current() {
            Err(self.cannot_wait(wait))
        } else {
            Ok(())
        }
    }

    #[cold]
    fn cannot_wait(&self, Wait { what, site, .. }: Wait) -> Error {
        if self.is_current() {
            Error::misuse_at(
                site,
                format_args!(
                    "a method may make calls, but never wait or poll: {what} inside a method"
                ),
            )
            .because("send the work on with a one-way call, or take the result in `Reply::then`")
        } else {
            Error::misuse_at(site, format_args!("{what} after its run has ended"))
        }
    }

    #[inline]
    pub(super) fn check_losses(&self, wait: Wait) -> Result<()> {
        if self.lost_count.get() > wait.losses_allowed { Err(self.loss_error()) } else { Ok(()) }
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
        let began = self.observed_wait_start();
        let (mut idle_rounds, mut first_sleep) = (0u32, None);
        let mut news = Short::default();
        let outcome = loop {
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
                break true;
            }
            self.check_losses(wait)?;
            if wait.deadline.is_some_and(|deadline| self.now() >= deadline) {
                break false;
            }
            if happened || self.has_work() || !self.outbox.borrow().is_flushed() {
                idle_rounds = 0;
                continue;
            }
            let is_pausing = self.transport.borrow_mut().pause(idle_rounds);
            idle_rounds = idle_rounds.saturating_add(1);
            if !is_pausing {
                self.sleep(wait, *first_sleep.get_or_insert_with(|| self.now()));
            }
        };
        self.observe_wait(wait.what, began);
        Ok(outcome)
    }

    fn sleep(&self, wait: Wait, asleep_since: Duration) {
        let has_waker = self.has_live_waker();
        let is_stuck = wait.deadline.is_none() && !has_waker && !self.has_foreground_timer();
        let next_probe = if is_stuck { self.help_prove_deadlock(wait, asleep_since) } else { None };
        // The program's own code may have parked, and so used up the alarm that came with a wake.
        if !self.is_over() && !self.is_woken() {
            let deadline =
                [wait.deadline, self.next_timer(), next_probe].into_iter().flatten().min();
            self.transport.borrow_mut().sleep(deadline, has_waker);
        }
    }
}
