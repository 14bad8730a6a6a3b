//! The layouts that are a formula. Finding an element's place takes no hardware division.

use super::Place;

/// The high half of the product: `n` times the fraction `scale / 2^64`, rounded down.
#[inline(always)]
pub(super) fn scaled(n: usize, scale: u64) -> usize {
    ((n as u128 * u128::from(scale)) >> 64) as usize
}

/// The scale that maps `0..len` evenly into `0..parts`.
pub(super) fn scale_onto(parts: usize, len: usize) -> u64 {
    u64::try_from(((parts as u128) << 64) / len.max(1) as u128).unwrap_or(u64::MAX)
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Divisor {
    value: usize,
    reciprocal: u64,
}

impl Divisor {
    fn new(value: usize) -> Self {
        Divisor { value, reciprocal: u64::MAX / value as u64 }
    }

    /// The reciprocal is short by at most 2^-64, so the first quotient is short by at most one.
    #[inline(always)]
    fn divide(self, n: usize) -> (usize, usize) {
        let quotient = scaled(n, self.reciprocal);
        let rest = n - quotient * self.value;
        let short = usize::from(rest >= self.value);
        (quotient + short, rest - short * self.value)
    }
}

/// One block for each location: the first `longer` hold `short_len + 1` elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Balanced {
    short_len: usize,
    longer: usize,
    scale: u64,
}

impl Balanced {
    pub(super) fn new(len: usize, locations: usize) -> Self {
        let scale = scale_onto(locations, len);
        Balanced { short_len: len / locations, longer: len % locations, scale }
    }

    #[inline(always)]
    pub(super) fn start(&self, rank: usize) -> usize {
        rank * self.short_len + rank.min(self.longer)
    }

    /// Guesses the owner by proportion, which is wrong only next to the edge of a block.
    #[inline(always)]
    pub(super) fn place(&self, index: usize) -> Place {
        let owner = scaled(index, self.scale);
        let offset = index.wrapping_sub(self.start(owner));
        if offset < self.short_len { Place { owner, offset } } else { self.place_exactly(index) }
    }

    #[cold]
    fn place_exactly(&self, index: usize) -> Place {
        let owner = if index < self.start(self.longer) {
            index / (self.short_len + 1)
        } else {
            (index - self.longer) / self.short_len
        };
        Place { owner, offset: index - self.start(owner) }
    }
}

/// Blocks of one size, dealt to the locations in turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Dealt {
    block: Divisor,
    locations: Divisor,
}

impl Dealt {
    pub(super) fn new(block: usize, locations: usize) -> Self {
        Dealt { block: Divisor::new(block), locations: Divisor::new(locations) }
    }

    pub(super) fn block(&self) -> usize {
        self.block.value
    }

    #[inline(always)]
    pub(super) fn place(&self, index: usize) -> Place {
        let (block, within) = if self.block() == 1 { (index, 0) } else { self.block.divide(index) };
        let (round, owner) = self.locations.divide(block);
        Place { owner, offset: round * self.block() + within }
    }

    /// The index of the element at `offset` on `rank`, and how many follow it in its block.
    pub(super) fn run_at(&self, rank: usize, offset: usize) -> (usize, usize) {
        let (round, within) = self.block.divide(offset);
        ((round * self.locations.value + rank) * self.block() + within, self.block() - within)
    }

    pub(super) fn count_below(&self, rank: usize, index: usize) -> usize {
        let Place { owner, offset } = self.place(index);
        let whole_rounds = offset - index % self.block();
        match rank.cmp(&owner) {
            std::cmp::Ordering::Less => whole_rounds + self.block(),
            std::cmp::Ordering::Equal => offset,
            std::cmp::Ordering::Greater => whole_rounds,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_is_exact_at_the_extremes() {
        let max = usize::MAX;
        let values = [1, 2, 3, 7, 4096, u32::MAX as usize, max / 3, max / 2 + 1, max - 1, max];
        for divisor in values {
            for n in values.into_iter().flat_map(|n| [n - 1, n]) {
                assert_eq!(Divisor::new(divisor).divide(n), (n / divisor, n % divisor));
            }
        }
    }
}
