//! The example programs, run as a user runs them.

mod cluster_check;
mod determinant;
mod graph;
mod grids;
mod monitor;
mod ordinary_files;
mod particles;
mod pipes;
mod resilient;
mod sample_sort;
mod solve;
mod visits;
mod word_count;

testkit::suite!();
