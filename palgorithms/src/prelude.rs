//! The traits that make the standard algorithms methods of the containers.

pub use crate::{Inspect, Keyed, Reduce, Scan, Select, Sequence, Transform};
