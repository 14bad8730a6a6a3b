//! `save` and `load`.

mod attributes;
mod faults;
mod round_trips;
