//! DIMACS and METIS.

use std::path::Path;

use armi::{Group, Result};
use pcontainers::graph::{Direction, Edge};
use pcontainers::io::{self, Source};

use super::{as_people_save, assert_refused, file, gzip, joined};

testkit::everywhere!(dimacs_is_read, bad_dimacs_is_named, metis_is_read, bad_metis_is_named);

type Edges = Vec<(u64, u64, f64)>;

fn sorted(world: &Group, edges: Vec<Edge<f64>>) -> Result<Edges> {
    let mut edges = joined(world, edges.iter().map(|edge| (edge.source, edge.target, edge.data)))?;
    edges.sort_by_key(|&(source, target, _)| (source, target));
    Ok(edges)
}

fn dimacs(world: &Group, source: impl Into<Source>) -> Result<(u64, Direction, Edges)> {
    let mut edges = Vec::new();
    let header = io::for_each_dimacs_edge(world, source, |edge| edges.push(edge))?;
    Ok((header.vertices, header.direction, sorted(world, edges)?))
}

fn dimacs_is_read(world: &Group, dir: &Path) -> Result<()> {
    let expected = (4, Direction::Directed, vec![(1, 2, 7.0), (2, 1, 0.5), (3, 3, 1.0)]);
    let clean = "c a map\np sp 4 3\nc arcs\na 1 2 7\na\t2  1 .5\na 3 3 1\n";
    for text in as_people_save(clean, 'c') {
        assert_eq!(dimacs(world, file(world, dir, "g.gr", &text)?)?, expected, "{text:?}");
    }
    assert_eq!(dimacs(world, file(world, dir, "g.gr.gz", gzip(clean))?)?, expected);
    let coloring = file(world, dir, "g.col", "p edge 2 1\ne 2 1\n")?;
    assert_eq!(dimacs(world, coloring)?, (2, Direction::Undirected, vec![(2, 1, 1.0)]));

    let source = Source::new(file(world, dir, "g.gr", "p sp 2 2\na 1 x 1\na 1 2 3\n")?)
        .skip_bad_records(true);
    assert_eq!((dimacs(world, &source)?.2, source.skipped().count()), (vec![(1, 2, 3.0)], 1));
    Ok(())
}

fn bad_dimacs_is_named(world: &Group, dir: &Path) -> Result<()> {
    for (text, line, cause) in [
        ("", None, "header of a DIMACS graph is missing"),
        ("c\n1 2 3\n", Some(2), "no DIMACS header"),
        ("p sp 2 2\na 1 2 1\n", None, "says 2 edges, but the file has 1"),
        ("p sp 2 1\na 1 3 1\n", Some(2), "the target is 3, but the vertices are 1 to 2"),
        ("p sp 2 1\na 0 1 1\n", Some(2), "the source is 0"),
        ("p sp 2 1\na 1 2\n", Some(2), "a SOURCE TARGET WEIGHT"),
        ("p sp 2 1\na 1 2 nan\n", Some(2), "NaN"),
        ("p sp 99999999999 0\n", Some(1), "without an edge"),
    ] {
        let path = file(world, dir, "g.gr", text)?;
        assert_refused(dimacs(world, &path), &path, line, cause);
    }
    Ok(())
}

type Vertices = Vec<(u64, Option<f64>, Vec<f64>)>;

fn metis(world: &Group, path: &Path) -> Result<(Vertices, Edges)> {
    let (mut vertices, mut edges) = (Vec::new(), Vec::new());
    let on_vertex = |it: io::MetisVertex<'_>| vertices.push((it.id, it.size, it.weights.to_vec()));
    io::for_each_metis(world, path, on_vertex, |edge| edges.push(edge))?;
    Ok((joined(world, vertices)?, sorted(world, edges)?))
}

fn metis_is_read(world: &Group, dir: &Path) -> Result<()> {
    // The vertices 2 and 5 have no neighbours.
    let plain =
        (Vec::from_iter((1..=5).map(|id| (id, None, vec![]))), vec![(1, 3, 1.0), (3, 4, 1.0)]);
    let clean = "% a mesh\n5 2\n3\n\n% more\n1 4\n3\n\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', " \r\n"));
    for text in
        [clean, clean.trim_end(), &windows, &clean.replace('\n', "\r"), &format!("{clean}\n\n")]
    {
        assert_eq!(metis(world, &file(world, dir, "g.graph", text)?)?, plain, "{text:?}");
    }
    assert_eq!(metis(world, &file(world, dir, "g.graph.gz", gzip(clean))?)?, plain);

    for (text, size, weights, weight) in [
        ("2 1 1\n2 9\n1 9\n", None, vec![], 9.0),
        ("2 1 10\n4 2\n4 1\n", None, vec![4.0], 1.0),
        ("2 1 100\n3 2\n3 1\n", Some(3.0), vec![], 1.0),
        ("2 1 111 2\n3 4 5 2 9\n3 4 5 1 9\n\n", Some(3.0), vec![4.0, 5.0], 9.0),
    ] {
        let expected = (vec![(1, size, weights.clone()), (2, size, weights)], vec![(1, 2, weight)]);
        assert_eq!(metis(world, &file(world, dir, "g.graph", text)?)?, expected, "{text:?}");
    }
    Ok(())
}

fn bad_metis_is_named(world: &Group, dir: &Path) -> Result<()> {
    for (text, line, cause) in [
        ("2\n", Some(1), "no METIS header"),
        ("2 1 2\n", Some(1), "each 0 or 1"),
        ("2 1\n2\n3\n", Some(3), "the neighbour is 3"),
        ("2 1 1\n2 5\n1\n", Some(3), "lacks its weight"),
        ("2 1\n2\n1\n1\n", None, "says 2 vertices, but the file has lines for 3"),
        ("3 3\n2 3\n1 3\n", None, "says 3 vertices, but the file has lines for 2"),
        ("2 2\n2\n1\n", None, "says 2 edges"),
        ("2 1\n1\n2\n", None, "vertex 1 lists itself"),
        ("3 1\n2\n3\n\n", None, "only one of its ends"),
        ("2 1 1\n2 5\n1 6\n", None, "two different weights"),
        ("3 1 10\n1 3\n\n1 1\n", None, "vertex 2 is blank"),
    ] {
        let path = file(world, dir, "g.graph", text)?;
        assert_refused(metis(world, &path), &path, line, cause);
    }
    Ok(())
}
