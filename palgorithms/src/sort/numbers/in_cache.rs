//! Sorts as many unsigned integers as fit in the cache, by counting.

use crate::sort::raw::Word;

/// As many keys as stay in the second-level cache, or near it, with their copy.
pub(super) const MOST_KEYS: usize = 1 << 16;
/// Up to here, comparing is faster than counting.
const FEW: usize = 256;
const MOST_DIGIT_BITS: u32 = 10;
const DIGITS: usize = 1 << MOST_DIGIT_BITS;

/// Counts by the two leading digits in which the keys differ, which leaves few ties to compare.
pub(super) fn sort<K: Word>(keys: &mut [K], scratch: &mut Vec<K>) {
    if keys.len() <= FEW {
        return keys.sort_unstable();
    }
    if keys.is_sorted() {
        return;
    }
    let (least, most) = keys
        .iter()
        .fold((u64::MAX, 0), |(least, most), &key| (least.min(key.into()), most.max(key.into())));
    let digit_bits = (keys.len().ilog2() / 2 + 4).min(MOST_DIGIT_BITS);
    let ignored_bits = (u64::BITS - (most - least).leading_zeros()).saturating_sub(2 * digit_bits);
    let leading = |key: K| ((key.into() - least) >> ignored_bits) as usize;
    let low = |key: K| leading(key) % (1 << digit_bits) % DIGITS;
    let high = |key: K| (leading(key) >> digit_bits) % DIGITS;

    let (mut low_next, mut high_next) = ([0; DIGITS], [0; DIGITS]);
    for &key in &*keys {
        low_next[low(key)] += 1;
        high_next[high(key)] += 1;
    }
    to_starts(&mut low_next[..1 << digit_bits]);
    to_starts(&mut high_next[..1 << digit_bits]);
    scratch.resize(scratch.len().max(keys.len()), K::zeroed());
    deal(keys, scratch, &mut low_next, low);
    deal(&scratch[..keys.len()], keys, &mut high_next, high);
    if ignored_bits > 0 {
        sort_ties(keys, leading);
    }
}

fn to_starts(counts: &mut [usize]) {
    let mut start = 0;
    counts.iter_mut().for_each(|count| start += std::mem::replace(count, start));
}

#[inline]
fn deal<K: Word>(keys: &[K], dealt: &mut [K], next: &mut [usize], bucket: impl Fn(K) -> usize) {
    for &key in keys {
        let next = &mut next[bucket(key)];
        dealt[*next] = key;
        *next += 1;
    }
}

/// Finishes sorting keys that are in order of their `leading` digits.
fn sort_ties<K: Word>(mut keys: &mut [K], leading: impl Fn(K) -> usize) {
    while let Some(at) = keys.windows(2).position(|pair| pair[0] > pair[1]) {
        let tie = leading(keys[at]);
        let tied = |key: &&K| leading(**key) == tie;
        let start = at - keys[..at].iter().rev().take_while(tied).count();
        let end = at + keys[at..].iter().take_while(tied).count();
        keys[start..end].sort_unstable();
        keys = &mut keys[end..];
    }
}
