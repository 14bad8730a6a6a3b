//! Checks that a sort's result is in order, and holds the items that went in.

use armi::{Error, Group, Result, Wire};
use pcontainers::io::Decimal;
use xxhash_rust::xxh3::xxh3_64;

/// Something that is sorted, and can be copied to another location.
pub trait Item: Ord + ToOwned<Owned: Wire + Ord> {
    fn hash(&self) -> u64;
}

impl Item for [u8] {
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

/// The number of items on all locations and the sum of their hashes, which no order changes.
#[derive(Clone, Copy, PartialEq)]
pub struct Digest(usize, u64);

impl Digest {
    /// Collective.
    pub fn of<'a, T: Item + ?Sized + 'a>(
        group: &Group,
        items: impl Iterator<Item = &'a T>,
    ) -> Result<Self> {
        let add = |a: (usize, u64), b: (usize, u64)| (a.0 + b.0, a.1.wrapping_add(b.1));
        let (count, sum) =
            group.all_reduce(items.map(|item| (1, item.hash())).fold((0, 0), add), add)?;
        Ok(Digest(count, sum))
    }

    pub fn count(self) -> usize {
        self.0
    }

    /// Collective: an error unless the locations' `items` are these, in order.
    pub fn expect_sorted<'a, T: Item + ?Sized + 'a>(
        self,
        group: &Group,
        items: impl Iterator<Item = &'a T>,
    ) -> Result<()> {
        let mut items = items.peekable();
        let first = items.peek().map(|&item| item.to_owned());
        let (mut last, mut in_order) = (None, true);
        let after =
            Digest::of(group, items.inspect(|&item| in_order &= last.replace(item) <= Some(item)))?;
        let before = group.exclusive_scan(last.map(T::to_owned), |a, b| b.or(a))?.flatten();
        in_order &= first.is_none() || before <= first;

        if !group.all_reduce(in_order, |a, b| a && b)? {
            return Err(Error::other("the check failed: the result is not in order"));
        }
        if after != self {
            return Err(Error::other(
                "the check failed: the result has other items than the input",
            ));
        }
        Ok(())
    }
}
