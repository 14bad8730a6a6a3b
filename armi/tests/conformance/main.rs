//! What armi promises, tested through its public API alone, on every transport and in every mode.

mod api;
mod processes;
mod promises;
mod random;
mod support;

testkit::suite!(every_mode);
