//! The mechanism behind every operation by key. `README.md` describes it.
//!
//! Keys and rows are packed bytes here, so that little of it is compiled again for each type.

pub(crate) mod arena;
mod combiner;
pub(crate) mod entry;
mod grouped;
pub(crate) mod join;
mod key_table;
mod sample;
mod shuffle;

pub(crate) use combiner::Combiner;
pub(crate) use grouped::{Grouped, SameKey, distinct_keys, map_keys, same_key};
pub(crate) use sample::Sample;
pub(crate) use shuffle::{Bucket, Shuffle};
