use std::collections::BTreeMap;
use std::path::Path;

use armi::{Error, Group, Result};
use pcontainers::io::{self, Source};
use pcontainers::{Distribution, PBag, PMap, PVector};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{assert_refused, file, joined};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    item: String,
    count: Option<u64>,
    prices: Vec<f64>,
}

fn sale(item: &str, count: Option<u64>, prices: &[f64]) -> Sale {
    Sale { item: item.to_owned(), count, prices: prices.to_vec() }
}

fn read(world: &Group, source: impl Into<Source>) -> Result<Vec<Sale>> {
    io::read_jsonl(world, source)?.get_range(..)
}

const CLEAN: &str = r#"{"item":"tea \"1.0\", NaN\n\\","count":3,"prices":[2.5,1.0]}
{"item":"é","count":null,"prices":[]}
"#;

fn clean() -> [Sale; 2] {
    [sale("tea \"1.0\", NaN\n\\", Some(3), &[2.5, 1.0]), sale("é", None, &[])]
}

fn any_way_of_saving_gives_the_same_rows(world: &Group, dir: &Path) -> Result<()> {
    let texts = [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', " \n\n \t\n"),
        CLEAN.replace("\"count\":null", "\"other\":{\"a\":[1]}").replace('é', "\\u00e9"),
        // As Python writes a column of integers that has a gap.
        CLEAN.replace(":3,", ": 3.0, ").replace("null", "NaN"),
    ];
    for text in texts {
        assert_eq!(read(world, file(world, dir, "a", &text)?)?, clean(), "{text:?}");
    }
    assert_eq!(read(world, file(world, dir, "a", "")?)?, []);
    Ok(())
}

fn the_first_bad_line_is_named(world: &Group, dir: &Path) -> Result<()> {
    let cases: [(&[u8], _); 9] = [
        (br#"{"item":"a","count":"x","prices":[]}"#, "field \"count\": invalid type: string \"x\""),
        (
            br#"{"item":"a","count":1.5,"prices":[]}"#,
            "field \"count\": invalid type: floating point",
        ),
        (br#"{"item":"a","prices":[1,NaN]}"#, "field \"prices[1]\": invalid type: null"),
        (br#"{"item":"a"}"#, "missing field `prices`"),
        (br#"{"item":"a","pri"#, "is cut short"),
        (br#"{'item':'a'}"#, "is not JSON: key must be a string at character 2"),
        (br#"{"item":"a","prices":[]},"#, "trailing characters"),
        (br#"[{"item":"a","prices":[]}]"#, "one JSON document"),
        (b"{\"item\":\"\xe9\",\"prices\":[]}", "not UTF-8"),
    ];
    for (bad, cause) in cases {
        let path = file(world, dir, "a", [CLEAN.as_bytes(), b"\n", bad, b"\nworse\n"].concat())?;
        assert_refused(read(world, &path), &path, Some(4), cause);
        let source = Source::new(&path).skip_bad_records(true);
        assert_eq!(read(world, &source)?, clean());
        assert_eq!(source.skipped().count(), 2);
    }
    Ok(())
}

fn rows_are_streamed_and_need_not_be_sendable(world: &Group, dir: &Path) -> Result<()> {
    let path = file(world, dir, "a", CLEAN)?;
    let mut counts = Vec::new();
    io::for_each_jsonl_row(world, &path, |row: Value| counts.extend(row["count"].as_u64()))?;
    assert_eq!(joined(world, counts)?, [3]);
    let counted = |sale: Sale| sale.count.map(drop).ok_or_else(|| Error::other("uncounted"));
    assert_refused(io::try_for_each_jsonl_row(world, &path, counted), &path, Some(2), "uncounted");
    Ok(())
}

fn what_is_written_comes_back_to_the_bit(world: &Group, dir: &Path) -> Result<()> {
    let make = |i: usize| sale("a\nb", Some(u64::MAX - i as u64), &[i as f64 / 4.0]);
    let sales = PVector::from_distribution(world, Distribution::cyclic(40, world.size()), make)?;
    for name in ["a.jsonl", "a.jsonl.gz"] {
        io::write_jsonl(&sales, dir.join(name))?;
        assert_eq!(read(world, dir.join(name))?, Vec::from_iter((0..40).map(make)));
    }
    assert!(std::fs::read(dir.join("a.jsonl.gz"))?.starts_with(b"\x1f\x8b"));
    assert_eq!(read(world, dir.join("a.json*"))?.len(), 80);
    Ok(())
}

fn any_container_is_written_whole_or_not_at_all(world: &Group, dir: &Path) -> Result<()> {
    let path = dir.join("a");
    let map = PMap::<String, u8>::new(world);
    map.insert("tea".to_owned(), 3);
    io::write_jsonl(&map, &path)?;
    assert_eq!(std::fs::read_to_string(&path)?, "[\"tea\",3]\n");

    let bag = PBag::new(world);
    if world.rank() == world.size() - 1 {
        bag.insert(BTreeMap::from([((1, 2), 3)]));
    }
    assert_refused(io::write_jsonl(&bag, &path), &path, None, "key must be a string");
    assert_eq!(std::fs::read_to_string(&path)?, "[\"tea\",3]\n");
    Ok(())
}

testkit::everywhere!(
    any_way_of_saving_gives_the_same_rows,
    the_first_bad_line_is_named,
    rows_are_streamed_and_need_not_be_sendable,
    what_is_written_comes_back_to_the_bit,
    any_container_is_written_whole_or_not_at_all
);
