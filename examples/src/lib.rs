//! What the example programs share.

#![forbid(unsafe_code)]

mod progress;
mod random;

pub use progress::Progress;
pub use random::random;
