//! A location's report of how busy it is.

use serde::{Deserialize, Serialize};

/// What a location last reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Load {
    /// Its rank in the pool.
    pub rank: usize,
    /// The share of the recent time in which it worked, from 0 to 1.
    pub busy: f64,
    /// Tasks that are queued or suspended there.
    pub waiting: usize,
    /// 1 if it is running a task or the driver, and otherwise 0.
    pub running: usize,
    /// Tasks that have ended there.
    pub done: u64,
    /// Whether it has been lost.
    pub is_lost: bool,
}
