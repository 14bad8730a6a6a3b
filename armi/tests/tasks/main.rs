//! `armi::task`: its API, its scheduling, its log, and what it survives.

mod basics;
mod data;
mod deaths;
mod failures;
mod log;
mod log_format;
mod losses;
mod observing;
mod programs;
#[cfg(feature = "mpi")]
mod real_kills;
mod scheduling;
mod stacks;
mod subgroups;

testkit::suite!();
