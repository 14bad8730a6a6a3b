use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use armi::{Group, Result, Runtime};
use pcontainers::graph::{Direction, Edge, GraphBuilder, GraphHandle, PGraph, Slot};
use testkit::Dice;

use crate::support::{assert_mentions, on_subgroups, sorted_union};

testkit::everywhere!(
    matches_std_maps,
    a_built_graph_is_read_and_changed,
    repeats_merge_in_the_order_of_the_ranks,
    works_on_subgroups,
    an_empty_graph_compacts,
    calls_reach_vertices_and_edges,
    repeated_edges_merge,
    a_traversal_runs_from_method_to_method,
    a_hub_is_spread_over_all,
    a_missing_vertex_or_edge_is_named,
    other_types_are_refused
);

const DIRECTIONS: [Direction; 2] = [Direction::Directed, Direction::Undirected];

type Arcs = BTreeMap<(u64, u64), u32>;

/// The arcs of the compact form on all locations, with their data.
fn compact_arcs<V: armi::Wire + Default>(graph: &PGraph<V, u32>) -> Result<Vec<((u64, u64), u32)>> {
    let topology = graph.compact()?;
    let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());
    for (slot, &id) in (0..).zip(topology.ids()) {
        let data = graph.local().arc_data()[topology.outgoing().positions(slot)].to_vec();
        outgoing.extend(
            topology.outgoing().row(slot).iter().map(|&target| (id, topology.id(target))).zip(data),
        );
        incoming
            .extend(topology.incoming().row(slot).iter().map(|&source| (topology.id(source), id)));
    }
    let outgoing = sorted_union(graph.group(), outgoing)?;
    assert!(
        sorted_union(graph.group(), incoming)?.iter().eq(outgoing.iter().map(|(ends, _)| ends))
    );
    Ok(outgoing)
}

fn matches_std_maps(world: &Group) -> Result<()> {
    for direction in DIRECTIONS {
        let graph = PGraph::<u32, u32>::new(world, direction);
        let (mut random, mut vertices, mut arcs) = (Dice::new(7), BTreeMap::new(), Arcs::new());
        for _ in 0..3 {
            for step in 0..60 {
                let [u, v] = [(); 2].map(|()| u64::MAX / 11 * random.below(12) as u64);
                let ways = if direction == Direction::Directed {
                    vec![(u, v)]
                } else {
                    vec![(u, v), (v, u)]
                };
                // One writer for each edge and each vertex, so that the order of their calls is
                // known.
                let is_writer = |id: u64| id as usize % world.size() == world.rank();
                match random.below(5) {
                    0 => {
                        is_writer(u)
                            .then(|| graph.upsert_vertex(u, |sum, step| *sum += step, step));
                        *vertices.entry(u).or_default() += step;
                    }
                    1 => {
                        is_writer(u ^ v).then(|| graph.remove_edge(u, v));
                        arcs.retain(|ends, _| !ways.contains(ends));
                    }
                    _ => {
                        is_writer(u ^ v).then(|| graph.insert_edge(u, v, step));
                        arcs.extend(ways.iter().map(|&ends| (ends, step)));
                        vertices.entry(u).or_default();
                        vertices.entry(v).or_default();
                    }
                }
                if is_writer(u ^ v) {
                    assert_eq!(graph.edge(u, v)?, arcs.get(&(u, v)).copied());
                }
            }
            assert_eq!(compact_arcs(&graph)?, Vec::from_iter(arcs.clone()));
            let local: Vec<_> = graph.local().vertices().map(|(id, &data)| (id, data)).collect();
            assert_eq!(sorted_union(world, local)?, Vec::from_iter(vertices.clone()));
            assert_eq!(graph.vertex_count()?, vertices.len());
            let edges =
                arcs.keys().filter(|(u, v)| direction == Direction::Directed || u <= v).count();
            assert_eq!(graph.edge_count()?, edges);
            let neighbors = arcs.keys().filter(|&&(u, _)| u == 0).map(|&(_, v)| v).collect();
            assert_eq!(graph.neighbors(0)?, Some(neighbors));
            world.barrier()?;
        }
    }
    Ok(())
}

