//! `armi::task`: its API, its scheduling, its log, and what it survives.

mod basics;
mod data;
mod deaths;
mod failures;
mod log;
mod losses;
mod observing;
mod programs;
mod scheduling;

testkit::suite!();
