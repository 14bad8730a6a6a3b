//! CSV files as databases, R, NumPy and Spark write them.

use std::collections::BTreeMap;
use std::path::Path;

use armi::{Group, Result, Wire};
use pcontainers::io::{self, Csv, Source};
use serde::{Deserialize, Serialize};

use super::{assert_refused, file, gzip};

type Map = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Score {
    id: u8,
    score: Option<f64>,
}

fn read<T: Wire + Clone>(world: &Group, dir: &Path, text: &str) -> Result<Vec<T>> {
    io::read_csv(world, file(world, dir, "a", text)?)?.get_range(..)
}

fn map<const N: usize>(entries: [(&str, &str); N]) -> Map {
    entries.into_iter().map(|(name, text)| (name.to_owned(), text.to_owned())).collect()
}

fn a_header_may_be_a_comment(world: &Group, dir: &Path) -> Result<()> {
    let expected = [map([("id", "1"), ("name", "ann")]), map([("id", "2"), ("name", "bo")])];
    for top in ["#id,name", "# id,name", "# people\n#id,name", "# made by me, today\nid,name"] {
        assert_eq!(read::<Map>(world, dir, &format!("{top}\n1,ann\n2,bo\n"))?, expected, "{top}");
    }
    let path = file(world, dir, "a", "#old,header\nid,name\n1,ann\n2,bo\n")?;
    assert_eq!(Csv::new().comments(true).read::<Map>(world, path)?.get_range(..)?, expected);
    Ok(())
}

fn a_map_loses_no_column(world: &Group, dir: &Path) -> Result<()> {
    let path = dir.join("a");
    assert_refused(read::<Map>(world, dir, "a,b,a\n1,2,3\n"), &path, Some(1), "named \"a\"");
    assert_refused(read::<Map>(world, dir, ",,b\n,1,2\nx,y,3\n"), &path, Some(3), "has no name");
    assert_eq!(
        read::<Map>(world, dir, "a,,,b\n1,,,2\n")?,
        [map([("a", "1"), ("", ""), ("b", "2")])]
    );
    // A struct has no use for these two.
    assert_eq!(read::<Score>(world, dir, "x,id,x\n1,2,3\n")?, [Score { id: 2, score: None }]);
    Ok(())
}

fn a_word_for_nothing_is_none_unless_it_is_a_value(world: &Group, dir: &Path) -> Result<()> {
    for word in ["NA", "\\N", "NULL", "None", "\"NA\""] {
        let scores = read::<Score>(world, dir, &format!("id,score\n1,2.5\n2,{word}\n3,{word}\n"))?;
        assert!(scores.iter().map(|row| row.score).eq([Some(2.5), None, None]), "{word}");
    }
    type Row = (Option<String>, Option<u8>, Option<bool>);
    assert_eq!(read::<Row>(world, dir, "NA,NA,NA\n")?, [(Some("NA".into()), None, None)]);
    assert_refused(read::<(u8, f64)>(world, dir, "1,NA\n"), &dir.join("a"), Some(1), "\"NA\"");
    assert_refused(read::<Score>(world, dir, "1,NB\n"), &dir.join("a"), Some(1), "\"NB\"");
    Ok(())
}

fn booleans_are_read_as_databases_spell_them(world: &Group, dir: &Path) -> Result<()> {
    for (yes, no) in [("1", "0"), ("t", "f"), ("T", "F"), ("True", "FALSE"), ("yes", "no")] {
        let rows = read::<(u8, bool)>(world, dir, &format!("id,ok\n1,{yes}\n2,{no}\n"))?;
        assert_eq!(rows, [(1, true), (2, false)]);
    }
    assert_refused(read::<(u8, bool)>(world, dir, "1,2\n"), &dir.join("a"), Some(1), "neither");
    Ok(())
}

fn a_bar_separates_unless_it_is_text(world: &Group, dir: &Path) -> Result<()> {
    assert_eq!(
        read::<Score>(world, dir, "id|score\n1|2,5\n")?,
        [Score { id: 1, score: Some(2.5) }]
    );
    assert_eq!(
        read::<(u8, String)>(world, dir, "1|a, b|\n2|c|\n")?,
        [(1, "a, b".into()), (2, "c".into())]
    );
    assert_eq!(read::<Map>(world, dir, "a|b\n1|2\n")?, [map([("a", "1"), ("b", "2")])]);
    assert_eq!(read::<String>(world, dir, "a|b\nc|d\n")?, ["a|b", "c|d"]);
    assert_eq!(read::<[String; 2]>(world, dir, "a|b,c\nd|e,f\n")?, [["a|b", "c"], ["d|e", "f"]]);
    Ok(())
}

