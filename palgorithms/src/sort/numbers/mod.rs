//! The sample sort for numbers of 32 and 64 bits. They are mapped to unsigned integers of the same
//! order, sorted by a vector kernel, and moved as plain bytes.

mod in_cache;
mod kernel;
mod merge;
mod network;
mod quick;
mod radix;

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

use armi::{Batch, Exchange, Group, Result, Wire};
use bytemuck::{Pod, cast_slice_mut};
use pcontainers::Distribution;

pub(crate) use kernel::sort_words;

use super::raw::Word;
use super::{cuts, others, share_bounds};
use crate::memory::populate;
use crate::workers::Workers;

#[derive(Clone, Copy)]
enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// A type of number.
#[derive(Clone, Copy)]
pub(super) struct Number {
    kind: Kind,
    as_words: fn(&mut dyn Any) -> Words<'_>,
}

impl Number {
    pub fn of(wanted: TypeId) -> Option<Self> {
        fn entry<T: Pod>(kind: Kind) -> (TypeId, Number) {
            (TypeId::of::<T>(), Number { kind, as_words: as_words::<T> })
        }
        let unsigned = [entry::<u32>, entry::<u64>, entry::<usize>].map(|it| it(Kind::Unsigned));
        let signed = [entry::<i32>, entry::<i64>, entry::<isize>].map(|it| it(Kind::Signed));
        let floats = [entry::<f32>, entry::<f64>].map(|it| it(Kind::Float));
        let mut all = unsigned.into_iter().chain(signed).chain(floats);
        all.find_map(|(id, number)| (id == wanted).then_some(number))
    }

    /// Collective. As `sort_in_order`, for a `Vec` of this type.
    #[track_caller]
    pub fn sort(
        self,
        group: &Group,
        distribution: &Distribution,
        items: &mut dyn Any,
    ) -> Result<()> {
        match (self.as_words)(items) {
            Words::Narrow(keys) => sort_mapped(group, distribution, keys, self.kind),
            Words::Wide(keys) => sort_mapped(group, distribution, keys, self.kind),
        }
    }
}

enum Words<'a> {
    Narrow(&'a mut [u32]),
    Wide(&'a mut [u64]),
}

fn as_words<T: Pod>(items: &mut dyn Any) -> Words<'_> {
    let items = items.downcast_mut::<Vec<T>>().expect("the number is of this type");
    match size_of::<T>() {
        4 => Words::Narrow(cast_slice_mut(items)),
        _ => Words::Wide(cast_slice_mut(items)),
    }
}

#[track_caller]
fn sort_mapped<K: Word + Wire>(
    group: &Group,
    distribution: &Distribution,
    keys: &mut [K],
    kind: Kind,
) -> Result<()> {
    let top = 8 * size_of::<K>() - 1;
    let flip_sign = |key: K| key ^ K::truncated(1 << top);
    // The bits of negative floats are in reverse order.
    let flip_negative = |key: K| key ^ K::truncated((key.into() >> top) * ((1 << top) - 1));
    match kind {
        Kind::Unsigned => {}
        Kind::Signed => keys.iter_mut().for_each(|key| *key = flip_sign(*key)),
        Kind::Float => keys.iter_mut().for_each(|key| *key = flip_sign(flip_negative(*key))),
    }
    let sorted = sort_unsigned(group, distribution, keys);
    match kind {
        Kind::Unsigned => {}
        Kind::Signed => keys.iter_mut().for_each(|key| *key = flip_sign(*key)),
        Kind::Float => keys.iter_mut().for_each(|key| *key = flip_negative(flip_sign(*key))),
    }
    sorted
}

#[track_caller]
fn sort_unsigned<K: Word + Wire>(
    group: &Group,
    distribution: &Distribution,
    keys: &mut [K],
) -> Result<()> {
    let workers = Workers::of(group)?;
    kernel::sort(keys, &workers);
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

impl<K: Word + Wire> Inbox<K> {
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
        populate(&mut self.keys[*next..], batch.count());
        self.keys[*next..][..batch.count()].copy_from_slice(&batch.items());
        *next += batch.count();
    }
}
