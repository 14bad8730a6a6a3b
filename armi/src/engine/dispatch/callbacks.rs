//! What is due to run like a method although no message has brought it, and who watches for losses.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::replies::Continuation;
use super::timers::TimerKey;
use crate::engine::membership::{Depth, GroupInfo};

/// Timers and watches are looked up when their turn comes, since a method may cancel them before.
pub(crate) enum Callback {
    Then { depth: Depth, f: Continuation, answer: Vec<u8> },
    Timer(TimerKey),
    Loss { watch: u64, world_rank: usize },
}

/// Is given the rank, in the group, of each member that is lost.
pub(crate) type LossWatch = (Rc<GroupInfo>, Rc<dyn Fn(usize)>);

#[derive(Default)]
pub(crate) struct Callbacks {
    due: VecDeque<Callback>,
    watches: BTreeMap<u64, LossWatch>,
    watches_made: u64,
}

impl Callbacks {
    #[inline]
    pub fn due(&self) -> usize {
        self.due.len()
    }

    pub fn push(&mut self, callback: Callback) {
        self.due.push_back(callback);
    }

    pub fn pop(&mut self) -> Option<Callback> {
        self.due.pop_front()
    }

    /// `lost` are the world ranks that are lost already.
    pub fn watch_losses(&mut self, watch: LossWatch, lost: Vec<usize>) -> u64 {
        self.watches_made += 1;
        self.watches.insert(self.watches_made, watch);
        let watch = self.watches_made;
        self.due.extend(lost.into_iter().map(|world_rank| Callback::Loss { watch, world_rank }));
        watch
    }

    pub fn unwatch_losses(&mut self, watch: u64) -> Option<LossWatch> {
        self.watches.remove(&watch)
    }

    pub fn loss_watch(&self, watch: u64) -> Option<LossWatch> {
        self.watches.get(&watch).cloned()
    }

    pub fn note_loss(&mut self, world_rank: usize) {
        self.due.extend(self.watches.keys().map(|&watch| Callback::Loss { watch, world_rank }));
    }

    pub(super) fn take_from(&mut self, depth: Depth) -> Vec<Box<dyn Any>> {
        let is_deep =
            |callback: &_| matches!(callback, Callback::Then { depth: own, .. } if *own >= depth);
        let (thens, others): (VecDeque<_>, _) = self.due.drain(..).partition(is_deep);
        let (watches, staying): (BTreeMap<_, _>, _) = std::mem::take(&mut self.watches)
            .into_iter()
            .partition(|(_, (group, _))| group.depth() >= depth);
        (self.due, self.watches) = (others, staying);
        let thens = thens.into_iter().map(|then| Box::new(then) as _);
        thens.chain(watches.into_values().map(|watch| Box::new(watch) as _)).collect()
    }

    pub(super) fn lift_to(&mut self, most: Depth) {
        for callback in &mut self.due {
            if let Callback::Then { depth, .. } = callback {
                *depth = most.min(*depth);
            }
        }
    }
}
