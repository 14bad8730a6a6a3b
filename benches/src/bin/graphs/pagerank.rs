//! PageRank by pulling along rows.

use std::time::Instant;

use armi::Result;
use armi_benches::{Bench, RANKS, Side, Trial, Work, mix};
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use palgorithms::graph::pagerank;

use crate::Input;
use crate::csr::Csr;

pub const ITERATIONS: usize = 20;
pub const DAMPING: f64 = 0.85;

/// Ranks add up to 1 whatever goes wrong, so each gets a weight of its own.
pub fn digest(ranks: impl Iterator<Item = (u64, f64)>) -> f64 {
    ranks.map(|(id, rank)| rank * (mix(id) % 1000) as f64).sum()
}

pub fn compare(bench: &Bench<'_>) -> Result<()> {
    let input = Input::new(bench)?;
    let ours = Side::armi(|world| {
        let graph = input.to_graph(world)?;
        world.fence()?;
        let start = Instant::now();
        let ranks = pagerank(&graph, ITERATIONS)?;
        let time = start.elapsed();
        let answer = digest(ranks.local().iter().map(|(id, &rank)| (id, rank)));
        Ok(Trial::new(time, answer))
    });
    let timed = |graph: &Csr, world: Option<&SimpleCommunicator>| {
        world.inspect(|world| world.barrier());
        let start = Instant::now();
        let ranks = by_hand(graph, world);
        Trial::new(start.elapsed(), digest(graph.ids.iter().map(|&id| id.into()).zip(ranks)))
    };
    let (mut part, mut whole) = (None, None);
    let mpi = Side::mpi("Allgatherv", |world| {
        timed(
            part.get_or_insert_with(|| Csr::new(&input, world.rank() as usize, RANKS)),
            Some(world),
        )
    });
    let serial = Side::alone("serial CSR", || {
        Ok(timed(whole.get_or_insert_with(|| Csr::new(&input, 0, 1)), None))
    });
    bench.compare(Work::each(ITERATIONS, "iteration"), ours, [mpi.at_most(1.1), serial])
}

/// Serial without a communicator.
fn by_hand(graph: &Csr, world: Option<&SimpleCommunicator>) -> Vec<f64> {
    let vertices = graph.vertices as f64;
    let mut ranks = vec![1.0 / vertices; graph.owned];
    // Vertices without an edge have nothing to share.
    let mut own: Vec<f64> =
        graph.rows().take(graph.most_linked).map(|row| 1.0 / vertices / row.len() as f64).collect();
    let mut shares = vec![0.0; if world.is_some() { graph.vertices } else { own.len() }];
    let mut dangling = (graph.owned - graph.linked) as f64 / vertices;
    for _ in 0..ITERATIONS {
        if let Some(world) = world {
            let (counts, starts) = ([own.len() as i32; RANKS], [0, graph.owned as i32]);
            world.all_gather_varcount_into(
                &own[..],
                &mut PartitionMut::new(&mut shares[..], &counts[..], &starts[..]),
            );
            world.all_reduce_into(&{ dangling }, &mut dangling, SystemOperation::sum());
        } else {
            std::mem::swap(&mut own, &mut shares);
        }
        let base = (1.0 - DAMPING + DAMPING * dangling) / vertices;
        let (linked, isolated) = ranks.split_at_mut(graph.linked);
        for ((rank, share), row) in linked.iter_mut().zip(&mut own).zip(graph.rows()) {
            *rank = base + DAMPING * sum(row, &shares);
            *share = *rank / row.len() as f64;
        }
        isolated.fill(base);
        dangling = base * isolated.len() as f64;
    }
    ranks
}

#[inline]
pub fn sum(row: &[u32], shares: &[f64]) -> f64 {
    let (quads, rest) = row.as_chunks::<4>();
    let share = |&number: &u32| shares[number as usize];
    let lanes = quads
        .iter()
        .fold([0.0; 4], |lanes, quad| std::array::from_fn(|lane| lanes[lane] + share(&quad[lane])));
    lanes.iter().sum::<f64>() + rest.iter().map(share).sum::<f64>()
}
