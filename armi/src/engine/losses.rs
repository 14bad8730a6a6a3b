//! What a location knows of lost locations, and what follows from it at once.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::format::Subject;
use super::{GroupState, Location};
use crate::error::Error;

#[derive(Clone)]
struct Watch {
    group: Rc<GroupState>,
    on_loss: Rc<dyn Fn(usize)>,
}

#[derive(Default)]
pub(super) struct Losses {
    /// World ranks. Nothing is sent to them, and nothing from them is looked at.
    pub lost: BTreeSet<usize>,
    /// Those that may still be running, and that the survivors have not yet agreed on.
    pub silent: BTreeSet<usize>,
    /// In a resilient run, the messages sent to each peer and received from it.
    traffic: BTreeMap<usize, (u64, u64)>,
    watches: BTreeMap<u64, Watch>,
    watches_made: u64,
}

impl Location {
    #[inline]
    pub fn is_lost(&self, world_rank: usize) -> bool {
        self.lost_count.get() > 0 && self.losses.borrow().lost.contains(&world_rank)
    }

    pub fn knows_of_loss(&self) -> bool {
        self.lost_count.get() > 0
    }

    /// Whether a loss has put an end to the group's calls.
    #[inline]
    pub(super) fn is_broken(&self, group: &GroupState) -> bool {
        self.lost_count.get() > group.losses_known && !group.is_tolerant
    }

    /// Whether calls between this location and a member of the group are dropped.
    #[inline]
    pub(super) fn is_cut_off(&self, group: &GroupState, member: usize) -> bool {
        self.lost_count.get() > 0
            && (self.is_broken(group) || self.is_lost(group.world_rank(member)))
    }

    pub(super) fn lost_ranks(&self) -> Vec<usize> {
        self.losses.borrow().lost.iter().copied().collect()
    }

    #[cold]
    pub fn loss_error(&self) -> Error {
        Error::lost(self.lost_ranks())
    }

    /// Whether this error only says that a loss has been noticed, which a resilient run survives.
    pub fn survives(&self, error: &Error) -> bool {
        self.config.resilient && !error.lost_ranks().is_empty() && !self.is_over()
    }

    /// The world ranks that are not lost, in order.
    pub(super) fn survivors(&self) -> impl Iterator<Item = usize> {
        (0..self.config.size).filter(|&rank| !self.is_lost(rank))
    }

    #[inline]
    pub(super) fn count_traffic(&self, peer: usize, sent: u64, received: u64) {
        if self.config.resilient {
            let traffic = &mut self.losses.borrow_mut().traffic;
            let counts = traffic.entry(peer).or_default();
            *counts = (counts.0 + sent, counts.1 + received);
        }
    }

    /// Messages sent to survivors, and received from them.
    pub(super) fn messages_among_survivors(&self) -> (u64, u64) {
        let Losses { lost, traffic, .. } = &*self.losses.borrow();
        let with_lost = lost.iter().filter_map(|rank| traffic.get(rank));
        with_lost.fold(self.counters.messages(), |all, lost| (all.0 - lost.0, all.1 - lost.1))
    }

    /// The transport says that a location is dead.
    pub(super) fn learn_of_death(&self, rank: usize) {
        self.losses.borrow_mut().silent.remove(&rank);
        self.lose(rank);
    }

    /// The transport, or another location, says that `rank` has gone silent.
    pub(super) fn learn_of_silence(&self, rank: usize) {
        if !self.config.resilient {
            return self.fail(
                Error::lost(vec![rank])
                    .because("it has been silent for longer than the heartbeat time"),
            );
        }
        if rank == self.rank {
            return self.stand_down("the others have found it silent, and shut it out");
        }
        if self.is_lost(rank) {
            return;
        }
        // Everyone passes it on, also to the accused, so that all who can hear each other agree.
        for other in self.survivors().filter(|&other| other != self.rank) {
            self.send_control(other, Subject::Silent(rank));
        }
        self.losses.borrow_mut().silent.insert(rank);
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
            return self.fail(Error::lost(vec![rank]));
        }
        if rank == self.rank {
            return self.stand_down("the others count it as lost");
        }
        if !self.losses.borrow_mut().lost.insert(rank) {
            return;
        }
        self.lost_count.set(self.lost_count.get() + 1);
        // Before anything else: a coordinator in the minority must not get to decide.
        if self.config.size - self.lost_count.get() <= self.losses.borrow().silent.len() {
            return self.stand_down("it cannot hear a majority of the ranks");
        }
        self.replies_need_watching.set(true);
        self.transport.borrow_mut().forget(rank);
        self.write_off_credit();
        self.drop_held_cut_off();
        self.detector.take();
        self.counters.woken();
        let watches: Vec<u64> = self.losses.borrow().watches.keys().copied().collect();
        watches.into_iter().for_each(|watch| self.queue_loss_callback(watch, rank));
        self.tell_coordinator_of_loss(rank);
        let abandoned = self.fail_replies(rank);
        self.like_a_method(|| {
            drop(abandoned);
            Ok(())
        });
    }

    /// Has `on_loss` run for each member of the group that is lost, now or later.
    pub fn watch_losses(&self, group: &Rc<GroupState>, on_loss: Rc<dyn Fn(usize)>) -> u64 {
        let mut losses = self.losses.borrow_mut();
        losses.watches_made += 1;
        let watch = losses.watches_made;
        losses.watches.insert(watch, Watch { group: group.clone(), on_loss });
        drop(losses);
        self.lost_ranks().into_iter().for_each(|rank| self.queue_loss_callback(watch, rank));
        watch
    }

    pub fn unwatch_losses(&self, watch: u64) {
        let watch = self.losses.borrow_mut().watches.remove(&watch);
        drop(watch);
    }

    fn queue_loss_callback(&self, watch: u64, world_rank: usize) {
        self.callbacks.borrow_mut().push_back(Box::new(move || {
            let watch = super::current()
                .and_then(|location| location.losses.borrow().watches.get(&watch).cloned());
            if let Some(Watch { group, on_loss }) = watch {
                group.rank_of(world_rank).into_iter().for_each(&*on_loss);
            }
            Ok(())
        }));
    }

    pub(super) fn take_watches(&self) -> Vec<Rc<dyn Fn(usize)>> {
        std::mem::take(&mut self.losses.borrow_mut().watches)
            .into_values()
            .map(|watch| watch.on_loss)
            .collect()
    }
}
