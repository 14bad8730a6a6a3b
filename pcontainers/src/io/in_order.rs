//! A vector's elements in the order in which they are written.

use std::ops::Deref;

use armi::{Result, Wire};

use super::input::share;
use crate::{LocalSlice, PVector};

/// One location's stretch of a vector.
pub(super) enum Stretch<'a, T: Wire> {
    Local(LocalSlice<'a, T>),
    Fetched(Vec<T>),
}

/// Collective: fences the vector, and gives stretches that make it up when joined in rank order.
#[track_caller]
pub(super) fn in_order<T: Wire + Clone>(vector: &PVector<T>) -> Result<Stretch<'_, T>> {
    vector.fence()?;
    if vector.distribution().is_contiguous() {
        return Ok(Stretch::Local(vector.local()));
    }
    let own = share(vector.group(), 0..vector.len() as u64);
    Ok(Stretch::Fetched(vector.get_range(own.start as usize..own.end as usize)?))
}

impl<T: Wire> Deref for Stretch<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Stretch::Local(items) => items,
            Stretch::Fetched(items) => items,
        }
    }
}
