//! Termination detection: count messages sent and received, in waves, until two waves agree.

mod counts;
mod fence;
#[cfg(test)]
mod tests;

pub(crate) use counts::{Counts, Reach};
pub(crate) use fence::Fence;
