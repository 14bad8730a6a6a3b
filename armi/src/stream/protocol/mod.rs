//! The protocol, as state machines that neither send nor wait. `README.md` says why it is right.

mod downward;
mod ends;
mod layout;
mod message;
mod recovery;
mod seats;
mod station;
mod upward;

pub(super) use ends::{Delivery, Role};
pub(super) use layout::Layout;
pub use message::Synchrony;
pub(super) use message::{Item, Message, Roster, Terms};
pub(super) use seats::Seats;
pub use station::NetworkStats;
pub(super) use station::{Context, Station};
