//! armi's sort, with a check of its result.

use std::time::Instant;

use armi::{Error, Group, Result};
use pcontainers::PVector;

use super::{Trial, mix};

/// One of armi's sorts.
pub type Sort = fn(&mut PVector<u64>) -> Result<()>;

/// The key at `index` of a vector of random keys.
pub fn random(index: usize) -> u64 {
    mix(index as u64)
}

/// Of keys that start at position `first` of the whole. Changes if any is misplaced.
pub fn digest(first: usize, keys: &[u64]) -> u64 {
    keys.iter().zip(first as u64..).map(|(key, at)| mix(key ^ mix(at))).fold(0, u64::wrapping_add)
}

/// Sorts a vector with the keys `key(0)` to `key(len - 1)`.
pub fn on_armi(world: &Group, len: usize, key: fn(usize) -> u64, sort: Sort) -> Result<Trial> {
    let mut v = PVector::from_fn(world, len, key)?;
    let before = contents(&v)?;
    let start = Instant::now();
    sort(&mut v)?;
    let time = start.elapsed();
    check_sorted(&v, before)?;
    Ok(Trial::new(time, digest(v.local_indices().next().unwrap_or(0), &v.local())))
}

/// A digest of the keys that does not depend on their order.
fn contents(v: &PVector<u64>) -> Result<u64> {
    let here = v.local().iter().map(|&key| mix(!key)).fold(0, u64::wrapping_add);
    v.group().all_reduce(here, u64::wrapping_add)
}

fn check_sorted(v: &PVector<u64>, contents_before: u64) -> Result<()> {
    let keys = v.local();
    let ends = v.group().all_gather([keys.first().copied(), keys.last().copied()])?;
    let in_order = keys.is_sorted() && ends.iter().flatten().flatten().is_sorted();
    if contents(v)? == contents_before && in_order {
        Ok(())
    } else {
        Err(Error::other("the result is not the keys in order"))
    }
}
