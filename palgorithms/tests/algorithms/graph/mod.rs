mod named;
mod serial;
mod view;

use std::sync::LazyLock;

use armi::{Group, Result, Runtime, Wire};
use palgorithms::graph::{
    Betweenness, PageRank, Rmat, UNREACHED, betweenness, bfs, connected_components, core_numbers,
    count_triangles, label_propagation, local_clustering, pagerank, shortest_paths,
    shortest_paths_with_delta,
};
use pcontainers::graph::Direction::{Directed, Undirected};
use pcontainers::graph::{PGraph, VertexValues};

use serial::{Serial, Values};

testkit::everywhere!(
    random_graphs_match_serial_code,
    hubs_match_serial_code,
    a_ring_matches_serial_code_on_subgroups,
    exact_betweenness_matches_serial_code,
    repeated_edges_make_a_hub_of_low_degree,
    graphs_without_edges_work,
    algorithms_see_later_writes,
    bad_arguments_are_named,
    pagerank_stops_at_its_tolerance
);
testkit::everywhere!(slow: many_random_graphs_match_serial_code);

fn everywhere<T: Wire + Clone>(group: &Group, values: VertexValues<T>) -> Result<Values<T>> {
    let local: Vec<_> = values.local().iter().map(|(id, value)| (id, value.clone())).collect();
    Ok(group.all_gather(local)?.into_iter().flatten().collect())
}

/// A graph with the answers of serial code, from the source 0.
struct Solved {
    graph: Serial,
    levels: Values<u32>,
    distances: Values<f64>,
    components: Values<u64>,
    ranks: Values<f64>,
    triangles: u64,
    cores: Values<usize>,
    clustering: Values<f64>,
    communities: Values<u64>,
    /// More than are searched from at once.
    sources: Vec<u64>,
    betweenness: Values<f64>,
}

impl Solved {
    fn new(graph: Serial) -> Self {
        let level = |(id, edges): (u64, f64)| {
            (id, if edges.is_finite() { edges as u32 } else { UNREACHED })
        };
        let sources = Vec::from_iter(graph.ids().step_by(graph.ids().count().div_ceil(11)));
        Self {
            levels: graph.distances(0, |_| 1.0).into_iter().map(level).collect(),
            distances: graph.distances(0, |weight| weight),
            components: graph.components(),
            ranks: graph.pagerank(3, 0.7),
            triangles: graph.triangles(),
            cores: graph.cores(),
            clustering: graph.clustering(),
            communities: graph.communities(3),
            betweenness: graph.betweenness(sources.clone()),
            sources,
            graph,
        }
    }

    fn compare(&self, group: &Group) -> Result<()> {
        let graph = self.graph.build(group)?;
        assert_eq!(everywhere(group, bfs(&graph, 0)?)?, self.levels);
        assert_eq!(
            everywhere(group, shortest_paths(&graph, 0, |&weight| weight)?)?,
            self.distances
        );
        let one_bucket = shortest_paths_with_delta(&graph, 0, |&weight| weight, f64::INFINITY)?;
        assert_eq!(everywhere(group, one_bucket)?, self.distances);
        assert_eq!(everywhere(group, connected_components(&graph)?)?, self.components);
        assert_eq!(count_triangles(&graph)?, self.triangles);
        assert_close(&everywhere(group, PageRank::new(3).damping(0.7).run(&graph)?)?, &self.ranks);
        assert_eq!(everywhere(group, core_numbers(&graph)?)?, self.cores);
        assert_eq!(everywhere(group, local_clustering(&graph)?)?, self.clustering);
        assert_eq!(everywhere(group, label_propagation(&graph, 3)?)?, self.communities);
        let scores = Betweenness::new().sources(self.sources.clone()).run(&graph)?;
        assert_close(&everywhere(group, scores)?, &self.betweenness);

        let of_records = self.graph.distribute(group);
        let distances = shortest_paths(&of_records, 0, |&weight| weight)?;
        assert_eq!(everywhere(group, distances)?, self.distances);
        Ok(())
    }
}

#[track_caller]
fn assert_close(found: &Values<f64>, expected: &Values<f64>) {
    assert!(found.keys().eq(expected.keys()));
    for ((id, found), expected) in found.iter().zip(expected.values()) {
        assert!((found - expected).abs() <= 1e-12 * expected, "{id}: {found}, not {expected}");
    }
}

fn random_graphs_match_serial_code(world: &Group) -> Result<()> {
    static CASES: LazyLock<[Solved; 3]> = LazyLock::new(|| {
        [
            Serial::random(Directed, 8, 700, 1),
            Serial::random(Undirected, 7, 400, 2),
            Serial::random(Undirected, 10, 150, 3),
        ]
        .map(Solved::new)
    });
    CASES.iter().try_for_each(|case| case.compare(world))
}

