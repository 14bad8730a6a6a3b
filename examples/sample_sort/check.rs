//! Checks that a sort's result is in order, and holds the items that went in.

use armi::{Error, Group, Result, Wire};
use pcontainers::io::{Decimal, LineBuffer};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Something that is sorted, and can be copied to another location.
pub trait Item: Ord + ToOwned<Owned: Wire + Ord> {
    fn hash(&self) -> u64;
}

impl Item for [u8] {
    #[inline]
    fn hash(&self) -> u64 {
        xxh3_64(self)
    }
}

impl Item for Decimal {
    fn hash(&self) -> u64 {
        xxh3_64(self.as_str().as_bytes())
    }
}

impl Item for u32 {
    fn hash(&self) -> u64 {
        xxh3_64(&self.to_le_bytes())
    }
}

impl Item for u64 {
    fn hash(&self) -> u64 {
        xxh3_64(&self.to_le_bytes())
    }
}

/// One location's part of a batch of the result.
pub trait Batch {
    type Item: Item + ?Sized;

    fn items(&self) -> impl Iterator<Item = &Self::Item>;
}

impl Batch for LineBuffer {
    type Item = [u8];

    fn items(&self) -> impl Iterator<Item = &[u8]> {
        self.iter()
    }
}

impl<T: Item> Batch for Vec<T> {
    type Item = T;

    fn items(&self) -> impl Iterator<Item = &T> {
        self.iter()
    }
}

/// A number of items and the sum of their hashes, which no order changes.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    count: u64,
    sum: u64,
}

impl Digest {
    pub fn add<T: Item + ?Sized>(&mut self, item: &T) {
        *self = self.join(Digest { count: 1, sum: item.hash() });
    }

    fn join(self, other: Digest) -> Digest {
        Digest { count: self.count + other.count, sum: self.sum.wrapping_add(other.sum) }
    }
}

/// What the check needs to know of some consecutive items of the result.
#[derive(Serialize, Deserialize)]
struct Stretch<T> {
    first: T,
    last: T,
    in_order: bool,
    digest: Digest,
}

impl<T: Ord> Stretch<T> {
    fn join(left: Option<Self>, right: Option<Self>) -> Option<Self> {
        left.into_iter().chain(right).reduce(|left, right| Stretch {
            in_order: left.in_order && right.in_order && left.last <= right.first,
            digest: left.digest.join(right.digest),
            first: left.first,
            last: right.last,
        })
    }
}

/// Follows the result batch by batch.
pub struct Check<T: Item + ?Sized> {
    input: Digest,
    result: Option<Stretch<T::Owned>>,
}

impl<T: Item + ?Sized> Check<T> {
    /// `input` is the digest of what this location has put in. Collective.
    pub fn new(group: &Group, input: Digest) -> Result<Self> {
        Ok(Check { input: group.all_reduce(input, Digest::join)?, result: None })
    }

    /// How many items went in.
    pub fn total(&self) -> u64 {
        self.input.count
    }

    /// Collective: an error unless the locations' `items` go on in order. Returns how many they are.
    pub fn batch<'a>(&mut self, group: &Group, items: impl Iterator<Item = &'a T>) -> Result<u64>
    where
        T: 'a,
    {
        let mut items = items.peekable();
        let own = items.peek().copied().map(|first| {
            let (mut last, mut in_order, mut digest) = (first, true, Digest::default());
            for item in items {
                in_order &= std::mem::replace(&mut last, item) <= item;
                digest.add(item);
            }
            Stretch { first: first.to_owned(), last: last.to_owned(), in_order, digest }
        });
        let batch = group.all_reduce(own, Stretch::join)?;
        let count = batch.as_ref().map_or(0, |batch| batch.digest.count);
        self.result = Stretch::join(self.result.take(), batch);
        match &self.result {
            Some(result) if !result.in_order => Err(failed("the result is not in order")),
            _ => Ok(count),
        }
    }

    /// An error unless the batches have held the items that went in.
    pub fn finish(self) -> Result<()> {
        match self.result.map(|result| result.digest).unwrap_or_default() == self.input {
            true => Ok(()),
            false => Err(failed("the result has other items than the input")),
        }
    }
}

fn failed(why: &str) -> Error {
    Error::other(format!("the check failed: {why}")).on_every_member()
}
