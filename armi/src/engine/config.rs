//! The settings that reach the engine.

use super::outbox::BufferSize;

/// What every location of a run is told.
#[derive(Clone)]
pub(crate) struct Config {
    /// Tells this run's handles from another's. The same in all its processes.
    pub run: u64,
    pub size: usize,
    pub buffer: BufferSize,
    /// The budget for calls in flight, in bytes.
    pub budget: usize,
    /// Groups of this size or more send through relays.
    pub route_from: usize,
    pub resilient: bool,
    pub stats: bool,
    pub trace: bool,
    /// Start every counter just short of where it wraps. For tests.
    pub near_limits: bool,
}
