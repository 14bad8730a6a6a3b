//! Sorts indices by keys that are integers of up to 64 bits. This is `prefixes` without the bytes.

use crate::memory::make_room;
use crate::sort::sort_words;
use crate::workers::Workers;

/// An unsigned integer in the order of `key`, if that is an integer. The choice is made at compile time.
#[inline(always)]
pub(super) fn word_of<K>(key: &K) -> Option<u64> {
    macro_rules! known {
        ($($integer:ty: $unsigned:ty),*) => {$(
            if let Ok(&key) = castaway::cast!(key, &$integer) {
                return Some((key ^ <$integer>::MIN) as $unsigned as u64);
            }
        )*};
    }
    known!(u8: u8, u16: u16, u32: u32, u64: u64, usize: usize);
    known!(i8: u8, i16: u16, i32: u32, i64: u64, isize: usize);
    None
}

/// The indices of `items` in the order of their `word`.
#[inline]
pub(super) fn indices<T>(items: &[T], word: impl Fn(&T) -> u64, workers: &Workers) -> Vec<u64> {
    let mut entries = Vec::new();
    make_room(&mut entries, items.len());
    entries.extend(items.iter().map(&word));
    sort_entries(&mut entries, &|index| word(&items[index]), workers);
    entries
}

/// Replaces the keys by their indices in sorted order. An entry has its index in its low bits, and above
/// them the leading bits of its key's distance from the least key.
fn sort_entries(entries: &mut [u64], word: &dyn Fn(usize) -> u64, workers: &Workers) {
    let index_bits = entries.len().max(1).ilog2() + 1;
    let index = |entry: u64| entry & !(u64::MAX << index_bits);
    let (least, most) =
        entries.iter().fold((u64::MAX, 0), |(least, most), &key| (least.min(key), most.max(key)));
    let left_out = index_bits.saturating_sub(most.saturating_sub(least).leading_zeros());
    for (entry, index) in entries.iter_mut().zip(0..) {
        *entry = (*entry - least) >> left_out << index_bits | index;
    }
    sort_words(entries, workers);
    let is_tie = |a: &u64, b: &u64| (a ^ b) >> index_bits == 0;
    let mut rest = if left_out > 0 { &mut entries[..] } else { &mut [] };
    while let Some(start) = rest.windows(2).position(|pair| is_tie(&pair[0], &pair[1])) {
        let len = rest[start..].iter().take_while(|entry| is_tie(entry, &rest[start])).count();
        let ties;
        (ties, rest) = rest[start..].split_at_mut(len);
        // The bits that were left out are no more than those of an index, so two rounds are enough
        // for 2^32 items. Beyond, they are compared.
        if 2 * index_bits > u64::BITS {
            ties.sort_by_key(|&entry| word(index(entry) as usize));
            continue;
        }
        for entry in &mut *ties {
            let low_bits = word(index(*entry) as usize).wrapping_sub(least) % (1 << left_out);
            *entry = low_bits << index_bits | index(*entry);
        }
        sort_words(ties, workers);
    }
    entries.iter_mut().for_each(|entry| *entry = index(*entry));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::draw;

    #[test]
    fn words_are_in_the_order_of_their_keys() {
        assert!([i8::MIN, -1, 0, i8::MAX].map(|key| word_of(&key)).is_sorted_by(|a, b| a < b));
        assert!([i64::MIN, -1, 0, i64::MAX].map(|key| word_of(&key)).is_sorted_by(|a, b| a < b));
        assert_eq!((word_of(&7_u32), word_of(&7_u128), word_of(&"7")), (Some(7), None, None));
    }

    #[test]
    fn keys_that_differ_only_in_the_bits_left_out_are_sorted_stably() {
        let shapes: [fn(u64) -> u64; 3] =
            [|bits| bits, |bits| bits % 5, |bits| (bits % 3) << 62 | bits >> 58];
        for (shape, len) in shapes.into_iter().flat_map(|it| [0, 1, 9, 3000].map(|len| (it, len))) {
            let keys = Vec::from_iter((0..len).map(|at| shape(draw(1, at))));
            let mut expected = Vec::from_iter(0..len as u64);
            expected.sort_by_key(|&index| keys[index as usize]);
            assert_eq!(indices(&keys, |&key| key, &Workers::ALONE), expected);
        }
    }
}
