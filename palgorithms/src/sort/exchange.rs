//! The sample sort for items of any type.

use std::cmp::Ordering;

use armi::{Batch, Exchange, Group, Result, Wire};
use pcontainers::Distribution;

use super::deal::shift_up;
use super::order::{Order, Unshared};
use super::{cuts_by, merge, others, permute, share_bounds};
use crate::memory::{populate, prefetch};
use crate::outcome::everywhere;
use crate::workers::Workers;

/// How many items ahead of the one that is being packed are loaded into the cache.
const AHEAD: usize = 12;

/// Collective. As [`sort_in_order`], for items that threads cannot share.
#[track_caller]
pub(crate) fn sort_items<T: Wire + Clone + Send>(
    group: &Group,
    distribution: &Distribution,
    items: &mut Vec<T>,
    compare: impl Fn(&T, &T) -> Ordering + Sync,
) -> Result<()> {
    sort_in_order(group, distribution, items, &Unshared(compare))
}

/// Collective. Sorts the members' `items`, joined in rank order. Each has, and keeps, as many as
/// `distribution` gives it. After an error, it has those that it had.
#[track_caller]
pub(super) fn sort_in_order<T: Wire + Clone + Send>(
    group: &Group,
    distribution: &Distribution,
    items: &mut Vec<T>,
    order: &dyn Order<T>,
) -> Result<()> {
    let workers = Workers::of(group)?;
    let indices = order.arrange(items, &workers);
    if group.size() == 1 {
        if let Some(indices) = indices {
            permute::select(items, &indices);
        }
        return Ok(());
    }
    let runs: Vec<Vec<T>> = (0..group.size()).map(|_| Vec::new()).collect();
    let mut exchange = Exchange::new(group, runs, |runs, batch| receive(runs, batch));
    let nth = |n: usize| &items[indices.as_ref().map_or(n, |indices| indices[n] as usize)];
    let cuts = cuts_by(
        group,
        items.len(),
        &share_bounds(distribution),
        |n| nth(n).clone(),
        |n, sample| order.compare(nth(n), sample),
        |a, b| order.compare(a, b),
    )?;
    let sent = others(group).try_for_each(|to| {
        let run = cuts[to]..cuts[to + 1];
        match &indices {
            Some(indices) => send_each(&mut exchange, to, items, &indices[run]),
            None => exchange.send(to, run.len(), &items[run]),
        }
    });
    // An item that cannot be packed is known to one member only.
    everywhere(group, sent)?;
    let runs = exchange.finish_all_or_none()?;

    let kept = cuts[group.rank()]..cuts[group.rank() + 1];
    let kept = match indices {
        Some(indices) => {
            permute::select(items, &indices[kept.clone()]);
            0..kept.len()
        }
        None => kept,
    };
    let mut senders = runs.iter().enumerate().filter(|(_, run)| !run.is_empty());
    if let (Some(merge), Some((sender, run)), None) =
        (order.gap_merge(), senders.next(), senders.next())
    {
        // A single run needs no pieces: it is merged into the room of the items that have left.
        let distance = items.len() - kept.end;
        shift_up(&mut items[kept.start..], distance);
        merge(items, run, sender < group.rank(), &workers);
        return Ok(());
    }
    items.truncate(kept.end);
    items.drain(..kept.start);
    merge::merge(items, group.rank(), runs, order, &workers);
    Ok(())
}

#[track_caller]
fn send_each<T: Wire>(
    exchange: &mut Exchange<T, Vec<Vec<T>>>,
    to: usize,
    items: &[T],
    indices: &[u64],
) -> Result<()> {
    for (n, &index) in indices.iter().enumerate() {
        if let Some(&ahead) = indices.get(n + AHEAD) {
            prefetch(&items[ahead as usize]);
        }
        exchange.send(to, indices.len(), std::slice::from_ref(&items[index as usize]))?;
    }
    Ok(())
}

/// The tag is the length of the sender's whole run.
fn receive<T: Wire>(runs: &mut [Vec<T>], batch: Batch<'_, T>) {
    let run = &mut runs[batch.sender()];
    run.reserve_exact(batch.tag() - run.len());
    populate(run.spare_capacity_mut(), batch.count());
    batch.append_to(run);
}
