//! How survivors agree on who is lost, while more may be lost meanwhile.
//!
//! Agreements are numbered. The lowest survivor coordinates: it decides once every location that it
//! does not know to be lost has proposed. `README.md` says why all survivors decide alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::format::Subject;
use super::{Cover, END_OF_RUN, Location, Operation, Stamp, Wait};
use crate::error::{Result, Site};

/// The lowest survivors, who each repeat the run's last decision to everyone.
const STEWARDS: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Decision {
    /// 0 before the first agreement.
    number: u32,
    lost: Vec<usize>,
    /// The survivors that have not returned from the program: the new world.
    going_on: Vec<usize>,
}

/// What a location tells its coordinator.
#[derive(Serialize, Deserialize)]
pub(super) struct Standing {
    last: Decision,
    lost: Vec<usize>,
    /// If it has entered the next agreement, whether it goes on with the program after it.
    proposal: Option<bool>,
}

#[derive(Default)]
pub(super) struct Recovery {
    last: Decision,
    proposal: Option<bool>,
    /// At a coordinator, the proposals for the next agreement.
    proposals: BTreeMap<usize, bool>,
}

impl Location {
    fn coordinator(&self) -> usize {
        self.survivors().next().expect("this location survives")
    }

    fn send_standing(&self) {
        let (last, proposal) =
            (self.recovery.borrow().last.clone(), self.recovery.borrow().proposal);
        let standing = Box::new(Standing { last, lost: self.lost_ranks(), proposal });
        self.send_control(self.coordinator(), Subject::Standing(standing));
    }

    fn tell_survivors(&self, at_most: usize) {
        let last = self.recovery.borrow().last.clone();
        for other in self.survivors().take(at_most).filter(|&other| other != self.rank) {
            self.transmit(
                other,
                self.envelope(Subject::Decision(Box::new(last.clone()))),
                &[],
                true,
            );
        }
    }

    pub(super) fn tell_coordinator_of_loss(&self, lost: usize) {
        if lost < self.coordinator() {
            self.send_standing();
        }
        self.try_to_decide();
    }

    pub(super) fn accept_standing(&self, from: usize, Standing { last, lost, proposal }: Standing) {
        let (theirs, ours) = (last.number, self.recovery.borrow().last.number);
        if theirs > ours {
            // An earlier coordinator decided, and was lost before it had told everyone.
            self.accept_decision(last);
            self.tell_survivors(usize::MAX);
        }
        // Before the proposal counts, so that the decision has every loss that a proposer has seen.
        lost.into_iter().for_each(|rank| self.lose(rank));
        if theirs < ours && from != self.rank {
            let last = Box::new(self.recovery.borrow().last.clone());
            self.send_control(from, Subject::Decision(last));
        } else if let Some(goes_on) =
            proposal.filter(|_| theirs == self.recovery.borrow().last.number)
        {
            self.recovery.borrow_mut().proposals.insert(from, goes_on);
            self.try_to_decide();
        }
    }

    fn try_to_decide(&self) {
        let recovery = self.recovery.borrow();
        let is_complete = recovery.proposals.len() >= self.config.size - self.lost_count.get()
            && self.survivors().all(|rank| recovery.proposals.contains_key(&rank));
        if is_complete && !self.is_dead() {
            let going_on = self.survivors().filter(|rank| recovery.proposals[rank]).collect();
            let decision =
                Decision { number: recovery.last.number + 1, lost: self.lost_ranks(), going_on };
            drop(recovery);
            self.accept_decision(decision);
            self.tell_survivors(usize::MAX);
        }
    }

    pub(super) fn accept_decision(&self, decision: Decision) {
        if decision.number > self.recovery.borrow().last.number {
            let lost = decision.lost.clone();
            self.recovery.replace(Recovery { last: decision, ..Recovery::default() });
            self.losses.borrow_mut().silent.retain(|rank| !lost.contains(rank));
            lost.into_iter().for_each(|rank| self.lose(rank));
        }
    }

    /// Enters the next agreement, and waits for its decision.
    fn agree(&self, goes_on: bool, wait: Wait) -> Result<Decision> {
        let number = self.recovery.borrow().last.number + 1;
        self.may_wait(wait)?;
        // An agreement keeps out calls from the future, like a collective.
        let agreement = self
            .enter_collective(Operation::at(wait.what, wait.site), Stamp::of_agreement(number))?;
        self.recovery.borrow_mut().proposal = Some(goes_on);
        self.send_standing();
        self.wait_for(wait, || Ok(self.recovery.borrow().last.number >= number))?;
        let decision = self.recovery.borrow().last.clone();
        if decision.going_on.is_empty() {
            // We are about to leave, so a later coordinator could not ask us.
            let is_steward = self.survivors().take(STEWARDS).any(|rank| rank == self.rank);
            self.tell_survivors(if is_steward { usize::MAX } else { STEWARDS });
        }
        agreement.end(&self.first_world(), wait).map(|()| decision)
    }

    /// Agrees on the losses with all survivors, and makes them the world.
    pub fn recover(&self, wait: Wait) -> Result<()> {
        let Decision { number, lost, going_on } = self.agree(true, wait)?;
        if lost.len() > self.world().losses_known {
            self.replace_world(number, lost.len(), going_on);
        }
        self.drop_letters_of_broken_groups();
        self.free_broken();
        Ok(())
    }

    /// The end of a run: a fence, and in a resilient one, serving until every survivor has finished.
    pub fn finish(&self, site: Site, after_fence: impl FnOnce() -> Result<()>) -> Result<()> {
        let fenced = self.fence(&self.world(), Cover::Group, Operation::at(END_OF_RUN, site), None);
        if let Err(error) = fenced.and_then(|()| after_fence())
            && !self.survives(&error)
        {
            return Err(error);
        }
        while self.config.resilient
            && !self.agree(false, Wait::new(END_OF_RUN, site))?.going_on.is_empty()
        {}
        Ok(())
    }
}
