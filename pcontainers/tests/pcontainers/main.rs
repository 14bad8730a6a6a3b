//! The containers and files, on threads, in the simulator and under `mpirun`.

mod array;
mod bag;
mod call_kinds;
mod captures;
mod checkpoint_folder;
mod contents;
mod disk_only;
mod distribution;
mod graph;
mod io;
mod lifetimes;
mod map;
mod matrix;
mod objects;
mod objects_random;
mod parameters;
mod saved;
mod set;
mod snapshot;
mod support;
mod union_find;
mod vector;

testkit::suite!();
