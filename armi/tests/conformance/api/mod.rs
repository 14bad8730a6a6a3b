//! Each item of the API, beyond what the promises say of it.

mod borrowed;
mod calls;
mod collectives;
mod contain;
mod detached;
mod errors;
mod exchange;
mod first_error;
mod futures;
mod groups;
mod locals;
mod operations;
mod replies;
mod simulator;
mod stop;
mod time;
mod try_run;
mod uninterrupted;
mod unordered;
mod values;
