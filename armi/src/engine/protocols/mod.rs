//! The protocols between locations. Each is a state machine that takes events and returns what to
//! send, so its tests need no thread and no transport. Each folder has a note on why it is right.

pub(crate) mod containment;
pub(crate) mod credit;
pub(crate) mod deadlock;
pub(crate) mod recovery;
pub(crate) mod termination;
#[cfg(test)]
mod test_network;
