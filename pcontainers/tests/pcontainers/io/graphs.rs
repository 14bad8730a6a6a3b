use std::path::Path;

use armi::{Group, Result};
use pcontainers::io::{self, GraphPart, Source};

use super::{as_people_save, assert_refused, file, gzip, joined};

fn edges(world: &Group, part: &GraphPart) -> Result<Vec<(u64, u64, f64)>> {
    joined(world, part.edges.iter().map(|edge| (edge.source, edge.target, edge.data)))
}

fn any_way_of_saving_gives_the_same_edges(world: &Group, dir: &Path) -> Result<()> {
    let clean = "1 2 0.5\n18446744073709551615 1 -3\n2 2 1e2\n";
    let mut texts = as_people_save(clean, '%');
    texts.extend(["\t", ",", ";", " , ", "   "].map(|separator| clean.replace(' ', separator)));
    texts.extend([
        format!("sep=,\nsource,target,weight\n{}", clean.replace(' ', ",")),
        format!("from to cost\n{clean}"),
        format!("a;b;c\n{};;\n", clean.replace(' ', ";").replace('.', ",")),
        clean.replace('\n', " 1700000000 # when\n"),
        clean.replace(' ', ",").replace('\n', ",\"a, b\"\n").replace("0.5", "\"0,5\""),
        clean.replace(' ', ",").replace('\n', ",6\" nail,x\n"),
        ",Weight,Target Id,Source Id\n0,0.5,2,1\n1,-3,1,18446744073709551615\n2,\"100\",2.0,2,\n"
            .into(),
    ]);
    for text in texts {
        let part = io::read_edge_list(world, file(world, dir, "a", &text)?)?;
        assert_eq!(
            edges(world, &part)?,
            [(1, 2, 0.5), (u64::MAX, 1, -3.0), (2, 2, 100.0)],
            "{text:?}"
        );
        assert!(part.weighted);
    }
    Ok(())
}

fn weights_and_edges_may_be_missing(world: &Group, dir: &Path) -> Result<()> {
    for text in ["1 2\n", "source,target,type\n1,2,Directed\n"] {
        let part = io::read_edge_list(world, file(world, dir, "a", text)?)?;
        assert_eq!((edges(world, &part)?, part.weighted), (vec![(1, 2, 1.0)], false));
    }
    for text in ["", "# nothing\n", "source,target\n"] {
        assert_eq!(io::read_edge_list(world, file(world, dir, "a", text)?)?, GraphPart::default());
    }
    Ok(())
}

fn the_first_bad_edge_is_named(world: &Group, dir: &Path) -> Result<()> {
    let cases = [
        ("7", "needs a source and a target"),
        ("7 8", "has 2 fields, but the first edge has 3"),
        ("7 8 9 10", "has 4 fields"),
        ("7 8,5", "has 2 fields"),
        ("7 8\u{a0}000", "has 2 fields"),
        ("7 x 1", "the target \"x\" is not a number"),
        ("-7 8 1", "the source \"-7\" is not between 0 and"),
        ("7 8 1,234", "write a decimal point"),
        ("7 8 nan", "the weight is NaN"),
        ("#REF!,8,1", "the source \"#REF!\" is not a number"),
        ("7,8,\"1,200.5\"", "the weight \"1,200.5\""),
        ("from to weight", "start a title or a comment with `#`"),
    ];
    for (bad, cause) in cases {
        let path = file(world, dir, "a", format!("a b c\n1 2 3\n\n# 4\n{bad}\n4 5 6\nworse\n"))?;
        assert_refused(io::read_edge_list(world, &path), &path, Some(5), cause);
    }
    let path = file(world, dir, "a", "source,target,weight\n1,2,\n2,3,4\n")?;
    assert_refused(io::read_edge_list(world, &path), &path, Some(2), "up to the weight, has 3");
    let path = file(world, dir, "a", "%%MatrixMarket matrix coordinate real general\n1 1 0\n")?;
    assert_refused(io::read_edge_list(world, &path), &path, Some(1), "a Matrix Market file");
    Ok(())
}

fn adjacency_lists_keep_vertices_without_edges(world: &Group, dir: &Path) -> Result<()> {
    let mut texts = as_people_save("1 2 30\n4\n2 1\n", '#');
    texts.extend(["vertex\tneighbours\n1\t2,30\n4\t\n2\t1".into(), "1: 2 30\n4:\n2 : 1\n".into()]);
    texts.extend(["1|2|30\n4\n2|1\n".into(), "1,\"[2, 30]\"\n4,[]\n2: [1]\n".into()]);
    for text in texts {
        let part = io::read_adjacency_list(world, file(world, dir, "a", &text)?)?;
        assert_eq!(edges(world, &part)?, [(1, 2, 1.0), (1, 30, 1.0), (2, 1, 1.0)], "{text:?}");
        assert_eq!(joined(world, part.vertices)?, [1, 4, 2]);
    }
    let mut degrees = Vec::new();
    io::for_each_adjacency(world, dir.join("a"), |vertex, others| {
        degrees.push((vertex, others.len()))
    })?;
    assert_eq!(joined(world, degrees)?, [(1, 2), (4, 0), (2, 1)]);

    let path = file(world, dir, "a", "1 2\n2 3:0.5\n")?;
    assert_refused(
        io::read_adjacency_list(world, &path),
        &path,
        Some(2),
        "the neighbour \"3:0.5\"",
    );
    Ok(())
}

fn graphalytics_needs_both_files(world: &Group, dir: &Path) -> Result<()> {
    let path = file(world, dir, "g.e", "1 5 0.25\n")?;
    assert_refused(io::read_graphalytics(world, &path), &dir.join("g.v"), None, "No such file");
    let part = io::read_graphalytics(world, file(world, dir, "g.v", "id\r\n1\r\n5\r\n9")?)?;
    assert_eq!(edges(world, &part)?, [(1, 5, 0.25)]);
    assert_eq!(joined(world, part.vertices)?, [1, 5, 9]);

    file(world, dir, "h.e.gz", gzip("1 5\n5 x\n"))?;
    let source = Source::new(file(world, dir, "h.v.gz", gzip("1\ny\n5\n"))?).skip_bad_records(true);
    assert_eq!(joined(world, io::read_graphalytics(world, &source)?.vertices)?, [1, 5]);
    assert_eq!(source.skipped().count(), 2);
    Ok(())
}

testkit::everywhere!(
    any_way_of_saving_gives_the_same_edges,
    weights_and_edges_may_be_missing,
    the_first_bad_edge_is_named,
    adjacency_lists_keep_vertices_without_edges,
    graphalytics_needs_both_files
);
