//! Rows in the format that a file's name says.

use std::fs;
use std::path::Path;

use armi::{Group, Result};
use pcontainers::PVector;
use pcontainers::io::{self, Source};
use serde::{Deserialize, Serialize};

use super::{assert_refused, file, gzip, joined, pipe};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Note {
    id: usize,
    text: String,
}

/// In JSON, its quotes would open a field of CSV that never closes.
fn note(id: usize) -> Note {
    Note { id, text: "a\n,".to_owned() }
}

fn notes(world: &Group, source: impl Into<Source>) -> Result<Vec<Note>> {
    io::read_rows(world, source)?.get_range(..)
}

fn a_folder_may_mix_formats(world: &Group, dir: &Path) -> Result<()> {
    let mut names = vec!["a.jsonl", "b.csv.gz", "c.TSV", "d.ndjson.gz", "e", "f.jsonl"];
    if cfg!(feature = "parquet") {
        names.extend(["g.parquet", "h.csv", "i.pq"]);
    }
    for (part, name) in names.iter().enumerate() {
        io::write_rows(&PVector::from_fn(world, 7, |row| note(7 * part + row))?, dir.join(name))?;
    }
    file(world, dir, "_SUCCESS", "done")?;
    let expected = Vec::from_iter((0..7 * names.len()).map(note));
    assert_eq!(notes(world, dir)?, expected);

    let mut streamed = Vec::new();
    io::for_each_row(world, dir, |note: Note| streamed.push(note))?;
    let mut streamed = joined(world, streamed)?;
    streamed.sort();
    assert_eq!(streamed, expected);

    for (name, start) in [("a.jsonl", "{\"id\":0,"), ("c.TSV", "id\ttext\n"), ("e", "id,text\n")] {
        assert!(fs::read_to_string(dir.join(name))?.starts_with(start), "{name}");
    }
    Ok(())
}

fn a_part_without_a_header_cannot_follow_another_format(world: &Group, dir: &Path) -> Result<()> {
    file(world, dir, "b.csv", "text,id\n1,2\n")?;
    let bare = file(world, dir, "c.csv", "3,4\n")?;
    assert_eq!(notes(world, dir)?[1], Note { id: 4, text: "3".to_owned() });
    file(world, dir, "a.jsonl", r#"{"id": 0, "text": ""}"#)?;
    assert_refused(notes(world, dir), &bare, Some(1), "needs a header");
    Ok(())
}

fn a_pipe_is_known_by_its_start(world: &Group, dir: &Path) -> Result<()> {
    let json = pipe(world, dir, "a", "\n{\"id\": 0, \"text\": \"a\\n,\"}")?;
    let csv = pipe(world, dir, "b", "text,id\n\"a\n,\",1")?;
    assert_eq!(notes(world, Source::list([json, csv]))?, [note(0), note(1)]);
    Ok(())
}

fn bad_rows_of_all_formats_are_counted_together(world: &Group, dir: &Path) -> Result<()> {
    let parts = [
        file(world, dir, "a.csv", "id,text\n0,\"a\n,\"\nx,y\n")?,
        file(world, dir, "c.json.gz", gzip("{\"id\": 1, \"text\": \"a\\n,\"}\n{\"id\": 2}\n"))?,
    ];
    #[cfg(feature = "parquet")]
    io::write_rows(&PVector::<Note>::from_local(world, Vec::new())?, dir.join("b.parquet"))?;
    assert_refused(notes(world, dir), &parts[0], Some(4), "\"x\" is not a number");
    let source = Source::new(dir).skip_bad_records(true);
    assert_eq!(notes(world, &source)?, [note(0), note(1)]);
    let skipped = source.skipped();
    assert!(skipped.first().iter().map(|bad| (&bad.path, bad.line)).eq(parts.iter().zip([4, 2])));
    io::for_each_row(world, &source, |_: Note| {})?;
    assert_eq!(source.skipped(), skipped);
    Ok(())
}

fn a_format_that_is_not_there_is_named(world: &Group, dir: &Path) -> Result<()> {
    let refused = |name: &str, cause| {
        let path = dir.join(name);
        assert_refused(io::check_rows_writable(world, &path), &path, None, cause);
    };
    refused("a.xlsx", "must end in .csv");
    refused("a.parquet.gz", "must end in .parquet");
    refused("missing/a.csv", "No such file");
    if !cfg!(feature = "parquet") {
        refused("a.parquet", "the feature `parquet`");
        let path = file(world, dir, "a.parquet", "PAR1")?;
        assert_refused(notes(world, dir), &path, None, "the feature `parquet`");
    }
    Ok(())
}

testkit::everywhere!(
    a_folder_may_mix_formats,
    a_part_without_a_header_cannot_follow_another_format,
    a_pipe_is_known_by_its_start,
    bad_rows_of_all_formats_are_counted_together,
    a_format_that_is_not_there_is_named
);
