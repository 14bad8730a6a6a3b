//! What the example programs share.

#![forbid(unsafe_code)]

pub mod laplace;
mod progress;
mod random;
pub mod transport;

pub use progress::Progress;
pub use random::random;