/// Vertex 3 is a hub at first, and vertex 4 becomes one later.
fn a_built_graph_is_read_and_changed(world: &Group) -> Result<()> {
    for direction in DIRECTIONS {
        let ways = |u, v| {
            [(u, v), (v, u)].into_iter().take(if direction == Direction::Directed { 1 } else { 2 })
        };
        let ends = (0..100).flat_map(|id| [(3, id), (id, u64::MAX - id % 5)]);
        let mut arcs =
            Arcs::from_iter(ends.clone().flat_map(|(u, v)| ways(u, v)).map(|ends| (ends, 1)));
        let share = ends.clone().skip(world.rank()).step_by(world.size());
        let graph =
            PGraph::<u32, u32>::from_edges(world, direction, share.map(|(u, v)| (u, v, 1)))?;
        let check = |arcs: &Arcs| {
            assert_eq!(compact_arcs(&graph)?, Vec::from_iter(arcs.clone()));
            let edges =
                arcs.iter().filter(|((u, v), _)| direction == Direction::Directed || u <= v);
            let edges = Vec::from_iter(edges.map(|(&(u, v), &data)| Edge::from((u, v, data))));
            let local = Vec::from_iter(
                graph.local().edges().map(|it| (it.source, it.target, *it.data).into()),
            );
            assert_eq!(local.len(), graph.local().edges().len());
            assert_eq!((graph.edge_count()?, sorted_union(world, local)?), (edges.len(), edges));
            for (u, v) in [(3, 0), (3, 3), (3, 50), (50, 3), (7, u64::MAX - 2), (1, 2), (200, 3)] {
                assert_eq!(graph.edge(u, v)?, arcs.get(&(u, v)).copied());
            }
            world.barrier()
        };
        let first = graph.compact()?;
        assert_eq!((first.hubs().len(), first.loop_count()), (usize::from(world.size() > 1), 1));
        check(&arcs)?;

        // Each change sees the one before it, and a method's handle finds the edges too.
        for (u, v) in ends {
            graph.update_edge(u, v, |data, ()| *data *= 2, ());
            let again = |_: &mut u32, (graph, u, v): (GraphHandle<u32, u32>, _, _)| {
                graph.update_edge(u, v, |data, ()| *data *= 2, ());
            };
            graph.update_vertex(v, again, (graph.handle(), u, v));
        }
        graph.remove_edge(1, 2);
        arcs.values_mut().for_each(|data| *data = 1 << (2 * world.size()));
        check(&arcs)?;
        assert!(std::rc::Rc::ptr_eq(&first, &graph.compact()?), "new data needs no new topology");

        graph.remove_edge(3, 50);
        graph.extend_edges((100..300).map(|id| (4, id, 5)));
        ways(3, 50).for_each(|ends| _ = arcs.remove(&ends));
        arcs.extend((100..300).flat_map(|id| ways(4, id)).map(|ends| (ends, 5)));
        check(&arcs)?;
        graph.insert_edge(4, 120, 6);
        graph.retain_edges(|edge| edge.source != edge.target)?;
        arcs.extend(ways(4, 120).map(|ends| (ends, 6)));
        arcs.remove(&(3, 3));
        check(&arcs)?;
    }
    Ok(())
}

fn repeats_merge_in_the_order_of_the_ranks(world: &Group) -> Result<()> {
    let mut builder = GraphBuilder::<(), String>::new().merging_edges(|old, new| *old += &new);
    // So many repeats take several batches, and make hubs of both ends.
    let words = |rank| {
        (0..5000).map(
            move |step| if step % 999 == 0 { format!("{rank}.{step} ") } else { String::new() },
        )
    };
    for (step, word) in words(world.rank()).enumerate() {
        builder.insert_edge(step as u64 % 2, 1 - step as u64 % 2, word);
    }
    let graph = builder.build(world, Direction::Undirected)?;
    let expected = String::from_iter((0..world.size()).flat_map(words));
    assert_eq!(sorted_union(world, graph.local().arc_data().to_vec())?, [&*expected; 2]);
    Ok(())
}

#[test]
fn a_built_graph_keeps_no_records() -> Result<()> {
    const EDGES: u64 = 400_000;
    Runtime::threads(1).run(|world| {
        let (edges, mut graph) = ((0..EDGES).map(|at| (at % 500, at / 500, ())), None);
        let heap = allocation_counter::measure(|| {
            let built = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges).unwrap();
            built.update_edge(1, 2, |(), ()| (), ());
            assert_eq!(built.edge_count().unwrap(), EDGES as usize);
            graph = Some(built);
        });
        assert!(heap.bytes_current < 12 * EDGES as i64, "{heap:?}");
        Ok(())
    })?;
    Ok(())
}

