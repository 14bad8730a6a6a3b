//! Each item of the API, beyond what the promises say of it.

mod borrowed;
mod calls;
mod collectives;
mod contain;
mod detached;
mod exchange;
mod first_error;
mod futures;
mod groups;
mod locals;
mod replies;
mod simulator;
mod time;
mod uninterrupted;
mod unordered;
mod values;
