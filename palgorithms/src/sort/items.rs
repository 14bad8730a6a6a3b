//! The sample sort for items of any type.

use std::cmp::Ordering;

use armi::{Exchange, Group, Result, Wire};
use pcontainers::Distribution;
use rayon::slice::ParallelSliceMut;

use super::{cuts, others, share_bounds};
use crate::workers::Workers;

/// Collective. Sorts the members' `items`, joined in rank order. Each has, and keeps, as many as
/// `distribution` gives it. After an error, it has those that it had.
#[track_caller]
pub(crate) fn sort_items<T: Wire + Clone + Send>(
    group: &Group,
    distribution: &Distribution,
    items: &mut Vec<T>,
    compare: impl Fn(&T, &T) -> Ordering + Sync,
) -> Result<()> {
    let workers = Workers::of(group)?;
    let sort_here = |items: &mut [T]| match workers.pool() {
        Some(pool) => pool.install(|| items.par_sort_by(&compare)),
        None => items.sort_by(&compare),
    };
    sort_here(items);
    if group.size() == 1 {
        return Ok(());
    }
    // The tag is the length of the sender's whole run.
    let runs: Vec<Vec<T>> = (0..group.size()).map(|_| Vec::new()).collect();
    let mut exchange = Exchange::new(group, runs, |runs, batch| {
        let run = &mut runs[batch.sender()];
        run.reserve_exact(batch.tag() - run.len());
        batch.append_to(run);
    });
    let cuts = cuts(group, items, &share_bounds(distribution), &compare)?;
    for to in others(group) {
        let run = &items[cuts[to]..cuts[to + 1]];
        exchange.send(to, run.len(), run)?;
    }
    let mut runs = exchange.finish_all_or_none()?;

    items.truncate(cuts[group.rank() + 1]);
    items.drain(..cuts[group.rank()]);
    let kept = items.len();
    runs[..group.rank()].iter_mut().for_each(|run| items.extend(std::mem::take(run)));
    items.rotate_left(kept);
    runs.into_iter().for_each(|run| items.extend(run));
    // The stable sorts find the runs, and only merge them.
    sort_here(items);
    Ok(())
}
