//! The algorithms against serial code, on every transport.

mod array;
mod graph;
mod hidden_items;
mod interrupted;
mod layouts;
mod linalg;
mod long_sums;
mod observing;
mod own_container;
mod prange;
mod resilient;
mod resilient_contract;
mod solve;
mod sort;
mod sort_at_scale;
mod sort_keys;
mod sort_lines;
mod sort_search;
mod spill;
mod standard;
mod standard_misuse;
mod standard_unordered;
mod table;

testkit::suite!();
