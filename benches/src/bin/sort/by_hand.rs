//! A sample sort in MPI: pick splitters, bucket, `MPI_Alltoallv`, and sort once.
//!
//! It does less than armi's, as it leaves the ranks with only roughly equal shares.

use std::time::Instant;

use armi_benches::Trial;
use mpi::Count;
use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

/// From each rank: enough to balance the shares to about one percent.
const SAMPLES: usize = 4096;

pub fn timed(world: &SimpleCommunicator, len: usize) -> Trial {
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    let (first, end) = (rank * len / ranks, (rank + 1) * len / ranks);
    // Room to receive into, in case this rank's share grows.
    let mut keys = Vec::with_capacity((end - first) * 5 / 4);
    keys.extend((first..end).map(crate::random));
    // The send buffer has its pages before the clock starts, as in a program that sorts often.
    let mut outgoing = vec![1; keys.len()];
    world.barrier();
    let start = Instant::now();
    sample_sort(world, &mut keys, &mut outgoing);
    let time = start.elapsed();
    let mut through = 0usize;
    world.scan_into(&keys.len(), &mut through, SystemOperation::sum());
    Trial::new(time, crate::digest(through - keys.len(), &keys))
}

fn sample_sort(world: &SimpleCommunicator, keys: &mut Vec<u64>, outgoing: &mut [u64]) {
    let ranks = world.size() as usize;
    let own: Vec<u64> =
        (0..SAMPLES).map(|n| keys.get(n * keys.len() / SAMPLES).copied().unwrap_or(0)).collect();
    let mut samples = vec![0; ranks * SAMPLES];
    world.all_gather_into(&own[..], &mut samples[..]);
    samples.sort_unstable();
    let splitters: Vec<u64> = (1..ranks).map(|rank| samples[rank * SAMPLES]).collect();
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
