//! A stream of large slices from the first rank into an array on the last, beside send and receive.

use std::time::Instant;

use armi::Result;
use armi_benches::increments::checksum;
use armi_benches::{Bench, Side, Trial, Work, mix};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

const WORDS: usize = (1 << 20) / size_of::<u64>();

/// The slices go round the places of an array of this many, as the planes of a halo would.
const PLACES: usize = 8;

struct Receiver {
    array: Vec<u64>,
    /// Depends on every slice, also on those that a later one overwrites.
    digest: u64,
}

impl Receiver {
    fn new() -> Self {
        Self { array: vec![1; PLACES * WORDS], digest: 0 }
    }

    fn take(&mut self, number: usize, fill: impl FnOnce(&mut [u64])) {
        let place = &mut self.array[number % PLACES * WORDS..][..WORDS];
        fill(place);
        self.digest = mix(self.digest ^ place[number % WORDS]);
    }

    fn answer(&self) -> u64 {
        self.digest ^ checksum(0, &self.array)
    }
}

pub fn one_mib(bench: &Bench<'_>) -> Result<()> {
    let (slices, last) = (bench.scaled(500), bench.ranks() - 1);
    let source: Vec<u64> = (0..(PLACES * WORDS) as u64).map(mix).collect();
    let slice = |number: usize| &source[number % PLACES * WORDS..][..WORDS];
    let ours = Side::armi(|world| {
        let receiver = world.register(Receiver::new());
        let store = |receiver: &mut Receiver, number, words: &[u64]| {
            receiver.take(number, |place| place.copy_from_slice(words));
        };
        world.barrier()?;
        let start = Instant::now();
        if world.rank() == 0 {
            (0..slices).for_each(|number| receiver.slice_rmi(last, store, number, slice(number)));
        }
        world.fence()?;
        Ok(Trial::new(start.elapsed(), receiver.local().answer()))
    });
    let baseline = Side::mpi("send and receive", |world| {
        let other = world.process_at_rank(last as i32 - world.rank());
        let mut receiver = Receiver::new();
        world.barrier();
        let start = Instant::now();
        for number in 0..slices {
            if world.rank() == 0 {
                other.send(slice(number));
            } else if world.rank() == last as i32 {
                receiver.take(number, |place| _ = other.receive_into(place));
            }
        }
        Trial::new(start.elapsed(), receiver.answer())
    });
    bench.compare(Work::each(slices, "MiB"), ours, [baseline.at_most(1.2)])
}
