//! Edge lists as other programs write them.

use std::path::Path;

use armi::{Group, Result};
use pcontainers::io::{self, Assumption, EdgeList, Source};

use super::{assert_refused, file, joined};

type Edges = Vec<(u64, u64, f64)>;

/// The edges in order of their vertices, and what was assumed.
fn read(
    world: &Group,
    list: &EdgeList,
    source: impl Into<Source>,
) -> Result<(Edges, Vec<Assumption>)> {
    let mut own = Vec::new();
    let summary =
        list.for_each(world, source, |edge| own.push((edge.source, edge.target, edge.data)))?;
    let mut edges = joined(world, own)?;
    edges.sort_by_key(|&(source, target, _)| (source, target));
    Ok((edges, summary.assumptions))
}

fn assert_all_give(
    world: &Group,
    dir: &Path,
    texts: &[&str],
    weights: Option<[f64; 2]>,
) -> Result<()> {
    let [first, second] = weights.unwrap_or([1.0; 2]);
    for text in texts {
        let part = io::read_edge_list(world, file(world, dir, "a", text)?)?;
        let edges =
            joined(world, part.edges.iter().map(|edge| (edge.source, edge.target, edge.data)))?;
        assert_eq!(edges, [(10, 20, first), (20, 30, second)], "{text:?}");
        assert_eq!(part.weighted, weights.is_some(), "{text:?}");
    }
    Ok(())
}

fn cells_may_be_empty_or_hold_text(world: &Group, dir: &Path) -> Result<()> {
    let texts = [
        "source\ttarget\tlanes\tweight\tyear\n10\t20\t\t5\t2020\n20\t30\t2\t2.5\t\n",
        "source\ttarget\tlanes\tweight\tyear\n10\t20\t2\t5\t\n20\t30\t\t2.5\t2020\n",
        "source\ttarget\tkind\tweight\n10\t20\tmain road\t5\n20\t30\t1 2\t2.5\n",
        "name\tfrom\tto\tweight\n\t10\t20\t5\nA 7\t20\t30\t2.5\n",
        "name,from,to,weight\n12 Main St,10,20,5\n\"a, b\",20,30,2.5\n",
        "10\t20\t5\tmain road\n20\t30\t2.5\t\n",
        "u,v,km,note\n10,20,5,\n20,30,2.5,wet\n",
        "source|target|weight\n10|20|5\n20 | 30 | 2,5\n",
        "weight,a,b\n5,10,20\n2.5,20,30\n",
        // Here tabs only line the columns up.
        "source\ttarget\tweight\n10\t\t20\t\t5\n20\t30\t\t2.5\n",
        "\t10\t20\t5\n20\t\t30 2.5\n",
    ];
    assert_all_give(world, dir, &texts, Some([5.0, 2.5]))?;
    let texts = [
        "u,v,kind\n10,20,friend\n20,30,7\n",
        "10 20 friend\n20 30 foe\n",
        "10\t20\tgood friend\n20\t30\tfoe\n",
        "u,v,since\n10,20,2020-01-31\n20,30,2021-02-01\n",
        "Node 1,Node 2\n10,20\n20,30\n",
    ];
    assert_all_give(world, dir, &texts, None)
}

fn an_index_column_is_passed_over(world: &Group, dir: &Path) -> Result<()> {
    let texts = [
        ",u,v\n0,10,20\n1,20,30\n",
        "\ta\tb\n0\t10\t20\n1\t20\t30\n",
        " a b\n0 10 20\n1 20 30\n",
        ",0,1\n0,10,20\n1,20,30\n",
        ",Unnamed: 0,a,b\n0,0,10,20\n1,1,20,30\n",
        "index,a,b\n0,10,20\n1,20,30\n",
        "id,u,v\n7,10,20\n8,20,30\n",
        "\"from\" \"to\"\n\"1\" 10 20\n\"2\" 20 30\n",
        "\"\",\"V1\",\"V2\"\n\"1\",10,20\n\"2\",20,30\n",
    ];
    assert_all_give(world, dir, &texts, None)?;
    let texts = [
        "\"from\"\t\"to\"\t\"weight\"\n\"1\"\t10\t20\t5\n\"2\"\t20\t30\t2.5\n",
        ",a,b,c\n0,10,20,5\n1,20,30,2.5\n",
    ];
    assert_all_give(world, dir, &texts, Some([5.0, 2.5]))
}

fn the_lists_of_networkx_are_read(world: &Group, dir: &Path) -> Result<()> {
    assert_all_give(world, dir, &["10 20 {}\n20 30 {'kind': 'weight'}\n"], None)?;
    let texts = [
        "10 20 {}\n20 30 {'weight': 2.5}\n",
        "10,20,{'weight': 1}\n20,30,{'a': \"it's, 'weight': 9\", 'b': {'weight': 8}, 'weight': np.float64(2.5)}\n",
    ];
    assert_all_give(world, dir, &texts, Some([1.0, 2.5]))?;
    let path = file(world, dir, "a", "1 2 {'weight': 3, 'km': 4}\n")?;
    assert_eq!(read(world, &EdgeList::new().weight("km"), &path)?.0, [(1, 2, 4.0)]);
    assert_refused(EdgeList::new().weight("m").read(world, &path), &path, None, "no edge has");
    Ok(())
}

