//! Proves a deadlock: in two waves every location is stuck, and no message is in flight.

mod detector;
mod report;
#[cfg(test)]
mod tests;
mod traffic;

pub(crate) use detector::{Detector, Next, Outcome};
pub(crate) use report::{Explain, Explanations, report};
pub(crate) use traffic::Traffic;