#[test]
fn a_handle_can_be_used_inside_catch_unwind() -> Result<()> {
    Runtime::threads(1).run(|world| {
        let graph = PGraph::<(), ()>::new(world, Direction::Directed);
        let handle = graph.handle();
        assert!(std::panic::catch_unwind(|| handle.insert_edge(1, 2, ())).is_ok());
        assert!(std::panic::catch_unwind(move || handle.insert_edge(2, 3, ())).is_ok());
        assert_eq!(graph.edge_count()?, 2);
        Ok(())
    })?;
    Ok(())
}

fn works_on_subgroups(world: &Group) -> Result<()> {
    on_subgroups(world, calls_reach_vertices_and_edges)
}

fn an_empty_graph_compacts(world: &Group) -> Result<()> {
    let graph = PGraph::<(), ()>::new(world, Direction::Directed);
    assert_mentions(&graph.neighbors(1).unwrap_err(), &["compact", file!()]);
    assert_eq!(graph.compact()?.vertex_count(), 0);
    assert_eq!((graph.vertex(1)?, graph.edge(1, 2)?, graph.neighbors(1)?), (None, None, None));
    Ok(())
}

fn calls_reach_vertices_and_edges(world: &Group) -> Result<()> {
    let (graph, size) =
        (PGraph::<String, u32>::new(world, Direction::Undirected), world.size() as u32);
    graph.insert_edge(5, 9, 0);
    assert!(graph.contains_vertex(9)? && graph.contains_edge(9, 5)? && !graph.contains_edge(5, 5)?);
    let before = graph.compact()?;

    graph.update_vertex(5, String::push, 'x');
    graph.update_edge(9, 5, |uses, ()| *uses += 1, ());
    assert_eq!(compact_arcs(&graph)?, [((5, 9), size), ((9, 5), size)]);
    assert!(std::rc::Rc::ptr_eq(&before, &graph.compact()?), "new data needs no new topology");
    assert_eq!(graph.visit_vertex(5, |name, ()| name.len(), ()).value()?, Some(world.size()));
    assert_eq!(graph.visit_vertex(6, |name, ()| name.len(), ()).value()?, None);
    assert_eq!(
        graph.visit_edge(5, 9, |uses, factor: u32| *uses * factor, 2).value()?,
        Some(2 * size)
    );

    graph.fence()?;
    graph.local_mut().vertices_mut().for_each(|(id, name)| *name = id.to_string());
    assert_eq!(graph.vertex(9)?.as_deref(), Some("9"));

    graph.retain_edges(|edge| *edge.data != size)?;
    assert_eq!((compact_arcs(&graph)?, graph.vertex_count()?), (vec![], 2));
    Ok(())
}

fn repeated_edges_merge(world: &Group) -> Result<()> {
    let graph = PGraph::<(), u32>::new(world, Direction::Undirected)
        .merging_edges(|sum, more| *sum += more);
    for round in 1..=2 {
        graph.extend_edges([(1, 2, 1), (2, 1, 10)]);
        let sum = 11 * round * world.size() as u32;
        assert_eq!(compact_arcs(&graph)?, [((1, 2), sum), ((2, 1), sum)]);
    }
    Ok(())
}

fn a_traversal_runs_from_method_to_method(world: &Group) -> Result<()> {
    type Roads = GraphHandle<Option<u32>, u32>;
    fn arrive(best: &mut Option<u32>, edge: Edge<u32>, (roads, so_far): (Roads, u32)) {
        let distance = so_far + edge.data;
        if best.is_none_or(|best| distance < best) {
            *best = Some(distance);
            roads.update_neighbors(edge.target, arrive, (roads, distance));
        }
    }
    // The hub 0 leads to each of 1..=100 at a price, and those lead on in a cheaper chain.
    let graph = PGraph::new(world, Direction::Directed);
    if world.rank() == 0 {
        graph.extend_edges(
            (1..=100).flat_map(|town| {
                [(0, town, 1 + 3 * (town as u32 - 1).min(10)), (town, town + 1, 1)]
            }),
        );
    }
    graph.compact()?;
    if world.rank() == 0 {
        graph.update_neighbors(0, arrive, (graph.handle(), 0));
    }
    graph.fence()?;
    let local: Vec<_> = graph.local().vertices().map(|(id, &best)| (id, best)).collect();
    let expected = (0..=101)
        .map(|town| (town, (town > 0).then_some((town as u32).min(31) + u32::from(town == 101))));
    assert_eq!(sorted_union(world, local)?, Vec::from_iter(expected));
    Ok(())
}