fn many_random_graphs_match_serial_code(world: &Group) -> Result<()> {
    static CASES: LazyLock<Vec<Solved>> = LazyLock::new(|| {
        let case = |seed: u64| {
            let (direction, scale) =
                ([Directed, Undirected][seed as usize % 2], 4 + seed as u32 / 3 % 9);
            Solved::new(Serial::random(
                direction,
                scale,
                [1, 4, 16][seed as usize % 3] << scale,
                seed,
            ))
        };
        (0..27).map(case).collect()
    });
    CASES.iter().try_for_each(|case| case.compare(world))
}

/// Three hubs that touch each other and share leaves, reached through a tail; a fourth is reached
/// only by pulling.
fn hubs_match_serial_code(world: &Group) -> Result<()> {
    static CASES: LazyLock<[Solved; 2]> = LazyLock::new(|| {
        let spokes =
            (10..100).flat_map(|leaf| [(2, leaf), (leaf, 3), (4, leaf + 40), (leaf + 20, 5)]);
        let edges =
            spokes.chain([(0, 1), (1, 2), (2, 4), (3, 2), (4, 3), (5, 200), (11, 12), (3, 3)]);
        [Directed, Undirected]
            .map(|direction| Solved::new(Serial::new(direction, &[], edges.clone())))
    });
    let hubs = CASES[0].graph.distribute(world).compact()?.hubs().len();
    assert_eq!(hubs, if world.size() > 1 { 4 } else { 0 });
    CASES.iter().try_for_each(|case| case.compare(world))
}

fn a_ring_matches_serial_code_on_subgroups(world: &Group) -> Result<()> {
    let group = world.split(world.rank() % 2, world.size() - world.rank())?;
    let len = 20 + world.rank() as u64 % 2;
    Solved::new(Serial::new(Directed, &[], (0..len).map(|id| (id, (id + 1) % len)))).compare(&group)
}

fn exact_betweenness_matches_serial_code(world: &Group) -> Result<()> {
    for direction in [Directed, Undirected] {
        let serial = Serial::random(direction, 5, 70, 6);
        let scores = betweenness(&serial.build(world)?)?;
        assert_close(&everywhere(world, scores)?, &serial.betweenness(serial.ids()));
    }
    Ok(())
}

/// The vertices 0 and 1 are hubs by their repeats, yet have fewer neighbours than the others.
fn repeated_edges_make_a_hub_of_low_degree(world: &Group) -> Result<()> {
    let clique = (2..9).flat_map(|u| (2..u).map(move |v| (u, v)));
    let edges = clique.chain([(0, 2), (0, 3), (1, 3)]).chain([(0, 1); 100]);
    let solved = Solved::new(Serial::new(Undirected, &[], edges));
    assert_eq!(
        solved.graph.build(world)?.compact()?.hubs().len(),
        2 * usize::from(world.size() > 1)
    );
    solved.compare(world)
}

#[test]
fn too_many_shortest_paths_are_an_error() {
    // Each diamond doubles their number.
    let diamond =
        |at: u64| [(0, 1), (0, 2), (1, 3), (2, 3)].map(|(u, v)| (3 * at + u, 3 * at + v, ()));
    let outcome = Runtime::threads(1).run(|world| {
        let graph = PGraph::<(), ()>::from_edges(world, Directed, (0..1030).flat_map(diamond))?;
        Betweenness::new().sources([0]).run(&graph).map(drop)
    });
    assert!(outcome.unwrap_err().to_string().contains("10^308 shortest paths"));
}

fn graphs_without_edges_work(world: &Group) -> Result<()> {
    let empty = PGraph::<(), ()>::new(world, Undirected);
    assert!(connected_components(&empty)?.is_empty() && pagerank(&empty, 2)?.is_empty());
    assert_eq!(count_triangles(&empty)?, 0);
    Solved::new(Serial::new(Directed, &[0, 5], [])).compare(world)
}

fn algorithms_see_later_writes(world: &Group) -> Result<()> {
    let graph = PGraph::<(), u32>::new(world, Directed);
    graph.extend_edges([(1, 2, 5), (2, 3, 5)]);
    let distance = || shortest_paths(&graph, 1, |&weight| weight.into());
    let first = distance()?;
    graph.update_edge(2, 3, |weight, ()| *weight = 1, ());
    assert_eq!(distance()?.get(3)?, Some(6.0));
    graph.insert_edge(1, 3, 2);
    assert_eq!(distance()?.to_map()?.get(&3)?, Some(2.0));
    assert_eq!((first.get(3)?, first.get(4)?, first.to_vector()?.len()), (Some(10.0), None, 3));
    Ok(())
}

