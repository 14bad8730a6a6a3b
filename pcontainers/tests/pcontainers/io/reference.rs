//! The public reference data, against the figures of its own description.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use armi::{Group, Result};
use pcontainers::io;

use super::joined;

/// The number of edges, without direction, loops or repeats.
fn simple_edges(pairs: Vec<(u64, u64)>) -> usize {
    let edges = pairs.into_iter().filter(|(a, b)| a != b).map(|(a, b)| (a.min(b), a.max(b)));
    edges.collect::<BTreeSet<_>>().len()
}

fn suitesparse(world: &Group) -> Result<()> {
    let Some(data) = testkit::reference_data() else { return Ok(()) };
    let read =
        |name| io::read_matrix_market::<f64>(world, data.join(format!("suitesparse/{name}.mtx")));
    for (name, side, entries, edges) in
        [("karate", 34, 156, 78), ("LFAT5", 14, 46, 16), ("west0067", 67, 294, 287)]
    {
        let part = read(name)?;
        let pairs = joined(world, part.entries.iter().map(|e| (e.row as u64, e.column as u64)))?;
        assert_eq!((part.header.rows, pairs.len(), simple_edges(pairs)), (side, entries, edges));
    }
    let header = read("lp_afiro")?.header;
    assert_eq!((header.rows, header.columns, header.stored), (27, 51, 102));
    Ok(())
}

fn snap(world: &Group) -> Result<()> {
    let Some(data) = testkit::reference_data() else { return Ok(()) };
    let part = io::read_edge_list(world, data.join("snap/as20graph.txt"))?;
    let own: Vec<_> = part.edges.iter().map(|edge| (edge.source, edge.target)).collect();
    if let Some(pairs) = world.gather(0, own)?.map(|parts| parts.concat()) {
        let vertices: BTreeSet<_> = pairs.iter().flat_map(|&(a, b)| [a, b]).collect();
        assert_eq!((pairs.len(), vertices.len(), simple_edges(pairs)), (26_467, 6474, 12_572));
    }
    Ok(())
}

fn table(path: &Path) -> Result<Vec<Vec<f64>>> {
    let row = |line: &str| line.split_whitespace().map(|word| Ok(word.parse()?)).collect();
    fs::read_to_string(path)?.lines().map(row).collect()
}

fn graphalytics(world: &Group) -> Result<()> {
    let Some(data) = testkit::reference_data() else { return Ok(()) };
    let data = data.join("graphalytics");
    let rows = |part: io::GraphPart| -> Result<_> {
        let edges = part.edges.iter().map(|e| vec![e.source as f64, e.target as f64, e.data]);
        Ok((joined(world, part.vertices.iter().map(|&id| id as f64))?, joined(world, edges)?))
    };
    for prefix in [
        "bfs/dir",
        "bfs/undir",
        "pr/dir",
        "pr/undir",
        "wcc/dir",
        "wcc/undir",
        "example/example-directed",
        "example/example-undirected",
    ] {
        let path = data.join(format!("{prefix}-input"));
        let lists = table(&path)?;
        let edges =
            lists.iter().flat_map(|list| list[1..].iter().map(|&to| vec![list[0], to, 1.0]));
        let expected = (lists.iter().map(|list| list[0]).collect(), edges.collect());
        assert_eq!(rows(io::read_adjacency_list(world, &path)?)?, expected, "{prefix}");
    }
    for name in [
        "sssp/dir-input",
        "sssp/undir-input",
        "example/example-directed",
        "example/example-undirected",
    ] {
        let path = data.join(format!("{name}.e"));
        let expected = (table(&path.with_extension("v"))?.concat(), table(&path)?);
        assert_eq!(rows(io::read_graphalytics(world, &path)?)?, expected, "{name}");
    }
    Ok(())
}

testkit::everywhere!(suitesparse, snap, graphalytics);
