//! Headers, nulls and the containers that are written as CSV.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use armi::{Group, Result, Wire};
use pcontainers::io::{self, Csv};
use pcontainers::{PBag, PMap, PSet, PVector};
use serde::{Deserialize, Serialize};

use super::assert_refused;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Total {
    count: u8,
    note: Option<String>,
}

fn total(count: u8, note: Option<&str>) -> Total {
    Total { count, note: note.map(str::to_owned) }
}

/// The text of `rows`, which must read back as they were.
fn written<T>(world: &Group, dir: &Path, settings: &Csv, rows: &[T]) -> Result<String>
where
    T: Wire + Clone + PartialEq + std::fmt::Debug,
{
    let path = dir.join("a");
    settings.write(&PVector::from_fn(world, rows.len(), |index| rows[index].clone())?, &path)?;
    let text = fs::read_to_string(&path)?;
    assert_eq!(settings.read::<T>(world, &path)?.get_range(..)?, rows, "{text:?}");
    Ok(text)
}

fn no_rows_still_have_a_header(world: &Group, dir: &Path) -> Result<()> {
    assert_eq!(written::<Total>(world, dir, &Csv::new(), &[])?, "count,note\n");
    assert_eq!(written::<(String, Total)>(world, dir, &Csv::new(), &[])?, "key,count,note\n");
    assert_eq!(written::<Total>(world, dir, &Csv::new().header(false), &[])?, "");
    assert_eq!(written::<(u8, u8)>(world, dir, &Csv::new(), &[])?, "");
    Ok(())
}

fn a_struct_in_a_tuple_gives_its_columns(world: &Group, dir: &Path) -> Result<()> {
    let rows = [("tea".to_owned(), total(2, Some("green")))];
    assert_eq!(written(world, dir, &Csv::new(), &rows)?, "key,count,note\ntea,2,green\n");
    let named = Csv::new().columns(["item", "n", "kind"]);
    assert_eq!(written(world, dir, &named, &rows)?, "item,n,kind\ntea,2,green\n");
    assert_refused(written(world, dir, &named, &[(1, 2)]), &dir.join("a"), None, "has 3 names");
    Ok(())
}

fn a_null_may_have_a_text(world: &Group, dir: &Path) -> Result<()> {
    let rows = [total(1, None), total(2, Some("")), total(3, Some("NULL"))];
    let text = written(world, dir, &Csv::new().null("NULL"), &rows)?;
    assert_eq!(text, "count,note\n1,NULL\n2,\n3,\"NULL\"\n");
    let text = written(world, dir, &Csv::new().null(""), &rows)?;
    assert_eq!(text, "count,note\n1,\n2,\"\"\n3,NULL\n");
    let blank = written(world, dir, &Csv::new().null(""), &[None::<String>]);
    assert_refused(blank, &dir.join("a"), None, "a blank line");

    io::write_csv(&PVector::from_fn(world, 1, |_| total(2, Some("")))?, dir.join("a"))?;
    assert_eq!(io::read_csv::<Total>(world, dir.join("a"))?.get(0)?, total(2, None));
    Ok(())
}

fn text_is_guarded_unless_that_is_turned_off(world: &Group, dir: &Path) -> Result<()> {
    let rows = [["@name", "-x", "-1.5"].map(String::from)];
    assert_eq!(written(world, dir, &Csv::new(), &rows)?, "\"'@name\",\"'-x\",-1.5\n");
    assert_eq!(written(world, dir, &Csv::new().guard_formulas(false), &rows)?, "@name,-x,-1.5\n");
    assert_eq!(written(world, dir, &Csv::new(), &[vec!["a|b".to_owned()]])?, "\"a|b\"\n");
    Ok(())
}

fn maps_sets_and_bags_are_written_as_vectors_are(world: &Group, dir: &Path) -> Result<()> {
    let (map, set, bag) = (PMap::new(world), PSet::new(world), PBag::new(world));
    // Nothing fences these but the writers.
    for number in (1..4_u8).filter(|_| world.rank() == 0) {
        map.insert(number, total(2 * number, None));
        set.insert(number);
        bag.insert(number / 2);
    }
    let path = dir.join("a");
    let sorted_lines = |outcome: Result<()>| -> Result<String> {
        outcome?;
        let text = fs::read_to_string(&path)?;
        let mut lines = Vec::from_iter(text.lines());
        lines.sort();
        Ok(lines.join(" "))
    };
    assert_eq!(sorted_lines(io::write_csv(&map, &path))?, "1,2, 2,4, 3,6, key,count,note");
    assert_eq!(sorted_lines(io::write_csv(&set, &path))?, "1 2 3");
    assert_eq!(sorted_lines(io::write_csv(&bag, &path))?, "0 1 1");
    assert_eq!(sorted_lines(io::write_numbers(&set, &path))?, "1 2 3");
    assert_eq!(sorted_lines(io::write_numbers(&Rc::new(bag), &path))?, "0 1 1");
    Ok(())
}

testkit::everywhere!(
    no_rows_still_have_a_header,
    a_struct_in_a_tuple_gives_its_columns,
    a_null_may_have_a_text,
    text_is_guarded_unless_that_is_turned_off,
    maps_sets_and_bags_are_written_as_vectors_are
);
