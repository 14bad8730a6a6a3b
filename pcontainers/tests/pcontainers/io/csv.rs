use std::collections::BTreeMap;
use std::path::Path;

use armi::{Group, Result, Runtime, Wire};
use pcontainers::PVector;
use pcontainers::io::{self, Csv};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::{Deserialize, Serialize};

use super::{as_people_save, assert_refused, file, joined};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    item: String,
    unit_price: f64,
    count: Option<u8>,
}

fn sale(item: &str, unit_price: f64, count: Option<u8>) -> Sale {
    Sale { item: item.to_owned(), unit_price, count }
}

fn read<T: Wire + Clone>(world: &Group, settings: Csv, path: &Path) -> Result<Vec<T>> {
    joined(world, settings.read_local(world, path)?)
}

fn any_way_of_saving_gives_the_same_records(world: &Group, dir: &Path) -> Result<()> {
    let rows = "tea,2.5,3\n\"6\"\" nail\",0.125,\n";
    let clean = format!("item,unit_price,count\n{rows}");
    let mut texts = as_people_save(&clean, '#');
    texts.extend(["\t", ";", " , "].map(|separator| clean.replace(',', separator)));
    texts.extend([
        rows.to_owned(),
        format!("# {clean}"),
        format!("sep=|\n{}", clean.replace(',', "|")),
        format!("{},,,\n", clean.replace('\n', ",\n")),
        "Count;Note;Unit Price;ITEM\n3.0;a,b;2,5;tea\n;;0,125;6\" nail\n".to_owned(),
    ]);
    for text in texts {
        let sales = io::read_csv::<Sale>(world, file(world, dir, "a", &text)?)?.get_range(..)?;
        assert_eq!(sales, [sale("tea", 2.5, Some(3)), sale("6\" nail", 0.125, None)], "{text:?}");
    }
    Ok(())
}

fn records_need_not_be_structs(world: &Group, dir: &Path) -> Result<()> {
    let path = file(world, dir, "a", "x,y\n1,2\n")?;
    assert_eq!(read::<(u8, f32)>(world, Csv::new(), &path)?, [(1, 2.0)]);
    assert_eq!(read::<Vec<String>>(world, Csv::new(), &path)?, [["x", "y"], ["1", "2"]]);
    assert_eq!(read::<Vec<String>>(world, Csv::new().header(true), &path)?, [["1", "2"]]);
    let map = BTreeMap::from([("x".to_owned(), 1u8), ("y".to_owned(), 2)]);
    assert_eq!(read::<BTreeMap<String, u8>>(world, Csv::new(), &path)?, [map]);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Size {
        Small,
        Large,
    }
    type Mixed = (Size, [bool; 2], char, Option<f32>, String, Vec<i128>);
    let path = file(world, dir, "a", "Large;TRUE;false;é;;1,5;-2,0;1e30\n")?;
    let mixed = (Size::Large, [true, false], 'é', None, "1,5".into(), vec![-2, 10_i128.pow(30)]);
    assert_eq!(read::<Mixed>(world, Csv::new(), &path)?, [mixed]);
    let path = file(world, dir, "a", "1,Small\n2,Huge\n")?;
    let refused = read::<(u8, Size)>(world, Csv::new(), &path);
    assert_refused(refused, &path, Some(2), "column 2: \"Huge\" is none of Small, Large");
    for text in ["", "item,unit_price,count"] {
        assert_eq!(read::<Sale>(world, Csv::new(), &file(world, dir, "a", text)?)?, []);
    }
    Ok(())
}

fn the_first_bad_record_is_named(world: &Group, dir: &Path) -> Result<()> {
    let cases: [(&[u8], &str); 8] = [
        (b"b,1e999,1", "\"1e999\" is too large for f64"),
        (b"b,n/a,1", "column 2 (unit_price): \"n/a\" is not a number"),
        (b"b,1,256", "column 3 (count): \"256\" is out of its type's range"),
        (b"b,1", "has 2 fields, but the first has 3"),
        (b"b,1,5,2", "has 4 fields"),
        (b"\"b\"c,1,1", "text follows a closing quote"),
        (b"\"b,1,1", "never closes"),
        (b"caf\xe9,1,1", "not UTF-8"),
    ];
    for (bad, cause) in cases {
        let text = [b"item,unit_price,count\n\"a\n\n\",1,1\n\n", bad, b"\nc,1,1\nworse\n"].concat();
        let path = file(world, dir, "a", text)?;
        assert_refused(read::<Sale>(world, Csv::new(), &path), &path, Some(6), cause);
    }
    let path = file(world, dir, "a", "1,2\n# 3,x\n#VALUE!,4\n")?;
    assert_refused(read::<(u8, u8)>(world, Csv::new(), &path), &path, Some(3), "#VALUE!");
    Ok(())
}

