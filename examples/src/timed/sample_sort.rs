//! A sample sort in MPI: pick splitters, bucket, `MPI_Alltoallv`, and sort once.
//!
//! It does less than armi's, as it leaves the ranks with only roughly equal shares.

use std::time::Instant;

use armi::mpi::Count;
use armi::mpi::collective::SystemOperation;
use armi::mpi::datatype::{Partition, PartitionMut};
use armi::mpi::topology::SimpleCommunicator;
use armi::mpi::traits::{Communicator, CommunicatorCollectives};

use super::Trial;
use super::sort::{digest, random};

/// From each rank: enough to balance the shares to about one percent.
const SAMPLES: usize = 4096;
/// Every rank sorts all the samples, so each gives fewer in a large job, and fewer of few keys.
const SAMPLES_IN_ALL: usize = 1 << 16;
const KEYS_PER_SAMPLE: usize = 64;
const LEAST_SAMPLES: usize = 32;

/// Sorts `len` [`random`] keys, which are spread over the ranks.
pub fn timed(world: &SimpleCommunicator, len: usize) -> Trial {
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    let (first, end) = (rank * len / ranks, (rank + 1) * len / ranks);
    // Room to receive into, in case this rank's share grows.
    let mut keys = Vec::with_capacity((end - first) * 5 / 4);
    keys.extend((first..end).map(random));
    // The send buffer has its pages before the clock starts, as in a program that sorts often.
    let mut outgoing = vec![1; keys.len()];
    let samples = (SAMPLES_IN_ALL.min(len / KEYS_PER_SAMPLE) / ranks).clamp(LEAST_SAMPLES, SAMPLES);
    world.barrier();
    let start = Instant::now();
    sample_sort(world, &mut keys, &mut outgoing, samples);
    let time = start.elapsed();
    let mut through = 0usize;
    world.scan_into(&keys.len(), &mut through, SystemOperation::sum());
    Trial::new(time, digest(through - keys.len(), &keys))
}

/// Takes `each` samples from each rank.
fn sample_sort(world: &SimpleCommunicator, keys: &mut Vec<u64>, outgoing: &mut [u64], each: usize) {
    let ranks = world.size() as usize;
    let own: Vec<u64> =
        (0..each).map(|n| keys.get(n * keys.len() / each).copied().unwrap_or(0)).collect();
    let mut samples = vec![0; ranks * each];
    world.all_gather_into(&own[..], &mut samples[..]);
    samples.sort_unstable();
    let splitters: Vec<u64> = (1..ranks).map(|rank| samples[rank * each]).collect();
    let owner = |key: u64| splitters.partition_point(|&splitter| splitter <= key);

    let mut counts = vec![0; ranks];
    keys.iter().for_each(|&key| counts[owner(key)] += 1);
    let starts = starts_of(&counts);
    let mut next = starts.clone();
    for &key in &*keys {
        let next = &mut next[owner(key)];
        outgoing[*next as usize] = key;
        *next += 1;
    }

    let mut incoming_counts = vec![0; ranks];
    world.all_to_all_into(&counts[..], &mut incoming_counts[..]);
    keys.resize(incoming_counts.iter().sum::<Count>() as usize, 0);
    world.all_to_all_varcount_into(
        &Partition::new(&*outgoing, &counts[..], &starts[..]),
        &mut PartitionMut::new(&mut keys[..], &incoming_counts[..], starts_of(&incoming_counts)),
    );
    keys.sort_unstable();
}

fn starts_of(counts: &[Count]) -> Vec<Count> {
    counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect()
}
