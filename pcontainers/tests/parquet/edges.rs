//! Edge lists.

use std::path::Path;

use armi::{Group, Result};
use arrow_array::{Float32Array, Int32Array, StringArray, UInt64Array};
use pcontainers::io::{self, Assumption, EdgeList, Source};

use super::{array, batch, file, raw_file};

testkit::everywhere!(columns_are_chosen_as_in_text, bad_rows_are_named);

fn columns_are_chosen_as_in_text(world: &Group, dir: &Path) -> Result<()> {
    let table = batch([
        ("city", array(StringArray::from(vec!["New York", "Oslo"]))),
        ("dst", array(UInt64Array::from(vec![u64::MAX, 1]))),
        ("src", array(Int32Array::from(vec![1, 2]))),
        ("km", array(Float32Array::from(vec![0.5, 3.0]))),
    ]);
    let path = file(world, dir.join("edges/part-0.parquet"), &table)?;
    let edges = io::read_edge_list(world, dir.join("edges"))?.edges;
    assert_eq!(world.all_gather(edges)?.concat(), [(1, u64::MAX, 0.5).into(), (2, 1, 3.0).into()]);
    assert_eq!(
        io::for_each_edge(world, &path, |_| ())?.assumptions,
        [Assumption::Weight("column 4 (km)".into())]
    );

    let mut named = Vec::new();
    let list = EdgeList::new().ends("city", 3).unweighted();
    list.for_each_named(world, &path, |from, to, weight| {
        named.push(format!("{from}>{to}={weight}"))
    })?;
    assert_eq!(world.all_gather(named)?.concat(), ["New York>1=1", "Oslo>2=1"]);
    Ok(())
}

fn bad_rows_are_named(world: &Group, dir: &Path) -> Result<()> {
    let sources = array(Int32Array::from(vec![Some(1), None, Some(-1)]));
    let table = batch([("a", sources), ("b", array(Int32Array::from(vec![2, 3, 4])))]);
    let path = file(world, dir.join("g.parquet"), &table)?;
    let error = io::read_edge_list(world, &path).unwrap_err().to_string();
    assert!(error.contains("g.parquet: row 2: the source is null"), "{error}");
    let source = Source::new(&path).skip_bad_records(true);
    let edges = io::read_edge_list(world, &source)?.edges;
    assert_eq!((world.all_gather(edges)?.concat().len(), source.skipped().count()), (1, 2));

    let mixed = Source::list([path, raw_file(world, dir.join("g.txt"), b"1 2\n")?]);
    assert!(io::read_edge_list(world, mixed).unwrap_err().to_string().contains("some are not"));
    Ok(())
}