fn bad_arguments_are_named(world: &Group) -> Result<()> {
    let graph = PGraph::<(), f64>::new(world, Directed);
    graph.extend_edges([(1, 2, 1.0), (7, 8, -2.5), (8, 9, -1.0)]);
    let faults = [
        (bfs(&graph, 3).err(), "source 3"),
        (shortest_paths(&graph, 4, |_| 1.0).err(), "source 4"),
        (shortest_paths(&graph, 1, |&weight| weight).err(), "from 7 to 8 has the weight -2.5"),
        (shortest_paths(&graph, 1, |_| f64::NAN).err(), "NaN"),
        (shortest_paths_with_delta(&graph, 1, |_| 1.0, 0.0).err(), "delta"),
        (PageRank::new(1).damping(1.5).run(&graph).err(), "1.5"),
        (Betweenness::new().sources([1, 5]).run(&graph).err(), "source 5"),
        (Rmat::new(49, 0).err(), "at most 48"),
    ];
    for (error, cause) in faults {
        let message = error.expect(cause).to_string();
        assert!(message.contains(cause) && message.contains(file!()), "{message}");
    }
    Ok(())
}

fn pagerank_stops_at_its_tolerance(world: &Group) -> Result<()> {
    let (graph, mut changes) = (Serial::random(Directed, 5, 100, 4).distribute(world), Vec::new());
    PageRank::new(1000)
        .tolerance(1e-3)
        .run_with(&graph, |progress| changes.push(progress.change))?;
    assert_eq!(changes.iter().position(|&change| change < 1e-3), Some(changes.len() - 1));
    Ok(())
}

#[test]
fn pagerank_rounds_alike_in_every_run() -> Result<()> {
    let serial = Serial::random(Directed, 8, 3000, 5);
    let run = |seed| {
        Runtime::simulated(5, seed)
            .run(|world| everywhere(world, pagerank(&serial.distribute(world), 5)?))
    };
    assert_eq!(run(1)?, run(2)?);
    Ok(())
}

#[test]
fn a_star_loads_no_location_much_more_than_another() -> Result<()> {
    const LOCATIONS: usize = 8;
    let loads = Runtime::simulated(LOCATIONS, 1).run(|world| {
        let graph = PGraph::<(), f64>::new(world, Undirected);
        let leaves = (1..4000).skip(world.rank()).step_by(LOCATIONS);
        graph.extend_edges(leaves.flat_map(|leaf| [(0, leaf, 1.0), (leaf, leaf ^ 1, 1.0)]));
        bfs(&graph, 9)?;
        shortest_paths(&graph, 9, |&weight| weight)?;
        connected_components(&graph)?;
        pagerank(&graph, 3)?;
        assert_eq!(count_triangles(&graph)?, 1999);
        let stats = world.stats();
        Ok([stats.calls_run, stats.bytes_sent, graph.compact()?.outgoing().len() as u64])
    })?;
    for kind in 0..3 {
        let mean = loads.iter().map(|load| load[kind]).sum::<u64>() / LOCATIONS as u64;
        assert!(loads.iter().all(|load| load[kind] < mean * 5 / 4), "{loads:?}");
    }
    Ok(())
}

/// The greatest over the mean, of the arcs, the slots and the bytes sent.
fn imbalance(locations: usize, scale: u32) -> Result<[f64; 3]> {
    let loads = Runtime::simulated(locations, 1).run(|world| {
        let edges = Rmat::new(scale, 1)?.local_edges(world).map(|(u, v)| (u, v, ()));
        let topology = PGraph::<(), ()>::from_edges(world, Directed, edges)?.compact()?;
        let arcs = topology.outgoing().len() + topology.incoming().len();
        Ok([arcs as f64, topology.ids().len() as f64, world.stats().bytes_sent as f64])
    })?;
    Ok([0, 1, 2].map(|kind| {
        let loads = || loads.iter().map(|load| load[kind]);
        loads().fold(0.0, f64::max) * locations as f64 / loads().sum::<f64>()
    }))
}

#[test]
fn no_location_holds_twice_the_mean() -> Result<()> {
    let ratios = imbalance(32, 12)?;
    assert!(ratios.iter().all(|&ratio| ratio < 2.0), "{ratios:?}");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn none_of_1024_locations_holds_twice_the_mean() -> Result<()> {
    let ratios = imbalance(1024, 20)?;
    println!("{ratios:?}");
    assert!(ratios.iter().all(|&ratio| ratio < 2.0), "{ratios:?}");
    Ok(())
}

#[test]
fn rmat_stays_in_range_and_is_skewed() -> Result<()> {
    let rmat = Rmat::new(10, 3)?;
    let mut degrees = vec![0; rmat.vertex_count()];
    (0..rmat.edge_count()).for_each(|index| degrees[rmat.edge(index).0 as usize] += 1);
    // Each bit of a source is 0 with the chance 0.76.
    let expected = rmat.edge_count() as f64 * 0.76_f64.powi(10);
    assert!((f64::from(degrees[0]) / expected - 1.0).abs() < 0.1, "{} and {expected}", degrees[0]);
    Ok(())
}
