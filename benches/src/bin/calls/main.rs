//! The cost of calls and fences, beside hand-written MPI.

#![forbid(unsafe_code)]

mod arguments;
mod destinations;
mod gather;
mod increments;
mod latency;
mod mixed;
mod slices;

use std::process::ExitCode;

use armi_benches::{Kernel, Mode};

const KERNELS: &[Kernel] = &[
    Kernel::new("increments-in-cache", increments::in_cache),
    Kernel::new("increments-256-mib", increments::in_memory),
    Kernel::new("argument-struct", arguments::record),
    Kernel::new("argument-str", arguments::text),
    Kernel::new("argument-slice", arguments::slice),
    Kernel::new("argument-vec", arguments::vector),
    Kernel::new("three-methods", mixed::three_methods),
    Kernel::new("interleaved", mixed::interleaved),
    Kernel::new("interleaved-unordered", mixed::interleaved_unordered),
    Kernel::new("gather", gather::vector),
    Kernel::new("futures", gather::futures),
    Kernel::new("await-chain", gather::chain),
    Kernel::new("destinations-128", destinations::many).only_in(&[Mode::Threads]),
    Kernel::new("destinations-routed", destinations::routed).only_in(&[Mode::Threads]),
    Kernel::new("round-trip", latency::round_trip).between_ranks(),
    Kernel::new("fence", latency::fence),
    Kernel::new("fence-crowded", latency::crowded_fence).only_in(&[Mode::Threads]),
    Kernel::new("slices", slices::one_mib).between_ranks(),
];

fn main() -> ExitCode {
    armi_benches::run_family_on_any_ranks("calls", KERNELS)
}
