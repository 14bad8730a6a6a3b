//! The sample sort for items of any type.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use armi::{Group, Object, Result, Wire, codec};
use pcontainers::Distribution;
use rayon::slice::ParallelSliceMut;

use super::{cuts, others, share_bounds};
use crate::workers::Workers;

/// Items travel in parcels of about this many bytes, however large each is.
const PARCEL_BYTES: usize = 64 << 10;

/// The run from each sender.
type Inbox<T> = BTreeMap<usize, Vec<T>>;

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
    let inbox = group.register(Inbox::new());
    let cuts = cuts(group, items, &share_bounds(distribution), &compare)?;
    for to in others(group) {
        send_run(&inbox, to, &items[cuts[to]..cuts[to + 1]])?;
    }
    inbox.fence_all_or_none()?;

    items.truncate(cuts[group.rank() + 1]);
    items.drain(..cuts[group.rank()]);
    let mut from_below = std::mem::take(&mut *inbox.local_mut());
    let from_above = from_below.split_off(&group.rank());
    let kept = items.len();
    from_below.into_values().for_each(|mut run| items.append(&mut run));
    items.rotate_left(kept);
    from_above.into_values().for_each(|mut run| items.append(&mut run));
    // The stable sorts find the runs, and only merge them.
    sort_here(items);
    Ok(())
}

#[track_caller]
fn send_run<T: Wire>(inbox: &Object<Inbox<T>>, to: usize, run: &[T]) -> Result<()> {
    let (mut parcel, mut sent) = (Vec::new(), 0);
    for (item, packed) in run.iter().zip(1..) {
        codec::append(&mut parcel, item)?;
        if parcel.len() >= PARCEL_BYTES || packed == run.len() {
            inbox.slice_rmi(to, receive, (packed - sent, run.len()), &parcel);
            parcel.clear();
            sent = packed;
        }
    }
    Ok(())
}

fn receive<T: Wire>(inbox: &mut Inbox<T>, (count, run_len): (usize, usize), mut parcel: &[u8]) {
    let run = inbox.entry(armi::caller()).or_insert_with(|| Vec::with_capacity(run_len));
    run.extend(
        (0..count)
            .map(|_| codec::unpack_front(&mut parcel).unwrap_or_else(|error| armi::fail(error))),
    );
}
