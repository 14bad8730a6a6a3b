//! The standard algorithms, as methods of the containers.
//!
//! Each fences its arguments, and takes a guard on them before anything can poll. Calls from members
//! that finish sooner are therefore held until it is done. Where a member reads another's elements,
//! the algorithm ends with a collective, so that nobody can write to them too early.

mod adjacent;
mod array;
pub(crate) mod by_key;
mod containers;
mod custom;
mod elements;
mod entries;
mod fallible;
mod inspect;
mod keyed;
mod nth;
mod reduce;
mod scan;
mod select;
mod sequence;
mod transform;

pub use adjacent::Adjacent;
pub use custom::Container;
pub use elements::Elements;
pub(crate) use fallible::agreed;
pub use fallible::{Fallible, FallibleSequence};
pub use inspect::Inspect;
pub use keyed::Keyed;
pub(crate) use keyed::map_of;
pub use reduce::Reduce;
pub use scan::Scan;
pub use select::Select;
pub use sequence::Sequence;
pub use transform::Transform;
