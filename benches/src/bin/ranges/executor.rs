//! What `p_for_all` costs for each subrange, and how good its own grain is.

use std::time::Instant;

use armi::{Group, Plain, Result};
use armi_benches::{Bench, Side, Trial, Work, mix};
use palgorithms::prange::{PRange, PRangeBuilder, Subrange, Turn};

const RUNS: usize = 5;

/// Reports the median time that the busier location spends on each of its subranges, in
/// microseconds.
fn empty_subranges(
    bench: &Bench<'_>,
    describe: impl Fn(PRangeBuilder<'static, 2>) -> PRangeBuilder<'static, 2> + Sync,
) -> Result<()> {
    let shape = [1000, bench.scaled(1000)];
    bench.measure("1 µs a subrange", 1.0, |world| {
        let range = describe(PRange::builder(world, shape).grain([1, 1])).build()?;
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let mut run = 0;
            world.barrier()?;
            let start = Instant::now();
            range.for_each(|_: &mut Turn<2>| {
                run += 1;
                Ok(())
            })?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(run));
        }
        times.sort_by(f64::total_cmp);
        world.all_reduce(times[RUNS / 2], f64::max)
    })
}

fn above_and_left(
    cell: &Subrange<2>,
) -> impl Iterator<Item = palgorithms::prange::Region<2>> + use<> {
    [cell.before(0), cell.before(1)].into_iter().flatten()
}

pub fn independent(bench: &Bench<'_>) -> Result<()> {
    empty_subranges(bench, |range| range)
}

pub fn wavefront(bench: &Bench<'_>) -> Result<()> {
    empty_subranges(bench, |range| range.depends_on(above_and_left))
}

/// A chessboard: every edge leads to the other location.
pub fn all_remote(bench: &Bench<'_>) -> Result<()> {
    empty_subranges(bench, |range| {
        range.depends_on(above_and_left).owner(|cell| cell.start().iter().sum::<usize>() % 2)
    })
}

/// Compares the automatic grain with the fastest of `grains`.
pub fn against_fixed_grains<const N: usize>(
    bench: &Bench<'_>,
    work: Work,
    grains: impl IntoIterator<Item = [usize; N]>,
    run: impl Fn(&Group, Option<[usize; N]>) -> Result<Trial> + Sync,
) -> Result<()> {
    let run = &run;
    let fixed = |grain| {
        Side::armi_with(
            format!("grain {grain:?}"),
            |runtime| runtime,
            move |world| run(world, Some(grain)),
        )
    };
    let best = bench.fastest(grains.into_iter().map(fixed))?;
    bench.compare(work, Side::armi(|world| run(world, None)), [best.at_most(1.25)])
}

fn with_grain<const N: usize>(
    range: PRangeBuilder<'_, N>,
    grain: Option<[usize; N]>,
) -> Result<PRange<N>> {
    match grain {
        Some(grain) => range.grain(grain).build(),
        None => range.build(),
    }
}

/// About a nanosecond for each index, and no dependences.
pub fn grain_of_a_loop(bench: &Bench<'_>) -> Result<()> {
    let len = bench.scaled(100_000_000);
    let grains = [len, 1 << 20, 1 << 16, 1 << 12, 1 << 8].map(|grain| [grain]);
    against_fixed_grains(bench, Work::each(len, "index"), grains, |world, grain| {
        let (range, mut sum) = (with_grain(PRange::builder(world, [len]), grain)?, 0_u64);
        world.barrier()?;
        let start = Instant::now();
        range.for_each(|turn: &mut Turn| {
            sum = turn
                .subrange()
                .along(0)
                .map(|index| mix(index as u64))
                .fold(sum, u64::wrapping_add);
            Ok(())
        })?;
        Ok(Trial::new(start.elapsed(), sum))
    })
}

/// A wavefront with very little work in each cell.
pub fn grain_of_edit_distance(bench: &Bench<'_>) -> Result<()> {
    let shape = [8192, bench.scaled(8192)];
    let [first, second] = shape
        .map(|len| (0..len).map(|at| mix((at * len) as u64 + 1) as u8 % 4).collect::<Vec<_>>());
    let second: Vec<u8> = second.into_iter().rev().collect();
    let grains = [
        [4096, 2048],
        [4096, 256],
        [1024, 1024],
        [512, 512],
        [256, 256],
        [4096, 32],
        [128, 128],
        [64, 64],
        [32, 32],
    ];
    against_fixed_grains(bench, Work::each(shape[0] * shape[1], "cell"), grains, |world, grain| {
        let (range, mut distance) =
            (with_grain(PRange::builder(world, shape).depends_on(above_and_left), grain)?, 0);
        world.barrier()?;
        let start = Instant::now();
        range.for_each(|turn: &mut Turn<2, Plain<u32>>| {
            let tile = turn.subrange();
            let [rows, columns] = tile.ranges();
            // The row above starts with the corner.
            let mut row = match tile.before(0) {
                Some(above) => turn.input(above)?.0,
                None => (columns.start as u32..=columns.end as u32).collect(),
            };
            let mut column = match tile.before(1) {
                Some(left) => turn.input(left)?.0,
                None => (rows.start as u32 + 1..=rows.end as u32).collect(),
            };
            edit_tile(&first[rows], &second[columns], &mut row, &mut column);
            match (tile.after(0), tile.after(1)) {
                (None, None) => distance = row[row.len() - 1],
                (below, right) => {
                    below.map(|below| turn.send(below, Plain(row))).transpose()?;
                    right.map(|right| turn.send(right, Plain(column))).transpose()?;
                }
            }
            Ok(())
        })?;
        Ok(Trial::new(start.elapsed(), u64::from(distance)))
    })
}

/// Turns the row above a tile and the column to its left into its own last row and column.
fn edit_tile(first: &[u8], second: &[u8], row: &mut [u32], column: &mut [u32]) {
    for (a, left) in first.iter().zip(column) {
        let mut diagonal = std::mem::replace(&mut row[0], *left);
        for (b, above) in second.iter().zip(&mut row[1..]) {
            *left = (diagonal + u32::from(a != b)).min(*above + 1).min(*left + 1);
            diagonal = std::mem::replace(above, *left);
        }
    }
}
