//! What all collectives share: their pattern of steps, their order among calls, and the checks that
//! members agree. `README.md` beside this file says why they are right.

mod butterfly;
pub(super) mod call_order;
mod choices;
pub(super) mod mismatch;
mod operation;
mod phase;
mod steps;

pub(crate) use butterfly::{Butterfly, Stage, Step};
pub(crate) use choices::Choices;
pub(crate) use operation::Operation;
pub(super) use phase::Phase;
pub(super) use steps::{CollectiveStep, Steps};
