//! Distributed containers for armi, and parallel file input and output.
//!
//! | Container | Holds |
//! |---|---|
//! | [`PVector`] | elements by index, placed by a [`Distribution`] |
//! | [`PMap`], [`PSet`] | entries or keys, placed by their hash or by a partitioner |
//! | [`PBag`] | unordered items, where they were added |
//! | [`PUnionFind`] | disjoint sets |
//! | [`PGraph`] | vertices and edges with data, placed by their hash |
//! | [`PArray`] | cells of any number of axes, in tiles with halos |
//! | [`PObjects`] | objects by key, which move to balance the load |
//! | [`PMatrix`] | a dense or sparse matrix, in blocks on a grid of locations |
//!
//! Constructors are collective and never fence. Operations on elements are one-sided, and coarsened
//! like any call. A write is visible to the writer's later reads at once, and to everyone after a
//! fence. Each container has a `handle()` for use inside methods, and can be saved on one number of
//! locations and loaded on another.
//!
//! A method marked *local* neither communicates nor waits.

#![forbid(unsafe_code)]

pub mod array;
mod bag;
mod census;
pub mod contents;
mod distribution;
pub mod graph;
mod hash;
pub mod io;
mod lookup;
mod map;
pub mod matrix;
pub mod objects;
mod parcel;
mod quantiles;
pub mod saved;
mod set;
pub mod snapshot;
mod union_find;
mod vector;

pub use array::{ArrayHandle, PArray};
pub use bag::{BagHandle, PBag};
pub use census::greatest;
pub use distribution::{Distribution, Place};
pub use graph::{GraphBuilder, GraphHandle, PGraph};
pub use hash::{FixedHasher, FixedState, hash_owner};
pub use map::{KeyRef, LocalMapMut, MapHandle, PMap};
pub use matrix::{DupMatrix, DupVector, MatrixHandle, PMatrix};
pub use objects::{ObjectsHandle, PObjects};
pub use set::{LocalSet, PSet, SetHandle};
pub use union_find::{PUnionFind, UnionFindHandle};
pub use vector::{LocalSlice, LocalSliceMut, PVector, VectorHandle};
