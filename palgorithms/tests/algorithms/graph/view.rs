use armi::{Group, Result};
use palgorithms::graph::{GraphView, Vertex, bfs};
use pcontainers::graph::Direction::{Directed, Undirected};
use pcontainers::graph::PGraph;

use super::everywhere as all_values;
use super::serial::{Serial, Values};

testkit::everywhere!(each_edge_carries_its_message_once, misuse_is_named);

type IdTest = fn(u64) -> bool;

/// Messages are lists, so a lost or a repeated one shows. The frontiers go from one vertex, for which
/// the view pushes, to all, for which it pulls.
fn each_edge_carries_its_message_once(world: &Group) -> Result<()> {
    let star = (1..90).flat_map(|leaf| [(0, leaf), (leaf + 30, 7), (leaf, leaf * 7 % 120)]);
    let edges = star.chain([(7, 7), (5, 5), (5, 0)]);
    for (direction, is_backward) in [(Directed, false), (Directed, true), (Undirected, false)] {
        let serial = Serial::new(direction, &[500], edges.clone());
        let graph = serial.build(world)?;
        let view = GraphView::new(&graph)?;
        let weights = view.edge_values(&graph, |weight| weight.to_bits())?;
        let cases: [(IdTest, IdTest); 5] = [
            (|id| id == 5, |_| true),
            (|id| id == 0 || id == 7, |id| id % 2 == 1),
            (|id| id % 3 != 1, |id| id != 7),
            (|id| id % 3 != 0, |id| id % 7 == 0),
            (|_| true, |_| true),
        ];
        for (sends, is_target) in cases {
            let mut expected = Values::<Vec<(u64, u64)>>::new();
            for (u, v, weight) in serial.arcs() {
                let (from, to) = if is_backward { (v, u) } else { (u, v) };
                if sends(from) && is_target(to) {
                    expected.entry(to).or_default().push((from, weight.to_bits()));
                }
            }
            let senders = view.vertices().filter(|&vertex| sends(view.id(vertex)));
            let frontier = view.frontier(senders.clone().chain(senders))?;
            assert_eq!(frontier.len(), serial.ids().filter(|&id| sends(id)).count());
            let edges = || {
                let edges = view.edges_from(&frontier).to(|vertex| is_target(view.id(vertex)));
                if is_backward { edges.backward() } else { edges }
            };
            let gathered = |arrivals: Vec<(Vertex, Vec<(u64, u64)>)>| {
                let own =
                    Vec::from_iter(arrivals.into_iter().map(|(to, list)| (view.id(to), list)));
                let mut all = world.all_gather(own)?.concat();
                all.iter_mut().for_each(|(_, list)| list.sort_unstable());
                all.sort_unstable();
                Ok::<_, armi::Error>(all)
            };
            let (message, join) = (|from| vec![(view.id(from), 0)], |a, b| [a, b].concat());

            let crossed = edges().fold_with(
                &weights,
                message,
                |it, &weight| vec![(it[0].0, weight)],
                join,
            )?;
            assert_eq!(gathered(crossed.collect())?, Vec::from_iter(expected.clone()));
            expected.values_mut().flatten().for_each(|(_, weight)| *weight = 0);
            assert_eq!(
                gathered(edges().fold(message, join)?.collect())?,
                Vec::from_iter(expected.clone())
            );
            let reached = edges().reach()?;
            assert_eq!(reached.len(), expected.len());
            assert!(reached.local().all(|vertex| expected.contains_key(&view.id(vertex))));
        }
    }
    Ok(())
}

fn misuse_is_named(world: &Group) -> Result<()> {
    let graph = PGraph::<(), u8>::from_edges(world, Directed, [(1, 2, 0), (2, 1, 0)])?;
    let (view, levels) = (GraphView::undirected(&graph)?, bfs(&graph, 1)?);
    let degrees = view.finish(view.values(|vertex| view.out_degree(vertex)))?;
    assert_eq!(all_values(world, degrees)?, [(1, 1), (2, 1)].into());
    assert_eq!(all_values(world, view.finish(view.values_of(&levels)?)?)?, [(1, 0), (2, 1)].into());
    assert!(view.edge_values(&graph, |_| ()).unwrap_err().to_string().contains("GraphView::new"));

    graph.insert_edge(2, 3, 0);
    assert!(view.edge_values(&graph, |_| ()).unwrap_err().to_string().contains("older state"));
    let copied = GraphView::new(&graph)?.values_of(&levels).map_err(|error| error.to_string());
    assert!(world.first_error(copied)?.unwrap_err().contains("no value for the vertex 3"));
    Ok(())
}
