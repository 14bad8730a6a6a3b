//! The product of two dense matrices, beside faer's on the same two cores.

#![forbid(unsafe_code)]

use std::process::ExitCode;
use std::time::Instant;

use armi::Result;
use armi_benches::{Bench, Kernel, Mode, RANKS, Side, Trial, Work, mix};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use palgorithms::linalg;
use pcontainers::PMatrix;
use pcontainers::matrix::Storage;

const KERNELS: &[Kernel] = &[Kernel::new("product", product).only_in(&[Mode::Mpi, Mode::Threads])];

fn main() -> ExitCode {
    armi_benches::run_family("matrices", KERNELS)
}

fn cell(seed: usize, row: usize, column: usize) -> f64 {
    (mix((seed << 60 | row << 30 | column) as u64) % 1000) as f64 / 1000.0
}

/// Both sides make their result anew, and so pay for its pages.
fn product(bench: &Bench<'_>) -> Result<()> {
    let n = bench.scaled(3000);
    let ours = Side::armi(|world| {
        let a = PMatrix::from_fn(world, (n, n), |i, j| cell(1, i, j))?;
        let b = PMatrix::from_fn(world, (n, n), |i, j| cell(2, i, j))?;
        let start = Instant::now();
        let c = linalg::product(&a, &b)?;
        let time = start.elapsed();
        Ok(Trial::new(time, c.local().iter().flat_map(Storage::values).sum::<f64>()))
    });
    // A thread for each half of the columns: both read `a` where it lies, and nothing is copied.
    let baseline = Side::alone("faer", || {
        let [a, b] = [1, 2].map(|seed| Mat::<f64>::from_fn(n, n, |i, j| cell(seed, i, j)));
        let part = |thread: usize| {
            let (first, end) = (thread * n / RANKS, (thread + 1) * n / RANKS);
            let mut c = Mat::<f64>::zeros(n, end - first);
            matmul(
                &mut c,
                Accum::Replace,
                &a,
                b.as_ref().subcols(first, end - first),
                1.0,
                Par::Seq,
            );
            c
        };
        let start = Instant::now();
        let parts: [_; RANKS] = std::thread::scope(|scope| {
            let threads: [_; RANKS] =
                std::array::from_fn(|thread| scope.spawn(move || part(thread)));
            threads.map(|thread| thread.join().expect("a product does not panic"))
        });
        Ok(Trial::new(start.elapsed(), parts.iter().map(|part| part.as_ref().sum()).sum::<f64>()))
    });
    bench.compare(Work::WHOLE, ours, [baseline.at_most(1.25).at_most_in(Mode::Threads, 1.25)])
}
