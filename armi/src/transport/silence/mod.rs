//! Who listens for whose heartbeat. `README.md` beside this file explains the protocol.

#[cfg(any(feature = "mpi", test))]
mod detector;
mod ring;
#[cfg(test)]
mod tests;

#[cfg(any(feature = "mpi", test))]
pub(super) use detector::{Action, Contact, Detector, Heard};
pub(super) use ring::Ring;

/// Ticks in one heartbeat time.
pub(super) const TICKS: u32 = 5;
