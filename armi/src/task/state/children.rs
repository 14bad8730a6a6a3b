//! The children of a frame that have not ended, in the order of their starts.

use std::collections::VecDeque;

use crate::task::slab::Key;

/// Those that end in the middle leave gaps, until half are gaps. Neither end is ever one.
#[derive(Default)]
pub(super) struct Children {
    by_number: VecDeque<(u64, Option<Key>)>,
    gaps: usize,
}

impl Children {
    pub fn push(&mut self, number: u64, job: Key) {
        self.by_number.push_back((number, Some(job)));
    }

    /// The number of the first.
    pub fn oldest(&self) -> Option<u64> {
        self.by_number.front().map(|child| child.0)
    }

    pub fn newest(&self) -> Option<Key> {
        self.by_number.back()?.1
    }

    pub fn remove(&mut self, number: u64) {
        let Some(at) = self.position(number) else { return };
        self.gaps += usize::from(self.by_number[at].1.take().is_some());
        let is_gap = |child: Option<&(u64, Option<Key>)>| matches!(child, Some((_, None)));
        while is_gap(self.by_number.front()) {
            self.by_number.pop_front();
            self.gaps -= 1;
        }
        while is_gap(self.by_number.back()) {
            self.by_number.pop_back();
            self.gaps -= 1;
        }
        if self.gaps > self.by_number.len() / 2 {
            self.by_number.retain(|child| child.1.is_some());
            self.gaps = 0;
        }
    }

    fn position(&self, number: u64) -> Option<usize> {
        let if_none_is_gone = usize::try_from(number.checked_sub(self.oldest()?)?).ok();
        if_none_is_gone
            .filter(|&at| self.by_number.get(at).is_some_and(|child| child.0 == number))
            .or_else(|| self.by_number.binary_search_by_key(&number, |child| child.0).ok())
    }
}
