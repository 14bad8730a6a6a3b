//! What follows when something goes wrong: the run ends, a contained group fails, or the survivors
//! of a loss recover.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use super::collective::Inside;
use super::context::{Context, END_OF_RUN, Wait};
use super::fence::Cover;
use super::state::Location;
use crate::engine::collectives::Operation;
use crate::engine::membership::{Depth, GroupInfo, GroupKind};
use crate::engine::messages::{Decision, Stamp, Subject};
use crate::engine::panics;
use crate::engine::protocols::containment::Notice;
use crate::engine::protocols::recovery::{Action, Event};
use crate::error::{Error, ErrorKind, Result, Site};

impl Location {
    /// Fails the contained group that the running code lies in, or else ends the run.
    #[cold]
    pub fn fail(&self, error: Error) {
        self.fail_at(self.depth(), error);
    }

    #[cold]
    pub(super) fn fail_at(&self, depth: Depth, error: Error) {
        match depth {
            0 => self.abort(error),
            _ => self.pass_on(self.protocols.containment.fail(
                depth,
                error.on_rank(self.rank),
                &self.groups,
            )),
        }
    }

    pub(super) fn pass_on(&self, notice: Option<Notice>) {
        let Some(Notice { group, error, to }) = notice else { return };
        to.into_iter()
            .for_each(|to| self.send_control(to, Subject::GroupFailed(group, error.clone())));
    }

    /// Ends the run, unless something else already has.
    #[cold]
    pub(super) fn abort(&self, error: Error) {
        let (error, run) = (error.on_rank(self.rank), self.liveness.run());
        if !self.liveness.is_dead() && run.set(error.clone(), true) {
            for rank in (0..self.config.size).filter(|&rank| !run.is_shared_with(rank)) {
                self.send_control(rank, Subject::Abort(error.clone()));
            }
        }
    }

    /// Fails, unless the error only says that a loss has been noticed, which a resilient run survives.
    pub fn fail_unless_survived(&self, error: &Error) {
        if !self.survives(error) {
            self.fail(error.clone());
        }
    }

    fn survives(&self, error: &Error) -> bool {
        self.config.resilient && !error.lost_ranks().is_empty() && !self.liveness.is_over()
    }

    /// Stops dead: nothing more is sent or run, and the program unwinds at its next call of ours.
    pub fn die(&self) {
        if self.liveness.die() {
            self.transport.borrow_mut().die();
        }
    }

    pub fn is_dead(&self) -> bool {
        self.liveness.is_dead()
    }

