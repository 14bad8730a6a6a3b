//! Direction-optimising BFS from several sources.

use std::time::{Duration, Instant};

use armi::Result;
use armi_benches::{Bench, RANKS, Side, Trial, Work, mix};
use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use palgorithms::graph::{UNREACHED, bfs};

use crate::Input;
use crate::csr::Csr;

const SOURCES: usize = 32;

fn digest(levels: impl Iterator<Item = (u64, u32)>) -> u64 {
    levels.map(|(id, level)| mix(id << 32 | u64::from(level))).fold(0, u64::wrapping_add)
}

pub fn compare(bench: &Bench<'_>) -> Result<()> {
    let input = Input::new(bench)?;
    let sources = input.sources(SOURCES);

    let ours = Side::armi(|world| {
        let (graph, mut time, mut answer) = (input.to_graph(world)?, Duration::ZERO, 0_u64);
        for &source in &sources {
            world.fence()?;
            let start = Instant::now();
            let levels = bfs(&graph, source as u64)?;
            time += start.elapsed();
            answer =
                answer.wrapping_add(digest(levels.local().iter().map(|(id, &level)| (id, level))));
        }
        Ok(Trial::new(time, answer))
    });
    let by_hand = |graph: &Csr, world: Option<&SimpleCommunicator>| {
        let (mut time, mut answer) = (Duration::ZERO, 0_u64);
        for &source in &sources {
            world.inspect(|world| world.barrier());
            let start = Instant::now();
            let levels = Search::new(graph, world).run(graph.numbers[source]);
            time += start.elapsed();
            answer = answer.wrapping_add(digest(graph.ids.iter().map(|&id| id.into()).zip(levels)));
        }
        Trial::new(time, answer)
    };
    let (mut part, mut whole) = (None, None);
    let mpi = Side::mpi("Alltoallv and Allgather", |world| {
        by_hand(
            part.get_or_insert_with(|| Csr::new(&input, world.rank() as usize, RANKS)),
            Some(world),
        )
    });
    let serial = Side::alone("serial CSR", || {
        Ok(by_hand(whole.get_or_insert_with(|| Csr::new(&input, 0, 1)), None))
    });
    bench.compare(Work::each(SOURCES, "search"), ours, [mpi.at_most(1.1), serial])
}

/// The search on dense numbers: serial without a communicator.
struct Search<'a> {
    graph: &'a Csr,
    world: Option<&'a SimpleCommunicator>,
    /// A bit for every vertex of the graph. Those of other ranks filter what is sent.
    reached: Vec<u64>,
    levels: Vec<u32>,
    next: Vec<u32>,
    next_arcs: usize,
    level: u32,
}

#[inline]
fn contains(bits: &[u64], number: u32) -> bool {
    bits[number as usize / 64] >> (number % 64) & 1 != 0
}

impl<'a> Search<'a> {
    fn new(graph: &'a Csr, world: Option<&'a SimpleCommunicator>) -> Self {
        let (reached, levels) = (vec![0; graph.vertices / 64], vec![UNREACHED; graph.owned]);
        Self {
            graph,
            world,
            reached,
            levels,
            next: Vec::with_capacity(graph.owned),
            next_arcs: 0,
            level: 0,
        }
    }

    fn run(mut self, source: u32) -> Vec<u32> {
        let (graph, mut frontier) = (self.graph, Vec::with_capacity(self.graph.owned));
        let (mut unexplored, mut last_size, mut is_pulling) = (graph.arcs, 0, false);
        self.reach(source);
        loop {
            let local = [self.next.len(), std::mem::take(&mut self.next_arcs)];
            let mut global = local;
            self.world.inspect(|world| {
                world.all_reduce_into(&local[..], &mut global[..], SystemOperation::sum())
            });
            let [size, arcs] = global;
            if size == 0 {
                return self.levels;
            }
            unexplored -= arcs;
            is_pulling = if is_pulling {
                size >= last_size || size > graph.vertices / 18
            } else {
                arcs > unexplored / 15
            };
            is_pulling &= arcs > graph.vertices / 64;
            last_size = size;

            std::mem::swap(&mut frontier, &mut self.next);
            self.next.clear();
            self.level += 1;
            if is_pulling { self.pull() } else { self.push(&frontier) }
        }
    }

    /// Sets the bit, and returns whether the vertex is owned here.
    #[inline]
    fn reach(&mut self, number: u32) -> bool {
        self.reached[number as usize / 64] |= 1 << (number % 64);
        let row = (number as usize).wrapping_sub(self.graph.first);
        if row < self.graph.owned {
            self.settle(row, self.graph.row(row).len());
        }
        row < self.graph.owned
    }

    #[inline]
    fn settle(&mut self, row: usize, degree: usize) {
        self.levels[row] = self.level;
        self.next.push(row as u32);
        self.next_arcs += degree;
    }

    fn push(&mut self, frontier: &[u32]) {
        let mut outgoing = Vec::new();
        for &row in frontier {
            for &target in self.graph.row(row as usize) {
                if !contains(&self.reached, target) && !self.reach(target) {
                    outgoing.push(target);
                }
            }
        }
        let Some(world) = self.world else { return };
        // With two ranks, all of it is for the other.
        let (mut counts, mut incoming_counts) = ([0; RANKS], [0; RANKS]);
        counts[1 - world.rank() as usize] = outgoing.len() as i32;
        world.all_to_all_into(&counts[..], &mut incoming_counts[..]);
        let mut incoming = vec![0_u32; incoming_counts.iter().sum::<i32>() as usize];
        world.all_to_all_varcount_into(
            &Partition::new(&outgoing[..], &counts[..], &[0; RANKS][..]),
            &mut PartitionMut::new(&mut incoming[..], &incoming_counts[..], &[0; RANKS][..]),
        );
        for target in incoming {
            if !contains(&self.reached, target) {
                self.reach(target);
            }
        }
    }

    fn pull(&mut self) {
        let graph = self.graph;
        let own_words = graph.first / 64..(graph.first + graph.owned) / 64;
        let mut own = self.reached[own_words.clone()].to_vec();
        self.world.inspect(|world| world.all_gather_into(&own[..], &mut self.reached[..]));
        for (index, word) in own[..graph.linked.div_ceil(64)].iter_mut().enumerate() {
            let mut absent = !*word;
            while absent != 0 {
                let bit = absent.trailing_zeros() as usize;
                absent &= absent - 1;
                let sources = graph.row(index * 64 + bit);
                if sources.iter().any(|&source| contains(&self.reached, source)) {
                    *word |= 1 << bit;
                    self.settle(index * 64 + bit, sources.len());
                }
            }
        }
        self.reached[own_words].copy_from_slice(&own);
    }
}
