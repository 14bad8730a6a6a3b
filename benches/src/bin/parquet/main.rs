//! Parquet against pyarrow, and the example `visits` against pandas.

#[path = "../tables/data.rs"]
mod data;
mod read;
mod visits;

use std::process::ExitCode;

use armi_benches::{Kernel, Mode};
use compact_str::CompactString;

const ON_ONE_NODE: &[Mode] = &[Mode::Mpi, Mode::Threads];

const KERNELS: &[Kernel] = &[
    Kernel::new("rows-string", read::rows::<String>).only_in(ON_ONE_NODE),
    Kernel::new("rows-compact", read::rows::<CompactString>).only_in(&[Mode::Mpi]),
    Kernel::new("batches", read::batches).only_in(ON_ONE_NODE),
    Kernel::new("visits-time", visits::time).only_in(ON_ONE_NODE),
    Kernel::new("visits-memory", visits::memory).only_in(&[Mode::Threads]),
];

fn main() -> ExitCode {
    armi_benches::run_family("parquet", KERNELS)
}
