//! How survivors agree on who is lost, while more may be lost meanwhile.
//!
//! An agreement is among the members of one group, which for the whole run is the first world. Each
//! group's agreements are numbered. Its first survivor coordinates: it decides once every member
//! that it does not know to be lost has proposed. `README.md` says why all survivors decide alike.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::format::Subject;
use super::{Cover, END_OF_RUN, GroupState, Location, Operation, Stamp, Wait};
use crate::error::{Result, Site};

/// The lowest survivors, who each repeat the run's last decision to everyone.
const STEWARDS: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Decision {
    /// The id of the group whose members have agreed.
    among: u64,
    /// 0 before the first agreement.
    number: u32,
    /// World ranks, also of locations outside the group.
    lost: Vec<usize>,
    /// The world ranks of the surviving members that have not returned from the program.
    going_on: Vec<usize>,
    /// An id for a group of those.
    offer: u64,
}

/// What a location tells its coordinator.
#[derive(Serialize, Deserialize)]
pub(super) struct Standing {
    last: Decision,
    lost: Vec<usize>,
    /// If it has entered the next agreement, whether it goes on with the program after it.
    proposal: Option<bool>,
}

/// The agreements of one group.
#[derive(Default)]
struct Agreements {
    /// `None` until this location enters the first. A proposal may arrive before it has the group.
    group: Option<Rc<GroupState>>,
    last: Decision,
    proposal: Option<bool>,
    /// At a coordinator, the proposals for the next agreement.
    proposals: BTreeMap<usize, bool>,
}

/// By the id of the group.
#[derive(Default)]
pub(super) struct Recovery(BTreeMap<u64, Agreements>);

