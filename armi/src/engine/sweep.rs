//! Frees dropped objects at a collective that is no fence. `README.md` says why that is safe.

use super::tally::{Drops, Tally};
use super::{Collective, Location};
use crate::error::Result;

/// Only a fence has to wait for calls, so under steady traffic a sweep gives up.
const MOST_WAVES: usize = 8;

impl Location {
    /// Ends a collective in which some member has said that it has dropped an object.
    #[cold]
    pub(super) fn end_with_sweep(&self, mut collective: Collective<'_>) -> Result<()> {
        let group = collective.group;
        group.has_new_drops.set(false);
        for _ in 0..MOST_WAVES {
            let tally = self.count_for_sweep(&mut collective)?;
            let total = collective.all_reduce(tally, Tally::add)?;
            let is_quiet = total.finds_quiet(group) && !total.holding;
            self.lifetimes.borrow_mut().dropped.defer_shared(&total);
            if is_quiet {
                collective.end()?;
                let goes = |group: &_, object| total.dropped_by_all(group, object).is_some();
                let freed = self.lifetimes.borrow_mut().dropped.take_early(goes);
                self.free(&freed);
                return self.check();
            }
            // Only its members know the size of a subgroup, so the others go on with them.
            let may_go = |&((id, _), drops): &((u64, u64), Drops)| {
                !drops.is_shared && (id != group.id || drops.count as usize == group.size)
            };
            if !total.dropped.iter().any(may_go) {
                break;
            }
        }
        collective.end()
    }

    fn count_for_sweep(&self, collective: &mut Collective<'_>) -> Result<Tally> {
        collective.wait_for(|| true)?;
        let dropped = self.lifetimes.borrow().dropped.list_early(collective.group);
        let is_listed =
            |key: (u64, u64)| dropped.binary_search_by_key(&key, |(key, _)| *key).is_ok();
        self.run_fence_hooks(|group, object| is_listed((group.id, object)));
        self.flush();
        let is_held = |&((group, object), _): &_| self.held.borrow().has_any_for(group, object);
        let holding = self.has_local_work() || dropped.iter().any(is_held);
        Ok(Tally { holding, dropped, ..Tally::of(collective.group) })
    }
}
