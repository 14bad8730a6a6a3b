//! Counts every message of a location, except the search's own.

use std::collections::BTreeMap;

use crate::engine::membership::Losses;

/// Counts are of messages sent, and of those received.
pub(crate) struct Traffic {
    total: (u64, u64),
    /// In a resilient run, so that what was exchanged with a lost peer can be left out.
    by_peer: Option<BTreeMap<usize, (u64, u64)>>,
}

impl Traffic {
    pub fn new(is_resilient: bool) -> Self {
        Self { total: (0, 0), by_peer: is_resilient.then(BTreeMap::new) }
    }

    #[inline]
    pub fn sent(&mut self, to: usize) {
        self.total.0 += 1;
        if let Some(by_peer) = &mut self.by_peer {
            by_peer.entry(to).or_default().0 += 1;
        }
    }

    #[inline]
    pub fn received(&mut self, from: usize) {
        self.total.1 += 1;
        if let Some(by_peer) = &mut self.by_peer {
            by_peer.entry(from).or_default().1 += 1;
        }
    }

    pub fn among_survivors(&self, losses: &Losses) -> (u64, u64) {
        let with_lost =
            losses.ranks().into_iter().filter_map(|rank| self.by_peer.as_ref()?.get(&rank));
        with_lost.fold(self.total, |all, lost| (all.0 - lost.0, all.1 - lost.1))
    }
}
