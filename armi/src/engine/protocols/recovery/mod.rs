//! How the survivors of a group agree on who is lost, while more may be lost meanwhile.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::engine::membership::{GroupInfo, Groups, Losses};
use crate::engine::messages::{Decision, RecoveryProposal};

/// The first survivors, who each repeat the run's last decision to everyone.
const STEWARDS: usize = 8;

pub(crate) enum Event {
    /// This location enters the group's next agreement. `goes_on` is false if it has returned from
    /// the program.
    Enter {
        group: Rc<GroupInfo>,
        goes_on: bool,
    },
    /// It has the decision, and is about to leave the agreement.
    Leave {
        among: u64,
    },
    Proposal {
        from: usize,
        proposal: RecoveryProposal,
    },
    /// The rest of a proposal, once its losses are known here.
    Vote {
        from: usize,
        among: u64,
        after: u32,
        goes_on: bool,
    },
    Decision(Decision),
    /// This world rank has just been added to the losses.
    Loss(usize),
}

/// What the location is to do, in order. Ranks are world ranks.
pub(crate) enum Action {
    Propose {
        to: usize,
        proposal: RecoveryProposal,
    },
    Tell {
        to: usize,
        decision: Decision,
    },
    /// Tell the group's first survivors, at most so many.
    Announce {
        group: Rc<GroupInfo>,
        decision: Decision,
        at_most: usize,
    },
    /// Count this rank as lost, and if that is news, give [`Event::Loss`].
    Lose(usize),
    /// Give this event next.
    Resume(Event),
}

/// The agreements of one group.
#[derive(Default)]
struct Agreements {
    /// `None` until this location enters the first. A proposal may arrive before it has the group.
    group: Option<Rc<GroupInfo>>,
    last: Decision,
    goes_on: Option<bool>,
    /// At a coordinator, the votes for the next agreement.
    votes: BTreeMap<usize, bool>,
}

impl Agreements {
    fn propose(&self, group: &GroupInfo, losses: &Losses) -> Action {
        let (last, lost, goes_on) = (self.last.clone(), losses.ranks(), self.goes_on);
        let to = losses.survivors(group).get(0).expect("this location survives");
        Action::Propose { to, proposal: RecoveryProposal { last, lost, goes_on } }
    }

    fn announce(&self, at_most: usize) -> Option<Action> {
        Some(Action::Announce { group: self.group.clone()?, decision: self.last.clone(), at_most })
    }

    fn adopt(&mut self, decision: Decision, groups: &Groups, losses: &Losses) -> Vec<Action> {
        // A part of the run cannot settle who has the majority.
        if decision.among == groups.first_world().id() {
            losses.settle(&decision.lost);
        }
        *self = Self { group: self.group.take(), last: decision, ..Self::default() };
        self.last.lost.iter().copied().map(Action::Lose).collect()
    }

    fn try_to_decide(&mut self, groups: &Groups, losses: &Losses) -> Option<Action> {
        let group =
            self.group.clone().filter(|it| self.votes.len() + losses.epoch() >= it.size())?;
        let survivors = losses.survivors(&group);
        if !survivors.iter().all(|rank| self.votes.contains_key(&rank)) {
            return None;
        }
        let decision = Decision {
            among: group.id(),
            number: self.last.number + 1,
            lost: losses.ranks(),
            going_on: survivors.iter().filter(|rank| self.votes[rank]).collect(),
            offer: groups.id_of(groups.first_world().rank(), groups.offer_serial()),
        };
        // Its losses are no news here.
        self.adopt(decision, groups, losses);
        self.announce(usize::MAX)
    }
}

/// By the id of the group. The agreements of the whole run are those of the first world.
#[derive(Default)]
pub(crate) struct Recovery(BTreeMap<u64, Agreements>);

impl Recovery {
    fn of(&mut self, among: u64) -> &mut Agreements {
        let last = Decision { among, ..Decision::default() };
        self.0.entry(among).or_insert(Agreements { last, ..Agreements::default() })
    }

    pub fn last_decision(&mut self, among: u64) -> &Decision {
        &self.of(among).last
    }

    /// Forgets the agreements of the groups that nobody will ask about.
    pub fn forget(&mut self, is_over: impl Fn(&GroupInfo) -> bool) {
        self.0.retain(|_, agreements| !agreements.group.as_deref().is_some_and(&is_over));
    }

    pub fn handle(&mut self, event: Event, groups: &Groups, losses: &Losses) -> Vec<Action> {
        let mut actions = Vec::new();
        match event {
            Event::Enter { group, goes_on } => {
                let agreements = self.of(group.id());
                (agreements.group, agreements.goes_on) = (Some(group.clone()), Some(goes_on));
                actions.push(agreements.propose(&group, losses));
            }
            Event::Leave { among } => {
                let agreements = self.of(among);
                // The run is over, so a later coordinator could not ask us.
                if agreements.last.going_on.is_empty() {
                    let is_steward = losses.survivors(groups.first_world()).own_place() < STEWARDS;
                    actions.extend(agreements.announce(if is_steward {
                        usize::MAX
                    } else {
                        STEWARDS
                    }));
                }
            }
            Event::Proposal { from, proposal: RecoveryProposal { last, lost, goes_on } } => {
                let (among, after) = (last.among, last.number);
                let agreements = self.of(among);
                if after > agreements.last.number {
                    // An earlier coordinator decided, and was lost before it had told everyone.
                    actions = agreements.adopt(last, groups, losses);
                    actions.extend(agreements.announce(usize::MAX));
                }
                // Before the vote counts, so that the decision has every loss that a voter has seen.
                actions.extend(lost.into_iter().map(Action::Lose));
                if after < agreements.last.number {
                    actions.push(Action::Tell { to: from, decision: agreements.last.clone() });
                } else if let Some(goes_on) = goes_on {
                    actions.push(Action::Resume(Event::Vote { from, among, after, goes_on }));
                }
            }
            Event::Vote { from, among, after, goes_on } => {
                let agreements = self.of(among);
                if after == agreements.last.number {
                    agreements.votes.insert(from, goes_on);
                    actions.extend(agreements.try_to_decide(groups, losses));
                }
            }
            Event::Decision(decision) => {
                let agreements = self.of(decision.among);
                if decision.number > agreements.last.number {
                    actions = agreements.adopt(decision, groups, losses);
                }
            }
            Event::Loss(lost) => {
                for agreements in self.0.values_mut() {
                    let Some(group) = agreements.group.clone() else { continue };
                    let Some(lost) = group.rank_of(lost) else { continue };
                    let coordinator =
                        losses.survivors(&group).get(0).and_then(|it| group.rank_of(it));
                    if Some(lost) < coordinator {
                        actions.push(agreements.propose(&group, losses));
                    }
                    actions.extend(agreements.try_to_decide(groups, losses));
                }
            }
        }
        actions
    }
}
