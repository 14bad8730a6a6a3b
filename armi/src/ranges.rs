//! A first-fit allocator of index ranges.

use std::ops::Range;

/// The free parts of `0..size`, sorted and never touching. The lowest fit is taken, so that
/// memory that was just in use, and is still in cache, is used again.
pub(crate) struct Ranges(Vec<Range<usize>>);

impl Ranges {
    pub fn new(size: usize) -> Self {
        Self(std::iter::once(0..size).collect())
    }

    pub fn take(&mut self, length: usize) -> Option<Range<usize>> {
        let index = self.0.iter().position(|free| free.len() >= length)?;
        let start = self.0[index].start;
        self.0[index].start += length;
        if self.0[index].is_empty() {
            self.0.remove(index);
        }
        Some(start..start + length)
    }

    pub fn give_back(&mut self, mut range: Range<usize>) {
        let index = self.0.partition_point(|free| free.start < range.start);
        if self.0.get(index).is_some_and(|next| next.start == range.end) {
            range.end = self.0.remove(index).end;
        }
        match self.0[..index].last_mut() {
            Some(previous) if previous.end == range.start => previous.end = range.end,
            _ => self.0.insert(index, range),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_merge_when_given_back() {
        let mut ranges = Ranges::new(9);
        let [a, b, c] = [3, 3, 3].map(|length| ranges.take(length).unwrap());
        assert_eq!(ranges.take(1), None);
        ranges.give_back(a);
        ranges.give_back(c);
        assert_eq!(ranges.take(4), None);
        ranges.give_back(b);
        assert_eq!(ranges.take(9), Some(0..9));
    }
}
