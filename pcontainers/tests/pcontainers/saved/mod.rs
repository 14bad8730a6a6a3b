//! `save` and `load`.

mod faults;
mod round_trips;
