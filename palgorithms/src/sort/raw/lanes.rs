//! Vector instructions on unsigned integers, chosen at run time.

use std::ops::{BitXor, Not};

#[cfg(target_arch = "x86_64")]
use super::avx2::Avx2;
#[cfg(avx512)]
use super::avx512::Avx512;

/// An unsigned integer of 32 or 64 bits.
pub trait Word:
    bytemuck::Pod + Ord + Into<u64> + BitXor<Output = Self> + Not<Output = Self> + Send + Sync
{
    const IS_WIDE: bool = size_of::<Self>() == 8;

    /// The low bits of `bits`.
    fn truncated(bits: u64) -> Self;
}

impl Word for u32 {
    #[inline(always)]
    fn truncated(bits: u64) -> Self {
        bits as u32
    }
}

impl Word for u64 {
    #[inline(always)]
    fn truncated(bits: u64) -> Self {
        bits
    }
}

/// Operations on vectors of `K`. A value of such a type exists only if the processor has them.
pub trait Lanes<K: Word>: Copy {
    type Vector: Copy;
    const LANES: usize = size_of::<Self::Vector>() / size_of::<K>();

    fn splat(self, key: K) -> Self::Vector;

    /// The first of `keys`, which must be enough to fill a vector.
    fn load(self, keys: &[K]) -> Self::Vector;

    /// The first of `keys`. Lanes beyond their end get the greatest key.
    fn load_some(self, keys: &[K]) -> Self::Vector;

    /// Overwrites the first of `keys`, which must have room for all lanes.
    fn store(self, vector: Self::Vector, keys: &mut [K]);

    /// Stores as many lanes as `keys` has room for.
    fn store_some(self, vector: Self::Vector, keys: &mut [K]);

    /// The lesser and the greater key of each lane.
    fn min_max(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);

    /// Lane `i` gets the key of lane `i ^ bits`.
    fn swap_lanes(self, vector: Self::Vector, bits: usize) -> Self::Vector;

    /// The lanes whose number has `bit` come from `set`, and the others from `clear`.
    fn blend(self, bit: usize, clear: Self::Vector, set: Self::Vector) -> Self::Vector;

    /// The keys `a[0], b[0], a[1], b[1]` and so on.
    fn zip(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);

    /// Moves the keys below `pivot` to the front, and counts them. Both parts keep their order.
    fn partition(self, vector: Self::Vector, pivot: Self::Vector) -> (Self::Vector, usize);
}

/// Work that can be done with any vector instructions. `run`, and all that it calls, must be
/// `#[inline(always)]`, so that it is compiled for those instructions.
pub trait Job<K: Word> {
    type Output;

    fn run<L: Lanes<K>>(self, lanes: L) -> Self::Output;
}

/// Vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum InstructionSet {
    #[cfg(avx512)]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
}

impl InstructionSet {
    /// The fastest comes first.
    pub fn available() -> impl Iterator<Item = Self> {
        let sets = [
            #[cfg(avx512)]
            Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Self::Avx2),
            None,
        ];
        sets.into_iter().flatten()
    }

    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn run<K: Word, J: Job<K>>(self, job: J) -> J::Output {
        match self {
            #[cfg(avx512)]
            Self::Avx512(lanes) => lanes.run(job),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(lanes) => lanes.run(job),
        }
    }
}

/// For each mask of 8 lanes, the lanes that are in it and then the others, as one byte each.
pub(super) static PARTITIONS: [u64; 256] = {
    let mut table = [0; 256];
    let mut mask = 0;
    while mask < table.len() {
        let (mut lanes, mut inside, mut outside) = ([0; 8], 0, mask.count_ones() as usize);
        let mut lane = 0;
        while lane < lanes.len() {
            let next = if mask >> lane & 1 == 1 { &mut inside } else { &mut outside };
            lanes[*next] = lane as u8;
            *next += 1;
            lane += 1;
        }
        table[mask] = u64::from_le_bytes(lanes);
        mask += 1;
    }
    table
};
