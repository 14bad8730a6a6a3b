//! Lists whose vertices are any text.

use std::path::Path;

use armi::{Group, Result};
use pcontainers::io::{self, Assumption, EdgeList};

use super::{as_people_save, assert_refused, file, joined};

testkit::everywhere!(
    names_are_read_as_people_write_them,
    a_header_is_told_from_an_edge,
    parts_share_a_header,
    bad_lines_are_named,
    adjacency_lists_are_read
);

/// Each edge as `source>target=weight`, sorted.
fn read(world: &Group, list: EdgeList, path: &Path) -> Result<(String, Vec<Assumption>)> {
    let mut edges = Vec::new();
    let summary = list.for_each_named(world, path, |from, to, weight| {
        edges.push(format!("{from}>{to}={weight}"))
    })?;
    let mut edges = joined(world, edges)?;
    edges.sort();
    Ok((edges.join(" / "), summary.assumptions))
}

fn names_are_read_as_people_write_them(world: &Group, dir: &Path) -> Result<()> {
    let cities = "New York>Zürich=1 / Zürich>Oslo=1";
    let saved = as_people_save("source,target\nNew York,Zürich\nZürich,Oslo\n", '#');
    let others = [
        ("New York\tZürich\nZürich\tOslo\n", cities),
        ("sep=;\nNew York;Zürich\n;\nZürich ; Oslo\n", cities),
        ("\"from\" \"to\"\n\"1\" \"New York\" \"Zürich\"\n\"2\" \"Zürich\" \"Oslo\"\n", cities),
        (",source,target\n0,New York,Zürich\n1,Zürich,Oslo\n", cities),
        ("# FromNode\tToNode\na\t\tb\nb\t\tc # a note\n", "a>b=1 / b>c=1"),
        (
            "\"Doe, J\",\"the \"\"Boss\"\"\",2.5\n5'11\",07,1\n",
            "5'11\">07=1 / Doe, J>the \"Boss\"=2.5",
        ),
        ("a b {'weight': 2, 'x': 'y, z'}\nb c {}\n", "a>b=2 / b>c=1"),
        ("a;b;0,5\nb;c;2\n", "a>b=0.5 / b>c=2"),
        ("#source,target\nC#,F#\n", "C#>F#=1"),
        ("source,target\n", ""),
        ("", ""),
    ];
    for (text, expected) in saved.iter().map(|text| (&**text, cities)).chain(others) {
        let found = read(world, EdgeList::new(), &file(world, dir, "g", text)?)?;
        assert_eq!(found, (expected.to_owned(), vec![]), "{text:?}");
    }
    let hashtags = read(world, EdgeList::new(), &file(world, dir, "g", "#rust,#go\n#go,c\n")?)?;
    assert_eq!(
        hashtags,
        ("#go>c=1 / #rust>#go=1".into(), vec![Assumption::NoComment("#rust,#go".into())])
    );
    Ok(())
}

#[test]
fn no_first_line_goes_without_a_word() -> Result<()> {
    let dir = tempfile::tempdir()?;
    for (text, edges, guess) in [
        ("#a #b\n# note\n#b #c\n", "#a>#b=1 / #b>#c=1", Assumption::NoComment("#a #b".into())),
        ("#made by hand\na b\nb c\n", "a>b=1 / b>c=1", Assumption::Title("#made by hand".into())),
        ("ann,bo\n1,2\n", "1>2=1", Assumption::Header("ann,bo".into())),
        ("km,from,to\n3,a,b\n", "a>b=1", Assumption::NoWeight),
    ] {
        let found = armi::Runtime::threads(2)
            .run(|world| read(world, EdgeList::new(), &file(world, dir.path(), "g", text)?))?;
        assert_eq!(found[0], (edges.to_owned(), vec![guess]));
    }
    Ok(())
}

fn a_header_is_told_from_an_edge(world: &Group, dir: &Path) -> Result<()> {
    let path = file(world, dir, "g", "who,whom\nann,bo\n")?;
    let guessed =
        ("ann>bo=1 / who>whom=1".to_owned(), vec![Assumption::NoHeader("who,whom".into())]);
    assert_eq!(read(world, EdgeList::new(), &path)?, guessed);
    assert_eq!(read(world, EdgeList::new().header(false), &path)?, (guessed.0, vec![]));
    assert_eq!(read(world, EdgeList::new().header(true), &path)?.0, "ann>bo=1");
    assert_eq!(read(world, EdgeList::new().ends("whom", "who"), &path)?.0, "bo>ann=1");

    let path = file(world, dir, "g", "who,whom,calls,minutes\nann,bo,2,30\n")?;
    assert_eq!(read(world, EdgeList::new(), &path)?.0, "ann>bo=2");
    assert_eq!(read(world, EdgeList::new().weight("minutes"), &path)?.0, "ann>bo=30");
    assert_eq!(
        read(world, EdgeList::new(), &file(world, dir, "g", "u v\nv 1\n")?)?.0,
        "u>v=1 / v>1=1"
    );
    Ok(())
}

fn parts_share_a_header(world: &Group, dir: &Path) -> Result<()> {
    file(world, dir, "parts/1.csv", "target,source\nb,a\n")?;
    file(world, dir, "parts/2.csv", "c,b\n")?;
    file(world, dir, "parts/3.csv", "source,target\nc,d\n")?;
    assert_eq!(read(world, EdgeList::new(), &dir.join("parts"))?.0, "a>b=1 / b>c=1 / c>d=1");
    Ok(())
}

fn bad_lines_are_named(world: &Group, dir: &Path) -> Result<()> {
    for (text, line, cause) in [
        (&b"alone\n"[..], 1, "needs a source and a target"),
        (b"a b\nb c\nNew York c\n", 3, "has 3 fields, but the first edge has 2"),
        (b"a,b\nb,c\nc,\n", 3, "the target is missing"),
        (b"a,b\nb,c\n\"c,d\n", 3, "a quote is not closed"),
        (b"a,b,1\nb,c,far\n", 2, "the weight"),
        (b"a,b,NA\nc,d,1\n", 1, "the weight"),
        (b"a,b\nb,Z\xfcrich\n", 2, "not UTF-8"),
    ] {
        let path = file(world, dir, "g", text)?;
        assert_refused(read(world, EdgeList::new(), &path), &path, Some(line), cause);
    }
    Ok(())
}

fn adjacency_lists_are_read(world: &Group, dir: &Path) -> Result<()> {
    let from_networkx = "#-c\n# GMT Thu\n# \na \"b c\" d\nd\n";
    for text in [from_networkx, "a,b c,d\r\nd,,\r\n", "a: b c, d\nd:\n", "a: \"b c\" d\nd\n"] {
        let mut lists = Vec::new();
        let add =
            |vertex: &str, others: &[&str]| lists.push(format!("{vertex}>{}", others.join("+")));
        io::for_each_named_adjacency(world, file(world, dir, "g", text)?, add)?;
        assert_eq!(joined(world, lists)?, ["a>b c+d", "d>"], "{text:?}");
    }
    Ok(())
}
