//! Neutron transport in a cube by discrete ordinates: the model behind the `sweep` example, which
//! is also timed.
//!
//! A *sweep* carries the flux of every direction through every cell. A cell needs what leaves its
//! three neighbours upstream, so the directions of one octant cross the cube as a wavefront from
//! one corner. What they deposit scatters, and is part of the source of the next sweep.

mod block;
mod parallel;
mod quadrature;

pub use block::Block;
pub use parallel::ParallelSweep;
pub use quadrature::{ANGLES, OCTANTS};
