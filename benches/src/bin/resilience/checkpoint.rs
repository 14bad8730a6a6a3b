//! A checkpoint of plain data on all ranks at once, beside one `memcpy` and one `MPI_Sendrecv`.

use std::time::{Duration, Instant};

use armi::Result;
use armi_benches::{Bench, RANKS, Side, Trial, Work};
use mpi::point_to_point::send_receive_into;
use mpi::traits::{Communicator, CommunicatorCollectives};
use pcontainers::PVector;
use pcontainers::snapshot::{Placement, Store};

const WORDS_A_RANK: usize = (256 << 20) / size_of::<u64>();

fn digest(words: &[u64]) -> u64 {
    words.iter().fold(0, |sum, &word| sum.wrapping_add(word))
}

/// Both sides fill new memory.
pub fn first(bench: &Bench<'_>) -> Result<()> {
    let words = bench.scaled(WORDS_A_RANK);
    bench.compare(Work::WHOLE, ours(words, 0), [by_hand(words, 0)])
}

/// A store writes over the checkpoint before the last, so the third is the first to reuse memory.
pub fn repeated(bench: &Bench<'_>) -> Result<()> {
    let words = bench.scaled(WORDS_A_RANK);
    bench.compare(Work::WHOLE, ours(words, 2), [by_hand(words, 1).at_most(1.25)])
}

/// Times a checkpoint after `earlier` others.
fn ours(words: usize, earlier: u64) -> Side<'static> {
    Side::armi(move |world| {
        let (mut store, data) = (Store::new(), PVector::from_fn(world, RANKS * words, |_| 0_u64)?);
        for _ in 0..earlier {
            store.checkpoint(world, |to| to.save("data", &data))?;
        }
        data.local_mut().indexed_mut().for_each(|(index, word)| *word = index as u64);
        world.barrier()?;
        let start = Instant::now();
        store.checkpoint(world, |to| to.save("data", &data))?;
        let time = start.elapsed();
        // Each rank alone has both parts: its own copy, and the one that it was sent.
        let alone = world.split(world.rank(), 0)?;
        let both = store.restore(&alone, Placement::KeepBlocks, |from| {
            let parts = from.within("data").plain::<u64>("elements")?;
            Ok(parts.iter().map(|(_, part)| digest(part)).fold(0, u64::wrapping_add))
        });
        Ok(Trial::new(time, both?.unwrap_or_default()))
    })
}

fn by_hand(words: usize, earlier: u64) -> Side<'static> {
    Side::mpi("memcpy and Sendrecv", move |world| {
        let (rank, other) = (world.rank() as usize, world.process_at_rank(1 - world.rank()));
        let data: Vec<u64> = (rank * words..(rank + 1) * words).map(|index| index as u64).collect();
        let (mut own, mut partners) = (vec![0_u64; words], vec![0_u64; words]);
        let mut time = Duration::ZERO;
        for _ in 0..=earlier {
            world.barrier();
            let start = Instant::now();
            own.copy_from_slice(&data);
            send_receive_into(&data[..], &other, &mut partners[..], &other);
            time = start.elapsed();
        }
        Trial::new(time, digest(&own).wrapping_add(digest(&partners)))
    })
}