fn a_hub_is_spread_over_all(world: &Group) -> Result<()> {
    const LEAVES: usize = 800;
    let graph = PGraph::<(), u32>::new(world, Direction::Undirected);
    graph.extend_edges(
        (1..=LEAVES as u64).skip(world.rank()).step_by(world.size()).map(|leaf| (0, leaf, 1)),
    );
    let topology = graph.compact()?;
    let fair_share = LEAVES / world.size();
    assert!(graph.local().edges().len() < fair_share * 3 / 2);
    assert!(topology.outgoing().len() < fair_share * 3);
    let hubs: Vec<u64> = topology.hubs().iter().map(|&slot: &Slot| topology.id(slot)).collect();
    assert_eq!(hubs, if world.size() > 1 { vec![0] } else { vec![] });
    assert_eq!(graph.neighbors(0)?, Some((1..=LEAVES as u64).collect()));

    graph.update_edge(17, 0, |weight, ()| *weight = 2, ());
    let heavy: BTreeSet<_> =
        compact_arcs(&graph)?.into_iter().filter(|&(_, weight)| weight == 2).collect();
    assert_eq!(heavy, [((0, 17), 2), ((17, 0), 2)].into());
    Ok(())
}

fn a_missing_vertex_or_edge_is_named(setup: &testkit::Setup) {
    let failure = |call: fn(&PGraph)| {
        setup.failure(|world| {
            let graph = PGraph::new(world, Direction::Directed);
            graph.insert_edge(1, 2, ());
            call(&graph);
            graph.fence()
        })
    };
    assert_mentions(
        &failure(|graph| graph.update_vertex(3, |(), ()| (), ())),
        &["no vertex 3", file!()],
    );
    assert_mentions(
        &failure(|graph| graph.update_edge(2, 1, |(), ()| (), ())),
        &["no edge (2, 1)", file!()],
    );
    assert_mentions(
        &failure(|graph| graph.update_neighbors(1, |(), _, ()| (), ())),
        &["PGraph::compact", file!()],
    );
}

fn other_types_are_refused(world: &Group, dir: &Path) -> Result<()> {
    let path = dir.join("graph");
    PGraph::<u32, f64>::new(world, Direction::Directed).save(&path)?;
    assert_eq!(PGraph::<u32, f64>::load(world, &path)?.vertex_count()?, 0);
    assert_mentions(&PGraph::<u32, String>::load(world, &path).unwrap_err(), &["f64"]);
    Ok(())
}

#[test]
fn a_graph_is_loaded_on_any_number_of_locations() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("graph");
    let contents = |graph: &PGraph<String, u32>| {
        let arcs = compact_arcs(graph)?;
        let local: Vec<_> = graph.local().vertices().map(|(id, name)| (id, name.clone())).collect();
        Ok((graph.direction(), sorted_union(graph.group(), local)?, arcs))
    };
    for (direction, (savers, loaders)) in
        DIRECTIONS.into_iter().cycle().zip([(3, 1), (1, 5), (5, 2), (2, 8)])
    {
        let saved = Runtime::threads(savers).run(|world| {
            let (graph, mut random) =
                (PGraph::new(world, direction), Dice::new(world.rank() as u64));
            graph.insert_vertex(
                u64::MAX - world.rank() as u64,
                format!("alone on {}", world.rank()),
            );
            graph.extend_edges(
                (0..50).map(|data| (random.below(20) as u64, random.below(20) as u64, data)),
            );
            graph.save(&path)?;
            contents(&graph)
        })?;
        let loaded =
            Runtime::threads(loaders).run(|world| contents(&PGraph::load(world, &path)?))?;
        assert_eq!(saved[0], loaded[0]);
    }
    Ok(())
}
