//! A server on two ranks, as a Python client on the same two cores sees it.

#![forbid(unsafe_code)]

use std::process::ExitCode;
use std::time::Instant;

use armi::Result;
use armi_benches::systems::{self, System};
use armi_benches::{Bench, Kernel, Mode, PythonPeer, Side, Work};
use palgorithms::linalg;

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../serve/python");

const KERNELS: &[Kernel] = &[
    Kernel::new("empty-call", empty_call).only_in(&[Mode::Mpi]),
    Kernel::new("put-and-get", put_and_get).only_in(&[Mode::Mpi]),
    Kernel::new("solve", solve).only_in(&[Mode::Mpi]),
    Kernel::new("idle", idle).only_in(&[Mode::Mpi]),
];

fn main() -> ExitCode {
    armi_benches::run_family("serve", KERNELS)
}

/// `size` counts the calls, the elements, or the rows of the matrix.
fn client(size: usize) -> Result<PythonPeer> {
    let server = std::env::current_exe()?.with_file_name("armi-serve");
    let arguments = [server.into_os_string(), size.to_string().into()];
    Ok(PythonPeer::new(&[CLIENT, "dask[distributed]"], include_str!("client.py"), arguments))
}

fn empty_call(bench: &Bench<'_>) -> Result<()> {
    let calls = bench.scaled(200);
    let python = client(calls)?;
    let dask = python.side("Dask", "dask_calls").at_most(0.25);
    bench.compare(Work::each(calls, "call"), python.side("armi", "calls"), [dask])
}

fn put_and_get(bench: &Bench<'_>) -> Result<()> {
    let python = client(bench.scaled(1 << 27))?;
    let bare = python.side("TCP", "bare_copy").at_most(2.0);
    bench.compare(Work::WHOLE, python.side("armi", "put_and_get"), [bare])
}

fn solve(bench: &Bench<'_>) -> Result<()> {
    let order = bench.scaled(4000);
    let python = client(order)?;
    let inside = Side::armi_with(
        "inside the job",
        |runtime| runtime,
        |world| {
            let System { a, b } = System::new(world, order)?;
            world.barrier()?;
            let start = Instant::now();
            let x = linalg::solve(&a, &b)?;
            Ok(systems::trial(start.elapsed(), &x))
        },
    );
    bench.compare(Work::WHOLE, python.side("from Python", "solve"), [inside.at_most(1.25)])
}

fn idle(bench: &Bench<'_>) -> Result<()> {
    let python = client(0)?;
    let percent = bench.alone(|| Ok(python.ask("idle")?.parse::<f64>()?))?;
    bench.measure("1% of a core, for the busier rank", 2.0, |_| Ok(percent.unwrap_or_default()))
}
