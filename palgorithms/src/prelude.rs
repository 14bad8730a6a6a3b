//! The traits that make the algorithms methods of the containers.

// These have no names here, so that they cannot clash with what a program imports from elsewhere.
pub use crate::table::{Table as _, Tabular as _};
pub use crate::{Adjacent as _, Fallible as _, FallibleSequence as _};
pub use crate::{Inspect, Keyed, Reduce, Scan, Select, Sequence, Transform};
