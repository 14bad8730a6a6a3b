//! Batching by hand, as the MPI baselines do it.

use armi::mpi::Count;
use armi::mpi::datatype::{Partition, PartitionMut};
use armi::mpi::topology::SimpleCommunicator;
use armi::mpi::traits::{Communicator, CommunicatorCollectives, Equivalence};

/// The batch sizes that a baseline tries, so that it runs at its best. The safest is first.
pub const BATCH_SIZES: [usize; 4] = [1 << 20, 1 << 17, 1 << 15, 1 << 13];

/// The lengths of the batches that make up `count` items.
pub fn batches(count: usize, batch: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(batch).map(move |done| batch.min(count - done))
}

/// Items sorted by owner, straight into the send buffer. Everything is allocated once.
pub struct Buckets<T = u32> {
    /// The length of each rank's stretch, in both buffers.
    stretch: usize,
    starts: Vec<Count>,
    ends: Vec<usize>,
    outgoing: Vec<T>,
    outgoing_counts: Vec<Count>,
    incoming: Vec<T>,
    incoming_counts: Vec<Count>,
}

impl<T: Equivalence + Copy + From<u8>> Buckets<T> {
    /// Buckets for up to `batch` items between exchanges. On more than two ranks, their owners
    /// must be random: a bucket then holds twice its share, so that memory does not grow with the ranks.
    pub fn new(world: &SimpleCommunicator, batch: usize) -> Self {
        Self::for_records(world, batch, 1)
    }

    /// The same for up to `batch` records of at most `length` items each.
    pub fn for_records(world: &SimpleCommunicator, batch: usize, length: usize) -> Self {
        let ranks = world.size() as usize;
        let stretch = length * batch.min(2 * batch / ranks + 64);
        Self {
            stretch,
            starts: (0..ranks).map(|rank| (rank * stretch) as Count).collect(),
            ends: (0..ranks).map(|rank| rank * stretch).collect(),
            outgoing: vec![T::from(1); ranks * stretch],
            outgoing_counts: vec![0; ranks],
            incoming: vec![T::from(1); ranks * stretch],
            incoming_counts: vec![0; ranks],
        }
    }

    /// The length of the buffers, and of those that [`Buckets::answer`] takes.
    pub fn slots(&self) -> usize {
        self.outgoing.len()
    }

    /// Returns where the item went, which is where [`Buckets::answer`] puts its answer.
    #[inline]
    pub fn push(&mut self, owner: usize, item: T) -> usize {
        let slot = self.ends[owner];
        self.ends[owner] = slot + 1;
        self.outgoing[slot] = item;
        slot
    }

    /// Room for the next `length` items for `owner`.
    #[inline]
    pub fn room(&mut self, owner: usize, length: usize) -> &mut [T] {
        let start = self.ends[owner];
        self.ends[owner] = start + length;
        &mut self.outgoing[start..start + length]
    }

    /// Sends what was pushed, and empties the buckets.
    pub fn exchange(&mut self, world: &SimpleCommunicator) {
        for (rank, &start) in self.starts.iter().enumerate() {
            assert!(self.ends[rank] <= start as usize + self.stretch, "a bucket has overflowed");
            self.outgoing_counts[rank] = self.ends[rank] as Count - start;
            self.ends[rank] = start as usize;
        }
        world.all_to_all_into(&self.outgoing_counts[..], &mut self.incoming_counts[..]);
        let starts = &self.starts[..];
        world.all_to_all_varcount_into(
            &Partition::new(&self.outgoing[..], &self.outgoing_counts[..], starts),
            &mut PartitionMut::new(&mut self.incoming[..], &self.incoming_counts[..], starts),
        );
    }

    /// What came from each rank, after its position in the buffer.
    pub fn received(&self) -> impl Iterator<Item = (usize, &[T])> {
        self.starts.iter().zip(&self.incoming_counts).map(|(&start, &count)| {
            (start as usize, &self.incoming[start as usize..][..count as usize])
        })
    }

    /// The last exchange in reverse, with a value in the place of each item.
    pub fn answer(&self, world: &SimpleCommunicator, values: &[u64], answers: &mut [u64]) {
        world.all_to_all_varcount_into(
            &Partition::new(values, &self.incoming_counts[..], &self.starts[..]),
            &mut PartitionMut::new(answers, &self.outgoing_counts[..], &self.starts[..]),
        );
    }
}