fn what_is_ambiguous_takes_a_setting(world: &Group, dir: &Path) -> Result<()> {
    let cases = [
        ("item;unit_price\n#1;1.25\n", 2, "Csv::comments", Csv::new().comments(false), "#1"),
        (
            "item;unit_price\na;1,250\n",
            2,
            "Csv::decimal_comma",
            Csv::new().decimal_comma(true),
            "a",
        ),
        ("Sales\n\nitem;unit_price\na;1.25\n", 1, "Csv::skip_lines", Csv::new().skip_lines(1), "a"),
        ("was;preis;zahl\na;1.25;\n", 1, "Csv::header", Csv::new().header(true), "a"),
    ];
    for (text, line, advice, settings, item) in cases {
        let path = file(world, dir, "a", text)?;
        assert_refused(read::<Sale>(world, Csv::new(), &path), &path, Some(line), advice);
        assert_eq!(read::<Sale>(world, settings, &path)?, [sale(item, 1.25, None)]);
    }
    Ok(())
}

fn text_stays_text_when_written(world: &Group, dir: &Path) -> Result<()> {
    let sales =
        [sale("=1+1", -2.0, None), sale(" a;\"b\"\n", 0.1, Some(1)), sale("#", 1e300, None)];
    let path = dir.join("a");
    io::write_csv(&PVector::from_fn(world, 3, |index| sales[index].clone())?, &path)?;
    let expected =
        "item,unit_price,count\n\"'=1+1\",-2.0,\n\" a;\"\"b\"\"\n\",0.1,1\n\"#\",1e300,\n";
    assert_eq!(std::fs::read_to_string(&path)?.replace("e+", "e"), expected);
    assert_eq!(read::<Sale>(world, Csv::new(), &path)?, sales);
    Ok(())
}

testkit::everywhere!(
    any_way_of_saving_gives_the_same_records,
    records_need_not_be_structs,
    the_first_bad_record_is_named,
    what_is_ambiguous_takes_a_setting,
    text_stays_text_when_written
);

#[test]
fn a_split_may_fall_on_every_byte_of_a_quoted_field() -> Result<()> {
    // The first field holds what looks like rows, a comment and a closing quote.
    let rows = "\"a\nb,2\n# c\n\"\"\n\"\",3\n\",1\r\n# \"\n5\",2\n\"\n\",3\n\"\",4\n";
    let expected = [("a\nb,2\n# c\n\"\n\",3\n", 1), ("5\"", 2), ("\n", 3), ("", 4)];
    let expected = expected.map(|(text, number)| (text.to_owned(), number));
    let dir = tempfile::tempdir()?;
    let check = |world: &Group, text: String| {
        let path = file(world, dir.path(), "a", &text)?;
        assert_eq!(read::<(String, u8)>(world, Csv::new(), &path)?, expected, "{text:?}");
        Ok(())
    };
    // Blank lines move the one split of two locations over the rows, a byte at a time.
    Runtime::threads(2).run(|world| {
        (0..=rows.len()).try_for_each(|before| {
            check(world, "\n".repeat(before) + rows + &"\n".repeat(rows.len() - before))
        })
    })?;
    // And here there is a split at every byte at once.
    Runtime::simulated(rows.len(), 0).run(|world| check(world, rows.to_owned()))?;
    Ok(())
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_comes_back(
        rows in prop::collection::vec(["[a1 ,;\t\"\n\r#='é-]{0,5}", "[a1 ,;\t\"\n\r#='é-]{0,5}"], 0..12),
        locations in 1..6usize,
    ) {
        let dir = tempfile::tempdir()?;
        let path = dir.path().join("a");
        let back = Runtime::simulated(locations, 0).run(|world| {
            io::write_csv(&PVector::from_fn(world, rows.len(), |index| rows[index].clone())?, &path)?;
            Csv::new().read_local::<[String; 2]>(world, &path)
        })?;
        prop_assert_eq!(back.concat(), rows);
    }
}
