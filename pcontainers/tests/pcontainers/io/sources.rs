//! Folders, patterns, lists and pipes, and the skipping of bad records.

use std::path::Path;

use armi::{Error, ErrorKind, Group, Result};
use pcontainers::io::{self, Csv, Source};

use super::{assert_refused, file, gzip, joined, pipe};

fn numbers(world: &Group, source: impl Into<Source>) -> Result<Vec<u32>> {
    joined(world, io::read_numbers::<u32>(world, source)?.local().iter().copied())
}

fn markers_are_left_out_of_a_folder_of_records(world: &Group, dir: &Path) -> Result<()> {
    let files = [("_SUCCESS", "{}"), ("_day=1/a", "1\n2"), ("_temporary/a", "x"), (".a.crc", "x")];
    for (name, text) in files.into_iter().chain([("part-0", ""), ("part-2", "5\n")]) {
        file(world, dir, name, text)?;
    }
    file(world, dir, "part-1.gz", gzip("3\n4"))?;
    assert_eq!(numbers(world, dir)?, [1, 2, 3, 4, 5]);
    assert_eq!(numbers(world, dir.join("*"))?, [1, 2, 3, 4, 5]);
    assert_eq!(numbers(world, dir.join("**/*"))?, [1, 2, 3, 4, 5]);
    // Raw lines are whatever the files hold.
    assert_eq!(io::read_lines(world, dir)?.global_len()?, 7);
    Ok(())
}

fn patterns_and_lists_are_read_in_order(world: &Group, dir: &Path) -> Result<()> {
    for (name, text) in [("b1.txt", "1"), ("b2.txt", "2"), ("c.dat", "3"), ("b[12].txt", "4")] {
        file(world, dir, name, text)?;
    }
    assert_eq!(numbers(world, dir.join("b?.txt"))?, [1, 2]);
    assert_eq!(numbers(world, dir.join("b[12].txt"))?, [4], "a path that exists is no pattern");
    let list = Source::list(["c.dat", "b[21].txt", "c.dat"].map(|name| dir.join(name)));
    assert_eq!(numbers(world, list)?, [3, 1, 2, 3]);
    assert_eq!(numbers(world, Source::list([""; 0]))?, [0; 0]);
    Ok(())
}

fn a_pipe_is_dealt_out_in_order(world: &Group, dir: &Path) -> Result<()> {
    let text: String = (0..1000).map(|number| format!("{number:3}\n")).collect();
    let vector = io::read_numbers::<u32>(world, pipe(world, dir, "a", &text)?)?;
    assert!(vector.local().len().abs_diff(1000 / world.size()) <= 1);
    assert_eq!(vector.get_range(..)?, Vec::from_iter(0..1000));

    let (before, empty) = (file(world, dir, "b", "1\n")?, pipe(world, dir, "c", "")?);
    let list = [empty, before, pipe(world, dir, "d.gz", gzip("2\n3"))?, "/dev/null".into()];
    assert_eq!(numbers(world, Source::list(list))?, [1, 2, 3]);
    assert_eq!(numbers(world, "/dev/null")?, [0; 0]);

    let bad = pipe(world, dir, "e", format!("# a\r\n{text}x\n{text}y"))?;
    assert_refused(numbers(world, &bad), &bad, Some(1002), "\"x\" is not a number");
    Ok(())
}

fn a_pipe_in_a_folder_is_not_waited_for(world: &Group, dir: &Path) -> Result<()> {
    let path = pipe(world, dir, "a", "1\n")?;
    assert_refused(numbers(world, dir), &path, None, "only if it is named by itself");
    assert_eq!(numbers(world, &path)?, [1]);
    Ok(())
}

fn bad_records_are_skipped_counted_and_located(world: &Group, dir: &Path) -> Result<()> {
    let row = |id: u32| if id % 10 == 9 { "x,1\n".into() } else { format!("{id},\"a\nb\"\n") };
    let text = |ids: std::ops::Range<u32>| format!("id,text\n{}", String::from_iter(ids.map(row)));
    let parts =
        [file(world, dir, "a", text(0..30))?, file(world, dir, "b.gz", gzip(text(30..200)))?];
    assert_refused(io::read_csv::<(u32, String)>(world, dir), &parts[0], Some(20), "\"x\"");

    let source = Source::new(dir).skip_bad_records(true);
    let rows = io::read_csv::<(u32, String)>(world, &source)?.get_range(..)?;
    assert!(rows.iter().map(|row| row.0).eq((0..200).filter(|id| id % 10 != 9)));
    let skipped = source.skipped();
    let places = skipped.first().iter().map(|bad| (&bad.path, bad.line));
    let expected = |part: usize, count| (0..count).map(move |n| (part, 20 + 19 * n));
    assert!(places.eq(expected(0, 3).chain(expected(1, 7)).map(|(at, line)| (&parts[at], line))));
    let report = skipped.to_string();
    assert!(report.starts_with("skipped 20 bad records\n") && report.ends_with("and 10 more"));
    assert!(report.contains("b.gz:39: column 1: \"x\" is not a number"), "{report}");

    io::for_each_csv_row(world, &source, |_: (u32, String)| {})?;
    assert_eq!(source.skipped(), skipped);
    Ok(())
}

fn a_closure_may_refuse_a_record(world: &Group, dir: &Path) -> Result<()> {
    let path = file(world, dir, "a", "1\n2.0\n\n3\n4\n")?;
    let source = Source::new(&path).skip_bad_records(true);
    let odd = |kind| move |n: u8| if n % 2 == 1 { Ok(()) } else { Err(Error::new(kind, "even")) };
    assert_refused(
        io::try_for_each_number(world, &path, odd(ErrorKind::Other)),
        &path,
        Some(2),
        "even",
    );
    Csv::new().try_for_each(world, &source, odd(ErrorKind::Other))?;
    assert!(source.skipped().first().iter().map(|bad| bad.line).eq([2, 5]));
    // A full disk is not the record's fault.
    assert_refused(
        io::try_for_each_number(world, &source, odd(ErrorKind::Io)),
        &path,
        Some(2),
        "even",
    );
    let mut sum = 0;
    io::for_each_number(world, &path, |number: u8| sum += number)?;
    assert_eq!(world.all_reduce(sum, |a, b| a + b)?, 10);
    Ok(())
}

testkit::everywhere!(
    markers_are_left_out_of_a_folder_of_records,
    patterns_and_lists_are_read_in_order,
    a_pipe_is_dealt_out_in_order,
    a_pipe_in_a_folder_is_not_waited_for,
    bad_records_are_skipped_counted_and_located,
    a_closure_may_refuse_a_record
);