fn each_part_may_have_its_own_header(world: &Group, dir: &Path) -> Result<()> {
    let parts = [
        file(world, dir, "1", "score,id\n0.5,1\n")?,
        file(world, dir, "2.gz", gzip("id,score\n2,0.5\n"))?,
        file(world, dir, "3", "0.5,3\n")?,
        file(world, dir, "4", "\u{feff}Note;ID;Score\r\nx;4;0,5\r\n")?,
        file(world, dir, "5", "score,id\n")?,
    ];
    let expected = [1, 2, 3, 4].map(|id| Score { id, score: Some(0.5) });
    assert_eq!(io::read_csv::<Score>(world, dir)?.get_range(..)?, expected);
    let by_position = io::read_csv::<[f64; 2]>(world, Source::list(&parts[..2]));
    assert_refused(by_position, &parts[1], Some(1), "\"id\" is in another place");
    Ok(())
}

fn a_stray_quote_is_never_skipped_with_the_rows_after_it(world: &Group, dir: &Path) -> Result<()> {
    let path = file(world, dir, "a", "1,a\n2,\"b\n3,c\n4,d\n")?;
    let outcome = io::read_csv::<(u8, String)>(world, Source::new(&path).skip_bad_records(true));
    assert_refused(outcome, &path, Some(2), "never closes");
    Ok(())
}

fn a_header_that_does_not_fit_is_never_skipped(world: &Group, dir: &Path) -> Result<()> {
    for (header, cause) in [("key,score", "no such column"), ("id,id", "names it twice")] {
        let path = file(world, dir, "a", format!("{header}\n1,2\n"))?;
        let outcome = io::read_csv::<Score>(world, Source::new(&path).skip_bad_records(true));
        assert_refused(outcome, &path, Some(2), cause);
    }
    let titled = read::<Map>(world, dir, "Scores\nid,score\n1,2\n");
    assert_refused(titled, &dir.join("a"), Some(2), "`Csv::skip_lines` if that is a title");
    Ok(())
}

fn a_flattened_map_loses_no_column(world: &Group, dir: &Path) -> Result<()> {
    #[derive(Debug, Deserialize)]
    struct Flat<T> {
        id: u8,
        #[serde(flatten)]
        rest: T,
    }
    #[derive(Debug, Deserialize)]
    struct Known {
        size: u8,
    }
    type Rest = BTreeMap<String, u8>;

    let path = file(world, dir, "a", "id,tag,size,tag\nbad,2,3,4\n1,2,3,4\n")?;
    let source = Source::new(&path).skip_bad_records(true);
    let outcome = Csv::new().read_local::<Flat<Rest>>(world, &source);
    assert_refused(outcome, &path, Some(1), "two columns are named \"tag\"");

    // A flattened struct does not read the repeated columns, so it loses nothing.
    let rows = Csv::new().read_local::<Flat<Known>>(world, &source)?;
    assert!(rows.iter().all(|row| (row.id, row.rest.size) == (1, 3)));
    assert_eq!(world.all_reduce(rows.len(), |a, b| a + b)?, 1);

    let path = file(world, dir, "a", ",,id\n7,8,1\n")?;
    let outcome = Csv::new().read_local::<Flat<Rest>>(world, &path);
    assert_refused(outcome, &path, Some(2), "a map keeps only one of them");
    Ok(())
}

testkit::everywhere!(
    a_flattened_map_loses_no_column,
    a_header_that_does_not_fit_is_never_skipped,
    a_header_may_be_a_comment,
    a_map_loses_no_column,
    a_word_for_nothing_is_none_unless_it_is_a_value,
    booleans_are_read_as_databases_spell_them,
    a_bar_separates_unless_it_is_text,
    each_part_may_have_its_own_header,
    a_stray_quote_is_never_skipped_with_the_rows_after_it
);
