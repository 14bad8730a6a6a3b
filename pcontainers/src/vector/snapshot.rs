//! Moving the parts of a vector in a checkpoint to their new owners.

use std::any::{Any, TypeId};

use armi::{Exchange, Result, Wire};
use bytemuck::Pod;

use super::PVector;
use crate::Distribution;
use crate::matrix::{Indices, recut_block};
use crate::parcel::{exchange_by_tag, filled, for_each_number, parcel_len};
use crate::snapshot::{Restore, Succession};

/// Cyclic blocks beyond this many a location are dealt anew: a table of them would be too long.
const MOST_BLOCKS_A_LOCATION: usize = 256;

#[track_caller]
pub(super) fn restore<T: Wire>(from: &Restore<'_>) -> Result<PVector<T>> {
    let old: Distribution = from.value("distribution")?;
    for_each_number!(Number => {
        if TypeId::of::<T>() == TypeId::of::<Number>() {
            let vector: Box<dyn Any> = Box::new(restore_plain::<Number>(from, &old)?);
            return Ok(*vector.downcast().expect("the types have been compared"));
        }
    });
    restore_items(from, &old)
}

/// The distribution after a change of the group. It follows a matrix whose rows lie in the same way.
fn after(old: Distribution, change: &Succession) -> Result<Distribution> {
    let (len, locations) = (old.len(), change.locations());
    if change.keeps_ranks() || (change.rebalances() && locations == old.locations()) {
        return Ok(old);
    }
    let blocks: Vec<_> = match old.cyclic_block() {
        Some(block) if block == 1 || len / block > MOST_BLOCKS_A_LOCATION * old.locations() => {
            return Ok(old.adapted_to(locations));
        }
        Some(block) if change.rebalances() => {
            let block = recut_block(len, block, old.locations(), locations);
            return Distribution::block_cyclic(len, locations, block);
        }
        None if change.rebalances() => return Ok(Distribution::block(len, locations)),
        _ => old.runs(0..len).map(|(place, run)| (place.owner, run.len())).collect(),
    };
    let lengths = blocks.iter().map(|block| block.1);
    Distribution::from_runs(locations, change.assign(&blocks).into_iter().zip(lengths))
}

/// Collective: the new distribution, if the parts, given by origin and length, fit the old one.
#[track_caller]
fn checked_distribution(
    from: &Restore<'_>,
    old: &Distribution,
    mut parts: impl Iterator<Item = (usize, usize)>,
) -> Result<Distribution> {
    let fits = from.writers("elements")? == old.locations()
        && parts.all(|(origin, len)| len == old.local_len(origin));
    from.checked(Ok(fits.then_some(())))?;
    from.successions("elements")?.iter().try_fold(old.clone(), after)
}

#[track_caller]
fn restore_plain<E: Pod + Wire>(from: &Restore<'_>, old: &Distribution) -> Result<PVector<E>> {
    let (group, parts) = (from.group(), from.plain::<E>("elements")?);
    let new = checked_distribution(from, old, parts.iter().map(|it| (it.0, it.1.len())))?;
    let items = bytemuck::zeroed_vec::<E>(new.local_len(group.rank()));
    let mut exchange = Exchange::new(group, items, |items, run| {
        items[run.tag()..][..run.count()].copy_from_slice(&run.items());
    });
    for (origin, part) in &parts {
        let held = Indices::new(old.ranges(*origin));
        // This member's own share comes last, so that the others need not wait for it.
        for to in (group.rank() + 1..group.size()).chain(0..=group.rank()) {
            let runs = held.overlap(&Indices::new(new.ranges(to)));
            for run in runs.into_iter().flat_map(|run| run.pieces(parcel_len::<E>())) {
                exchange.send_batch(to, run.to, &part[run.from..][..run.len])?;
            }
        }
    }
    PVector::from_parts(group, new, exchange.finish()?)
}

/// No index travels: the elements of one part reach each owner in the order of their indices.
#[track_caller]
fn restore_items<T: Wire>(from: &Restore<'_>, old: &Distribution) -> Result<PVector<T>> {
    let (group, parts) = (from.group(), from.checked(from.items::<T>("elements").map(Some))?);
    let new = checked_distribution(from, old, parts.iter().map(|it| (it.0, it.1.len())))?;
    let (mut exchange, mut by_origin) = (exchange_by_tag(group, old.locations()), Vec::new());
    for (origin, items) in parts {
        let (mut items, mut own) = (items.into_iter(), Vec::new());
        for (place, run) in old.ranges(origin).flat_map(|range| new.runs(range)) {
            if place.owner == group.rank() {
                own.extend(items.by_ref().take(run.len()));
            } else {
                exchange.send(place.owner, origin, &items.as_slice()[..run.len()])?;
                items.by_ref().take(run.len()).for_each(drop);
            }
        }
        by_origin.push((origin, own));
    }
    let mut parts = exchange.finish()?;
    for (origin, own) in by_origin.into_iter().filter(|(_, own)| !own.is_empty()) {
        parts[origin] = own;
    }
    let items = old.interleave(new.ranges(group.rank()), filled(parts));
    PVector::from_parts(group, new, items)
}
