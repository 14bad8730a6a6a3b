//! A network for the protocols' tests. It keeps each pair's order, and a seed decides all else.

use std::collections::{BTreeMap, VecDeque};

use testkit::Dice;

pub struct Network<M>(BTreeMap<(usize, usize), VecDeque<M>>);

impl<M> Network<M> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn send(&mut self, from: usize, to: usize, message: M) {
        self.0.entry((from, to)).or_default().push_back(message);
    }

    /// The next message of some pair, with its sender and receiver.
    pub fn deliver(&mut self, dice: &mut Dice) -> Option<(usize, usize, M)> {
        let &(from, to) = self.0.keys().nth(dice.below(self.0.len().max(1)))?;
        let message = self.0.get_mut(&(from, to))?.pop_front()?;
        self.0.retain(|_, queue| !queue.is_empty());
        Some((from, to, message))
    }

    /// Loses the later part of what a dying location has sent to each other one.
    pub fn cut_short(&mut self, dying: usize, dice: &mut Dice) {
        for (_, queue) in self.0.range_mut((dying, 0)..(dying + 1, 0)) {
            queue.truncate(dice.below(queue.len() + 1));
        }
        self.0.retain(|_, queue| !queue.is_empty());
    }

    pub fn in_flight(&self) -> impl Iterator<Item = &M> {
        self.0.values().flatten()
    }
}