impl Location {
    fn agreements(&self, among: u64) -> RefMut<'_, Agreements> {
        let first =
            || Agreements { last: Decision { among, ..Decision::default() }, ..Default::default() };
        RefMut::map(self.recovery.borrow_mut(), |all| all.0.entry(among).or_insert_with(first))
    }

    /// World ranks, in the group's order.
    fn survivors_of(&self, group: &GroupState) -> impl Iterator<Item = usize> {
        (0..group.size).map(|rank| group.world_rank(rank)).filter(|&rank| !self.is_lost(rank))
    }

    fn coordinator(&self, group: &GroupState) -> usize {
        self.survivors_of(group).next().expect("this location survives")
    }

    fn send_standing(&self, group: &GroupState) {
        let agreements = self.agreements(group.id);
        let (last, proposal) = (agreements.last.clone(), agreements.proposal);
        drop(agreements);
        let standing = Box::new(Standing { last, lost: self.lost_ranks(), proposal });
        self.send_control(self.coordinator(group), Subject::Standing(standing));
    }

    fn tell_survivors(&self, among: u64, at_most: usize) {
        let Some(group) = self.agreements(among).group.clone() else { return };
        let last = self.agreements(among).last.clone();
        for other in self.survivors_of(&group).take(at_most).filter(|&other| other != self.rank) {
            self.transmit(
                other,
                self.envelope(Subject::Decision(Box::new(last.clone()))),
                &[],
                true,
            );
        }
    }

    pub(super) fn tell_coordinator_of_loss(&self, lost: usize) {
        let groups: Vec<_> =
            self.recovery.borrow().0.values().filter_map(|it| it.group.clone()).collect();
        for group in groups {
            let Some(lost) = group.rank_of(lost) else { continue };
            if Some(lost) < group.rank_of(self.coordinator(&group)) {
                self.send_standing(&group);
            }
            self.try_to_decide(group.id);
        }
    }

    pub(super) fn accept_standing(&self, from: usize, Standing { last, lost, proposal }: Standing) {
        let among = last.among;
        let (theirs, ours) = (last.number, self.agreements(among).last.number);
        if theirs > ours {
            // An earlier coordinator decided, and was lost before it had told everyone.
            self.accept_decision(last);
            self.tell_survivors(among, usize::MAX);
        }
        // Before the proposal counts, so that the decision has every loss that a proposer has seen.
        lost.into_iter().for_each(|rank| self.lose(rank));
        if theirs < ours && from != self.rank {
            let last = Box::new(self.agreements(among).last.clone());
            self.send_control(from, Subject::Decision(last));
        } else if let Some(goes_on) =
            proposal.filter(|_| theirs == self.agreements(among).last.number)
        {
            self.agreements(among).proposals.insert(from, goes_on);
            self.try_to_decide(among);
        }
    }

    fn try_to_decide(&self, among: u64) {
        let agreements = self.agreements(among);
        let Agreements { group: Some(group), last, proposals, .. } = &*agreements else { return };
        let is_complete = proposals.len() + self.lost_count.get() >= group.size
            && self.survivors_of(group).all(|rank| proposals.contains_key(&rank));
        if is_complete && !self.is_dead() {
            let decision = Decision {
                among,
                number: last.number + 1,
                lost: self.lost_ranks(),
                going_on: self.survivors_of(group).filter(|rank| proposals[rank]).collect(),
                offer: self.offer_group_id(),
            };
            drop(agreements);
            self.accept_decision(decision);
            self.tell_survivors(among, usize::MAX);
        }
    }

    pub(super) fn accept_decision(&self, decision: Decision) {
        let mut agreements = self.agreements(decision.among);
        if decision.number > agreements.last.number {
            let (lost, is_of_run) =
                (decision.lost.clone(), decision.among == self.first_world().id);
            let group = agreements.group.take();
            *agreements = Agreements { group, last: decision, ..Agreements::default() };
            drop(agreements);
            // A part of the run cannot settle who has the majority.
            self.losses.borrow_mut().silent.retain(|rank| !(is_of_run && lost.contains(rank)));
            lost.into_iter().for_each(|rank| self.lose(rank));
        }
    }

    /// Enters the group's next agreement, and waits for its decision.
    fn agree(&self, group: &Rc<GroupState>, goes_on: bool, wait: Wait) -> Result<Decision> {
        let number = self.agreements(group.id).last.number + 1;
        self.may_wait(wait)?;
        // An agreement keeps out calls from the future, like a collective.
        let stamp = Stamp::of_agreement(group.id, number);
        let agreement = self.enter_collective(Operation::at(wait.what, wait.site), stamp)?;
        self.agreements(group.id).group = Some(group.clone());
        self.agreements(group.id).proposal = Some(goes_on);
        self.send_standing(group);
        self.wait_for(wait, || Ok(self.agreements(group.id).last.number >= number))?;
        let decision = self.agreements(group.id).last.clone();
        if decision.going_on.is_empty() {
            // We are about to leave, so a later coordinator could not ask us.
            let is_steward = self.survivors().take(STEWARDS).any(|rank| rank == self.rank);
            self.tell_survivors(group.id, if is_steward { usize::MAX } else { STEWARDS });
        }
        agreement.end(group, wait).map(|()| decision)
    }

    /// Agrees on the losses with all survivors, and makes them the world.
    pub fn recover(&self, wait: Wait) -> Result<()> {
        let Decision { number, lost, going_on, .. } =
            self.agree(&self.first_world(), true, wait)?;
        if lost.len() > self.world().losses_known {
            self.replace_world(number, lost.len(), going_on);
        }
        self.drop_letters_of_broken_groups();
        self.free_broken();
        Ok(())
    }

    /// Agrees on the losses with the surviving members of `group`. If one has broken the group,
    /// returns a new group of them.
    pub fn recover_members(
        &self,
        group: &Rc<GroupState>,
        wait: Wait,
    ) -> Result<Option<Rc<GroupState>>> {
        // A group that retired unbroken was dropped by every member, so nobody will ask about it.
        let is_over = |it: &Rc<GroupState>| it.is_retired() && !self.is_broken(it);
        self.recovery.borrow_mut().0.retain(|_, it| !it.group.as_ref().is_some_and(is_over));
        let Decision { lost, going_on, offer, .. } = self.agree(group, true, wait)?;
        let survivors = (lost.len() > group.losses_known)
            .then(|| self.create_survivors(group, offer, lost.len(), going_on));
        self.drop_letters_of_broken_groups();
        self.free_broken();
        Ok(survivors)
    }

    /// The end of a run: a fence, and in a resilient one, serving until every survivor has finished.
    pub fn finish(&self, site: Site, after_fence: impl FnOnce() -> Result<()>) -> Result<()> {
        let fenced = self.fence(&self.world(), Cover::Group, Operation::at(END_OF_RUN, site), None);
        if let Err(error) = fenced.and_then(|()| after_fence())
            && !self.survives(&error)
        {
            return Err(error);
        }
        let (all, wait) = (self.first_world(), Wait::new(END_OF_RUN, site));
        while self.config.resilient && !self.agree(&all, false, wait)?.going_on.is_empty() {}
        Ok(())
    }
}
