//! Transposes a square of `f64` that is cut into rows, into memory that exists already.

use std::time::Instant;

use armi::Result;
use armi_benches::{Bench, RANKS, Side, Trial, Work};
use mpi::traits::{Communicator, CommunicatorCollectives};
use pcontainers::PArray;

const ROUNDS: usize = 4;

/// Each cell counts by its place.
fn digest<'a>(cells: impl Iterator<Item = &'a f64>) -> u64 {
    cells
        .zip(1..)
        .map(|(&cell, place)| u64::wrapping_mul(cell as u64, place))
        .fold(0, u64::wrapping_add)
}

pub fn compare(bench: &Bench<'_>) -> Result<()> {
    let side = bench.scaled(4096).next_multiple_of(64 * RANKS);
    let ours = Side::armi(|world| {
        let square = PArray::builder([side; 2])
            .grid([RANKS, 1])
            .build(world, |[i, j]| (i * side + j) as f64)?;
        let mut result = square.transposed([1, 0])?;
        world.barrier()?;
        let start = Instant::now();
        (0..ROUNDS).try_for_each(|_| result.transpose_from(&square, [1, 0]))?;
        Ok(Trial::new(start.elapsed(), digest(result.local().iter())))
    });
    let baseline = bench.fastest([
        by_hand::<8>(side),
        by_hand::<16>(side),
        by_hand::<32>(side),
        by_hand::<64>(side),
    ])?;
    bench.compare(Work::each(ROUNDS, "transpose"), ours, [baseline.at_most(1.0)])
}

/// Transposes each rank's share in blocks of `BLOCK` by `BLOCK` as it packs it.
fn by_hand<const BLOCK: usize>(side: usize) -> Side<'static> {
    Side::mpi(format!("Alltoall, blocks of {BLOCK}"), move |world| {
        let rows = side / RANKS;
        let square = Vec::from_iter(
            (0..rows * side).map(|at| (world.rank() as usize * rows * side + at) as f64),
        );
        let [mut outgoing, mut incoming, mut result] = [(); 3].map(|()| square.clone());
        world.barrier();
        let start = Instant::now();
        for _ in 0..ROUNDS {
            for first_row in (0..rows).step_by(BLOCK) {
                let band: [&[f64]; BLOCK] =
                    std::array::from_fn(|row| &square[(first_row + row) * side..][..side]);
                for (column, line) in outgoing.chunks_exact_mut(rows).enumerate() {
                    line[first_row..][..BLOCK]
                        .iter_mut()
                        .zip(band)
                        .for_each(|(cell, row)| *cell = row[column]);
                }
            }
            world.all_to_all_into(&outgoing[..], &mut incoming[..]);
            for (number, part) in incoming.chunks(rows).enumerate() {
                result[number % rows * side + number / rows * rows..][..rows].copy_from_slice(part);
            }
        }
        Trial::new(start.elapsed(), digest(result.iter()))
    })
}
