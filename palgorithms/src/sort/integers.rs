//! The sample sort for integers: by radix, and moved as plain bytes.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

use armi::{Batch, Exchange, Group, Result, Wire};
use bytemuck::{Pod, cast_slice_mut};
use pcontainers::Distribution;

use super::{Key, cuts, merge, others, radix, share_bounds};
use crate::workers::Workers;

pub(super) fn is_integer<T: Any>() -> bool {
    let unsigned = [TypeId::of::<u32>(), TypeId::of::<u64>(), TypeId::of::<usize>()];
    let signed = [TypeId::of::<i32>(), TypeId::of::<i64>(), TypeId::of::<isize>()];
    unsigned.contains(&TypeId::of::<T>()) || signed.contains(&TypeId::of::<T>())
}

/// Collective. As `sort_items`, for a `Vec` of a type that [`is_integer`].
#[track_caller]
pub(super) fn sort(group: &Group, distribution: &Distribution, items: &mut dyn Any) -> Result<()> {
    let signed = items.is::<Vec<i32>>() || items.is::<Vec<i64>>() || items.is::<Vec<isize>>();
    let kinds = [as_words::<u32>, as_words::<u64>, as_words::<usize>];
    let signed_kinds = [as_words::<i32>, as_words::<i64>, as_words::<isize>];
    for as_words in if signed { signed_kinds } else { kinds } {
        // Signed integers are in the order of unsigned ones with the top bit flipped.
        match as_words(items) {
            Some(Words::Narrow(keys)) => {
                return sort_flipped(group, distribution, keys, signed.then_some(1 << 31));
            }
            Some(Words::Wide(keys)) => {
                return sort_flipped(group, distribution, keys, signed.then_some(1 << 63));
            }
            None => {}
        }
    }
    unreachable!("only integers are sorted by radix")
}

enum Words<'a> {
    Narrow(&'a mut [u32]),
    Wide(&'a mut [u64]),
}

fn as_words<T: Pod>(items: &mut dyn Any) -> Option<Words<'_>> {
    let items = items.downcast_mut::<Vec<T>>()?;
    Some(match size_of::<T>() {
        4 => Words::Narrow(cast_slice_mut(items)),
        _ => Words::Wide(cast_slice_mut(items)),
    })
}

#[track_caller]
fn sort_flipped<K: Key + Wire + std::ops::BitXorAssign>(
    group: &Group,
    distribution: &Distribution,
    keys: &mut [K],
    sign_bit: Option<K>,
) -> Result<()> {
    let flip = |keys: &mut [K]| {
        if let Some(sign_bit) = sign_bit {
            keys.iter_mut().for_each(|key| *key ^= sign_bit);
        }
    };
    flip(keys);
    let sorted = sort_unsigned(group, distribution, keys);
    flip(keys);
    sorted
}

#[track_caller]
fn sort_unsigned<K: Key + Wire>(
    group: &Group,
    distribution: &Distribution,
    keys: &mut [K],
) -> Result<()> {
    let workers = Workers::of(group)?;
    radix::sort(keys, &workers);
    if group.size() == 1 {
        return Ok(());
    }
    let mut exchange = Exchange::new(group, Inbox::new(keys.len()), Inbox::receive);
    let cuts = cuts(group, keys, &share_bounds(distribution), K::cmp)?;
    for to in others(group) {
        let run = &keys[cuts[to]..cuts[to + 1]];
        exchange.send(to, run.len(), run)?;
    }
    let Inbox { keys: mut received, ends, .. } = exchange.finish_all_or_none()?;
    received.truncate(ends.last().copied().unwrap_or(0));
    let kept = cuts[group.rank()]..cuts[group.rank() + 1];
    merge::merge_received(keys, kept, &mut received, ends, &workers);
    Ok(())
}

/// The senders' runs, one after another in the order in which they began to arrive.
struct Inbox<K> {
    keys: Vec<K>,
    ends: Vec<usize>,
    /// Where each sender's next batch goes.
    next: BTreeMap<usize, usize>,
}

impl<K: Key + Wire> Inbox<K> {
    /// Zeroed memory costs nothing until it is written.
    fn new(most_keys: usize) -> Self {
        Self { keys: bytemuck::zeroed_vec(most_keys), ends: Vec::new(), next: BTreeMap::new() }
    }

    /// The tag is the length of the sender's whole run.
    fn receive(&mut self, batch: Batch<'_, K>) {
        let next = self.next.entry(batch.sender()).or_insert_with(|| {
            let start = self.ends.last().copied().unwrap_or(0);
            self.ends.push(start + batch.tag());
            start
        });
        self.keys[*next..][..batch.count()].copy_from_slice(&batch.items());
        *next += batch.count();
    }
}
