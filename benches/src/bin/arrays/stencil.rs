//! Each cell becomes the mean of its neighbours along the axes. Both sides run the same code on a row.

use std::array::from_fn;
use std::mem::swap;
use std::ops::Range;
use std::time::Instant;

use armi::Result;
use armi_benches::{Bench, RANKS, Side, Trial, Work, mix};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use pcontainers::PArray;

/// `shifted(axis, step)` is the row before or after this one along an axis.
#[inline(always)]
fn relax<'a, const N: usize>(row: &mut [f64], shifted: impl Fn(usize, isize) -> &'a [f64]) {
    let mut around = [[&[][..]; 2]; N];
    for (axis, rows) in around.iter_mut().enumerate() {
        *rows = [&shifted(axis, -1)[..row.len()], &shifted(axis, 1)[..row.len()]];
    }
    for (at, cell) in row.iter_mut().enumerate() {
        let sum = (1..N).fold(around[0][0][at] + around[0][1][at], |sum, axis| {
            sum + (around[axis][0][at] + around[axis][1][at])
        });
        *cell = sum * (0.5 / N as f64);
    }
}

fn start<const N: usize>(index: [usize; N]) -> f64 {
    1.0 + (index.into_iter().fold(0, |hash, at| mix(hash + at as u64)) % 1000) as f64
}

fn digest<'a>(cells: impl Iterator<Item = &'a f64>) -> u64 {
    cells.map(|cell| cell.to_bits()).fold(0, u64::wrapping_add)
}

/// The array is cut in two along the axis `cut`, and is 0 beyond its edges.
pub fn compare<const N: usize>(bench: &Bench<'_>, shape: [usize; N], cut: usize) -> Result<()> {
    let iterations = bench.scaled((1 << 29) / shape.iter().product::<usize>());
    let ours = Side::armi(|world| {
        let grid = from_fn(|axis| if axis == cut { RANKS } else { 1 });
        let mut old = PArray::builder(shape).halo([1; N]).grid(grid).build(world, start)?;
        let mut new = old.duplicate()?;
        world.barrier()?;
        let begin = Instant::now();
        for _ in 0..iterations {
            new.apply_stencil(&old, |row, window| {
                relax::<N>(row, |axis, step| {
                    let mut shift = [0; N];
                    shift[axis] = step;
                    window.at(shift)
                });
            })?;
            swap(&mut old, &mut new);
        }
        Ok(Trial::new(begin.elapsed(), digest(old.local().iter())))
    });
    let baseline = Side::mpi("Isend and Irecv", |world| by_hand(world, shape, cut, iterations));
    bench.compare(Work::each(iterations, "iteration"), ours, [baseline.at_most(1.05)])
}

/// It lists all its rows beforehand, and computes the interior while the faces travel.
fn by_hand<const N: usize>(
    world: &SimpleCommunicator,
    shape: [usize; N],
    cut: usize,
    iterations: usize,
) -> Trial {
    let (rank, other) = (world.rank() as usize, world.process_at_rank(1 - world.rank()));
    let own: [usize; N] =
        from_fn(|axis| if axis == cut { shape[axis] / RANKS } else { shape[axis] });
    let strides: [usize; N] = from_fn(|axis| own[axis + 1..].iter().map(|side| side + 2).product());
    // The rows of the cells that have these places along the cut axis. The ghosts have the place 0 and the last.
    let rows = |places: Range<usize>| {
        let ranges: [_; N] =
            from_fn(|axis| if axis == cut { places.clone() } else { 1..own[axis] + 1 });
        let starts = (0..N - 1).fold(vec![0], |starts: Vec<usize>, axis| {
            starts
                .iter()
                .flat_map(|start| ranges[axis].clone().map(move |at| start + at * strides[axis]))
                .collect()
        });
        Vec::from_iter(
            starts.into_iter().map(|start| start + ranges[N - 1].start..start + ranges[N - 1].end),
        )
    };
    let last = own[cut];
    let [all, interior, edge, ghosts] = match rank {
        0 => [1..last + 1, 1..last, last..last + 1, last + 1..last + 2],
        _ => [1..last + 1, 2..last + 1, 1..2, 0..1],
    }
    .map(rows);

    let mut old = vec![0.0; strides[0] * (own[0] + 2)];
    for at in all.iter().cloned().flatten() {
        let first = |axis| if axis == cut { rank * last } else { 0 };
        old[at] =
            start::<N>(from_fn(|axis| first(axis) + at / strides[axis] % (own[axis] + 2) - 1));
    }
    let mut new = old.clone();
    let sweep = |rows: &[Range<usize>], old: &[f64], new: &mut [f64]| {
        for row in rows {
            let shifted = |axis: usize, step| {
                &old[row.start.wrapping_add_signed(step * strides[axis] as isize)..]
            };
            relax::<N>(&mut new[row.clone()], shifted);
        }
    };
    let width = edge[0].len();
    let (mut outgoing, mut incoming) =
        (vec![0.0; edge.len() * width], vec![0.0; edge.len() * width]);
    let copy = |to: &mut [f64], from: &[f64]| {
        if width == 1 { to[0] = from[0] } else { to.copy_from_slice(from) }
    };
    world.barrier();
    let begin = Instant::now();
    for _ in 0..iterations {
        outgoing
            .chunks_mut(width)
            .zip(&edge)
            .for_each(|(packed, row)| copy(packed, &old[row.clone()]));
        mpi::request::scope(|scope| {
            let received = other.immediate_receive_into(scope, &mut incoming[..]);
            let sent = other.immediate_send(scope, &outgoing[..]);
            sweep(&interior, &old, &mut new);
            received.wait();
            sent.wait();
        });
        incoming
            .chunks(width)
            .zip(&ghosts)
            .for_each(|(packed, row)| copy(&mut old[row.clone()], packed));
        sweep(&edge, &old, &mut new);
        swap(&mut old, &mut new);
    }
    Trial::new(begin.elapsed(), digest(all.into_iter().flat_map(|row| &old[row])))
}