fn a_title_is_passed_over_or_named(world: &Group, dir: &Path) -> Result<()> {
    let texts = [
        "Road network\nsource target\n10 20\n20 30\n",
        "Roads of 2020,\nas of 3 May,\n,\na,b\n10,20\n20,30\n",
        "\"from\n(id)\",to\n10,20\n20,30\n",
    ];
    assert_all_give(world, dir, &texts, None)?;
    for text in ["ann bo\nbo cy\n1 2\n", "Roads of 2020\n1 2\n"] {
        let path = file(world, dir, "a", text)?;
        assert_refused(io::read_edge_list(world, &path), &path, Some(1), "start a title");
    }
    Ok(())
}

fn a_guess_is_told_and_a_setting_decides(world: &Group, dir: &Path) -> Result<()> {
    let new = EdgeList::new;
    let weight = |column: &str| Assumption::Weight(column.to_owned());
    let ends = Assumption::Ends("column 1 (id)".into(), "column 2 (a)".into());
    let cases = [
        (
            "source,target,timestamp\n1,2,17\n",
            (1, 2, 17.0),
            weight("column 3 (timestamp)"),
            new().unweighted(),
            (1, 2, 1.0),
        ),
        ("1 2 17 4\n", (1, 2, 17.0), weight("column 3"), new().weight(4), (1, 2, 4.0)),
        (
            "from,to,kind,Km\n1,2,x,4\n",
            (1, 2, 1.0),
            Assumption::NoWeight,
            new().weight("km"),
            (1, 2, 4.0),
        ),
        ("id,a,b\n7,1,2\n", (7, 1, 2.0), ends, new().ends("a", 3), (1, 2, 1.0)),
        (
            "0,1\n5,6\n",
            (0, 1, 1.0),
            Assumption::NoHeader("0,1".into()),
            new().header(true),
            (5, 6, 1.0),
        ),
        (
            "from to\n1 5 6\n2 6 7\n",
            (1, 5, 6.0),
            Assumption::NoIndexColumn,
            new().index_column(true),
            (5, 6, 1.0),
        ),
    ];
    for (text, guessed, assumption, list, chosen) in cases {
        let path = file(world, dir, "a", text)?;
        let (edges, assumptions) = read(world, &new(), &path)?;
        assert_eq!((edges[0], &assumptions[0]), (guessed, &assumption), "{text:?}");
        let (edges, assumptions) = read(world, &list, &path)?;
        assert_eq!((edges[0], assumptions), (chosen, vec![]), "{text:?}");
    }
    let path = file(world, dir, "a", "source,target,weight,year\n1,2,3,4\n")?;
    assert_eq!(read(world, &new(), &path)?.1, []);
    let refusal = "no column is called \"km\", in \"source, target, weight, year\"";
    assert_refused(new().weight("km").read(world, &path), &path, None, refusal);
    assert_refused(new().weight(5).read(world, &path), &path, None, "there is no column 5");
    Ok(())
}

fn a_gap_never_shifts_a_column(world: &Group, dir: &Path) -> Result<()> {
    let cases = [
        (
            "source\ttarget\tweight\tyear\n1\t2\t3\t4\n1\t2\t\t4\n",
            "the weight is missing from column 3",
        ),
        (
            "source\ttarget\tweight\tyear\n1\t2\t3\t\n1\t\t3\t4\n",
            "the target is missing from column 2",
        ),
        ("a,b,km\n1,2,NA\n1,2,3\n", "column 3 (km) has a number here, but not in the first edge"),
        ("\n1 2 O.5\n1 2 3\n", "column 3 has a number here"),
        ("\n1 2 {}\n1 2 3\n", "not two vertices and a dictionary"),
        (
            "\n\n%%matrixmarket matrix coordinate real general\n3 3 1\n2 1 1\n",
            "a Matrix Market file",
        ),
    ];
    for (text, cause) in cases {
        let path = file(world, dir, "a", text)?;
        assert_refused(io::read_edge_list(world, &path), &path, Some(3), cause);
    }
    Ok(())
}

fn parts_have_their_own_header_or_the_first(world: &Group, dir: &Path) -> Result<()> {
    file(world, dir, "parts/a", "weight,to,from\n0.5,2,1\n")?;
    file(world, dir, "parts/b", "1.5,3,2\n")?;
    file(world, dir, "parts/c", "src\tdst\tweight\n3\t4\t2.5\n")?;
    file(world, dir, "parts/_SUCCESS", "done\n")?;
    let (edges, _) = read(world, &EdgeList::new(), dir.join("parts"))?;
    assert_eq!(edges, [(1, 2, 0.5), (2, 3, 1.5), (3, 4, 2.5)]);
    let path = file(world, dir, "parts/d", "src,dst\n4,5\n")?;
    assert_refused(io::read_edge_list(world, dir.join("parts")), &path, Some(2), "one has none");
    Ok(())
}

fn a_skipped_first_edge_does_not_set_the_columns(world: &Group, dir: &Path) -> Result<()> {
    let source =
        Source::new(file(world, dir, "a", "1 2\n2 3 4\n3 x 5\n4 5 6\n")?).skip_bad_records(true);
    assert_eq!(read(world, &EdgeList::new(), &source)?.0, [(2, 3, 4.0), (4, 5, 6.0)]);
    assert_eq!(source.skipped().count(), 2);
    Ok(())
}

testkit::everywhere!(
    cells_may_be_empty_or_hold_text,
    an_index_column_is_passed_over,
    the_lists_of_networkx_are_read,
    a_title_is_passed_over_or_named,
    a_guess_is_told_and_a_setting_decides,
    a_gap_never_shifts_a_column,
    parts_have_their_own_header_or_the_first,
    a_skipped_first_edge_does_not_set_the_columns
);