    /// Whether the running code is to stop.
    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.liveness.is_over() || self.protocols.containment.has_failed(self.depth())
    }

    /// The cause, if the run, or the contained group that the running code lies in, has failed.
    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        if self.has_failed() { Err(self.cause()) } else { Ok(()) }
    }

    #[cold]
    fn cause(&self) -> Error {
        if self.is_dead() {
            panics::unwind();
        }
        let of_run = self.liveness.run().cause().map(|cause| cause.error.clone());
        let of_group = || self.protocols.containment.group_at(self.depth())?.failure().cloned();
        of_run.or_else(of_group).unwrap_or_else(|| Error::lost(vec![self.rank]))
    }

    #[inline]
    pub(super) fn has_broken_groups(&self) -> bool {
        self.losses.epoch() > 0 || self.protocols.containment.has_ever_failed()
    }

    #[cold]
    pub(super) fn loss_error(&self) -> Error {
        Error::lost(self.losses.ranks())
    }

    /// Why a reply has failed.
    #[cold]
    pub fn reply_error(&self) -> Error {
        match self.losses.epoch() {
            0 => Error::new(
                ErrorKind::Misuse,
                "the reply was asked for in a `contain` that has failed",
            ),
            _ => self.loss_error(),
        }
    }

    /// Opens a new contained group, and runs `body` in it. Returns the group's failure so far.
    pub fn run_contained(
        &self,
        group: &Rc<GroupInfo>,
        body: &mut dyn FnMut() -> Result<()>,
    ) -> Option<Error> {
        let (outer, depth) = (self.context.get(), group.depth());
        self.context.set(Context { depth, ..outer });
        if let Some(reported) = self.protocols.containment.open(group) {
            self.fail(reported);
        }
        if self.losses.epoch() > group.epoch() {
            self.protocols.containment.fail(depth, self.loss_error(), &self.groups);
        }
        if let Err(error) = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panics::into_result)
        {
            self.fail(error);
        }
        self.context.set(outer);
        group.failure().cloned()
    }

    /// Closes the innermost contained group, with the failure that its members have agreed on.
    pub fn close_contained(&self, group: &GroupInfo, agreed: Option<&Error>) -> Result<()> {
        let (outer, depth) = (self.context.get(), group.depth());
        // The others are going on with the group, so it is too late to contain this.
        let late = group.failure().filter(|_| agreed.is_none()).cloned();
        if let Some(error) = agreed.or(late.as_ref()) {
            self.protocols.containment.fail(depth, error.clone(), &self.groups);
            self.groups.fail_from(depth, error);
            self.protocols.termination.borrow_mut().write_off(group);
            self.dispatch.held().drop_cut_off(&self.losses);
            // A panic in a destructor still belongs to the group.
            self.context.set(Context { depth, ..outer });
            self.drop_like_a_method(self.dispatch.abandon_from(depth));
            self.free_broken();
            self.context.set(outer);
        }
        self.protocols.containment.close(&self.groups);
        self.dispatch.lift_to(outer.depth);
        let is_searched = |id: u64| {
            id == self.groups.first_world().id()
                || self.protocols.containment.depth_of(id).is_some()
        };
        self.protocols.detectors.borrow_mut().retain(|&id, _| is_searched(id));
        if let Some(error) = late {
            self.fail_unless_survived(&error);
        }
        self.check()
    }

    /// The transport says that a location is dead.
    pub(super) fn learn_of_death(&self, rank: usize) {
        self.losses.settle(&[rank]);
        self.lose(rank);
    }

    /// The transport, or another location, says that `rank` has gone silent.
    pub(super) fn learn_of_silence(&self, rank: usize) {
        if !self.config.resilient {
            let why = "it has been silent for longer than the heartbeat time";
            return self.abort(Error::lost(vec![rank]).because(why));
        }
        if rank == self.rank {
            return self.stand_down("the others have found it silent, and shut it out");
        }
        if self.losses.contains(rank) {
            return;
        }
        // Everyone passes it on, also to the accused, so that all who can hear each other agree.
        let survivors = self.losses.survivors(self.groups.first_world());
        for other in survivors.iter().filter(|&other| other != self.rank) {
            self.send_control(other, Subject::Silent(rank));
        }
        self.losses.note_silence(rank);
        self.lose(rank);
    }

    fn stand_down(&self, why: &str) {
        if !self.machine.simulated && !self.is_dead() {
            eprintln!("armi: rank {} stops: {why}", self.rank);
        }
        self.die();
    }

    pub(super) fn lose(&self, rank: usize) {
        if !self.config.resilient {
            return self.abort(Error::lost(vec![rank]));
        }
        if rank == self.rank {
            return self.stand_down("the others count it as lost");
        }
        if !self.losses.insert(rank) {
            return;
        }
        // Before anything else: a coordinator in the minority must not get to decide.
        if !self.losses.leave_a_majority(self.config.size) {
            return self.stand_down("it cannot hear a majority of the ranks");
        }
        self.transport.borrow_mut().forget(rank);
        // The open buffers name the old epoch, so they must be charged to it.
        self.flush();
        self.protocols.credit.borrow_mut().begin_next_epoch();
        // Every member learns of the loss by itself, so there is nothing to pass on.
        self.protocols.containment.fail(1, self.loss_error(), &self.groups);
        self.dispatch.held().drop_cut_off(&self.losses);
        self.counters.woken();
        self.dispatch.callbacks().note_loss(rank);
        self.drive_recovery(Event::Loss(rank));
        let abandoned = self.dispatch.replies().fail_at_loss_of(rank);
        self.drop_like_a_method(abandoned);
    }

    /// Gives the recovery protocol an event, and does what it says.
    pub(super) fn drive_recovery(&self, event: Event) {
        let actions =
            self.protocols.recovery.borrow_mut().handle(event, &self.groups, &self.losses);
        let tell = |to, decision, awaited| {
            if to != self.rank {
                let subject = Subject::Decision(Box::new(decision));
                self.transmit(to, self.outbox.envelope(subject), &[], awaited);
            }
        };
        for action in actions {
            match action {
                Action::Propose { to, proposal } => {
                    self.send_control(to, Subject::Proposal(Box::new(proposal)))
                }
                Action::Tell { to, decision } => tell(to, decision, false),
                Action::Announce { group, decision, at_most } => {
                    let survivors = self.losses.survivors(&group);
                    survivors.iter().take(at_most).for_each(|to| tell(to, decision.clone(), true));
                }
                Action::Lose(rank) => self.lose(rank),
                Action::Resume(event) => self.drive_recovery(event),
            }
        }
    }

    /// Enters the group's next agreement, and waits for its decision.
    fn agree(&self, group: &Rc<GroupInfo>, goes_on: bool, wait: Wait) -> Result<Decision> {
        self.may_wait(wait)?;
        self.check_collective(group, wait)?;
        let (among, recovery) = (group.id(), &self.protocols.recovery);
        let number = recovery.borrow_mut().last_decision(among).number + 1;
        // An agreement keeps out calls from the future, like a collective.
        let operation = Operation::at(wait.what, wait.site);
        let inside = Inside::enter(self, operation, || Stamp::of_agreement(among, number))?;
        self.drive_recovery(Event::Enter { group: group.clone(), goes_on });
        let is_decided = || Ok(recovery.borrow_mut().last_decision(among).number >= number);
        self.wait_for(wait.for_the_engine(), is_decided)?;
        let decision = recovery.borrow_mut().last_decision(among).clone();
        self.drive_recovery(Event::Leave { among });
        inside.end(group, wait).map(|()| decision)
    }

    /// Agrees on the losses with all survivors, and makes them the world.
    pub fn recover(&self, wait: Wait) -> Result<()> {
        let Decision { number, lost, going_on, .. } =
            self.agree(self.groups.first_world(), true, wait)?;
        if lost.len() > self.groups.world().epoch() {
            self.introduce(&self.groups.replace_world(number, lost.len(), going_on));
        }
        self.free_broken();
        Ok(())
    }

    /// Agrees on the losses with the surviving members of `group`. If one has broken the group,
    /// returns a new group of them.
    pub fn recover_members(
        &self,
        group: &Rc<GroupInfo>,
        wait: Wait,
    ) -> Result<Option<Rc<GroupInfo>>> {
        // A group that retired unbroken was dropped by every member, so nobody will ask about it.
        self.protocols
            .recovery
            .borrow_mut()
            .forget(|it| it.is_retired() && !self.losses.is_broken(it));
        let Decision { lost, going_on, offer, .. } = self.agree(group, true, wait)?;
        let kind = GroupKind::Survivors { epoch: lost.len() };
        let survivors =
            (lost.len() > group.epoch()).then(|| self.join(offer, going_on, group, kind));
        self.free_broken();
        Ok(survivors)
    }

    /// The end of a run: a fence, and in a resilient one, serving until every survivor has finished.
    pub fn finish(&self, site: Site, after_fence: impl FnOnce() -> Result<()>) -> Result<()> {
        let fenced = self.fence(
            &self.groups.world(),
            Cover::Everything,
            Operation::at(END_OF_RUN, site),
            None,
        );
        if let Err(error) = fenced.and_then(|()| after_fence())
            && !self.survives(&error)
        {
            return Err(error);
        }
        let (all, wait) = (self.groups.first_world(), Wait::new(END_OF_RUN, site));
        while self.config.resilient && !self.agree(all, false, wait)?.going_on.is_empty() {}
        Ok(())
    }
}
