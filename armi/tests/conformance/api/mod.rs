//! Each item of the API, beyond what the promises say of it.

mod calls;
mod collectives;
mod contain;
mod detached;
mod exchange;
mod first_error;
mod groups;
mod locals;
mod replies;
mod simulator;
mod time;
mod uninterrupted;
mod values;
