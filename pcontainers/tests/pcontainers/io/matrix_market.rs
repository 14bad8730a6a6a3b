use std::path::Path;

use armi::{Group, Result};
use pcontainers::io::{self, Decimal, MatrixEntry, MatrixField, Source};

use super::{as_people_save, assert_refused, file, gzip, joined};

/// The matrix by rows, with repeated entries added.
fn dense(world: &Group, path: &Path) -> Result<Vec<Vec<f64>>> {
    let part = io::read_matrix_market::<f64>(world, path)?;
    let mut rows = vec![vec![0.0; part.header.columns]; part.header.rows];
    let mut streamed = Vec::new();
    assert_eq!(io::for_each_matrix_entry(world, path, |entry| streamed.push(entry))?, part.header);
    let sorted = |mut entries: Vec<MatrixEntry>| {
        entries.sort_by_key(|entry| (entry.row, entry.column, entry.value.to_bits()));
        entries
    };
    let entries = sorted(joined(world, part.entries)?);
    assert_eq!(sorted(joined(world, streamed)?), entries);
    for MatrixEntry { row, column, value } in entries {
        rows[row][column] += value;
    }
    Ok(rows)
}

fn mtx(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n{}\n", body.replace('|', "\n"))
}

fn every_kind_of_file_gives_its_matrix(world: &Group, dir: &Path) -> Result<()> {
    let cases: [(&str, &str, &[&[f64]]); 12] = [
        (
            "coordinate real general",
            "2 3 3|1 3 .5|2 1 1D1|1 3 2",
            &[&[0., 0., 2.5], &[10., 0., 0.]],
        ),
        ("coordinate real general", "1 1 0", &[&[0.]]),
        ("coordinate integer symmetric", "2 2 2|1 1 4|2 1 -3", &[&[4., -3.], &[-3., 0.]]),
        ("coordinate pattern symmetric", "2 2 2|2 2|1 2", &[&[0., 1.], &[1., 1.]]),
        ("coordinate real skew-symmetric", "2 2 2|2 1 7|1 1 0.0", &[&[0., -7.], &[7., 0.]]),
        ("ARRAY Real General", "2 3|1|2|3|4|5|6", &[&[1., 3., 5.], &[2., 4., 6.]]),
        ("array real symmetric", "3 3|1|2|3|4|5|6", &[&[1., 2., 3.], &[2., 4., 5.], &[3., 5., 6.]]),
        (
            "array integer skew-symmetric",
            "3 3|1|2|3",
            &[&[0., -1., -2.], &[1., 0., -3.], &[2., 3., 0.]],
        ),
        ("array real skew-symmetric", "2 2|0|-3|0", &[&[0., 3.], &[-3., 0.]]),
        (
            "array real skew-symmetric",
            "3 3|0|1|2|-0.0|3|0",
            &[&[0., -1., -2.], &[1., 0., -3.], &[2., 3., 0.]],
        ),
        ("array real skew-symmetric", "1 1", &[&[0.]]),
        ("array real general", "0 5", &[]),
    ];
    for (kind, body, expected) in cases {
        assert_eq!(dense(world, &file(world, dir, "a", mtx(kind, body))?)?, expected, "{kind}");
    }
    Ok(())
}

fn any_way_of_saving_gives_the_same_entries(world: &Group, dir: &Path) -> Result<()> {
    let clean = mtx("coordinate real symmetric", "2 2 2|1 1 1.5|2 1 -2");
    let mut texts = as_people_save(&clean, '%');
    texts.extend(["\t", ",", ";", "|"].map(|separator| clean.replace(' ', separator)));
    for text in texts {
        let part = io::read_matrix_market_stored(world, file(world, dir, "a", &text)?)?;
        let expected =
            [(0, 1.5), (1, -2.0)].map(|(row, value)| MatrixEntry { row, column: 0, value });
        assert_eq!(joined(world, part.entries)?, expected, "{text:?}");
    }
    Ok(())
}

fn a_bad_file_is_refused_at_its_line(world: &Group, dir: &Path) -> Result<()> {
    const REAL: &str = "coordinate real general";
    let cases = [
        (REAL, "%|2 2 3|1 1 1.00000|2 2 1.00000", 3, "says 3 entries, but the file has 2"),
        (REAL, "2 2 1|1 1 1|2 2 1", 2, "says 1 entries, but the file has 2"),
        ("array real general", "1 2|1|2|3", 2, "says 2 entries, but the file has 3"),
        (REAL, "2 2 999999999999999|1 1 1", 2, "hold at most 1"),
        (REAL, "99999999999 2 1|1 1 1", 2, "too large"),
        ("array real general", "99999999999 99999999999|1", 2, "no file can hold"),
        (REAL, "2 2|1 1 1", 2, "rows columns entries"),
        ("coordinate real symmetric", "2 3 0", 2, "not square"),
        ("coordinate complex general", "1 1 0", 1, "\"complex\" cannot be read"),
        ("coordinate real", "1 1 0", 1, "no Matrix Market banner"),
        (REAL, "2 2 2|1 1 1||0 1 1", 5, "counts from 1"),
        (REAL, "2 2 2|1 3 1|3 1 1", 3, "the column is 3, but there are only 2"),
        (REAL, "2 2 2|1 1 1.000|2 2", 4, "expected \"row column value\""),
        ("coordinate integer general", "2 2 1|1 1 1.5", 3, "no integer"),
        ("coordinate real skew-symmetric", "2 2 1|1 1 2", 3, "must be zero"),
        ("array real skew-symmetric", "2 2|0|-3|1", 2, "has 3, and the diagonal of a skew"),
    ];
    for (kind, body, line, cause) in cases {
        let path = file(world, dir, "a", mtx(kind, body))?;
        assert_refused(dense(world, &path), &path, Some(line), cause);
    }
    Ok(())
}

fn a_matrix_may_be_in_parts_or_in_an_archive(world: &Group, dir: &Path) -> Result<()> {
    const REAL: &str = "coordinate real general";
    file(world, dir, "parts/a", mtx(REAL, "1 2 1|1 1 5"))?;
    file(world, dir, "parts/b.gz", gzip(mtx(REAL, "1 2 2|1 2 6|1 1 1")))?;
    assert_eq!(dense(world, &dir.join("parts"))?, [[6., 6.]]);
    let path = file(world, dir, "parts/c", mtx(REAL, "1 2 2|1 1 5.00000"))?;
    assert_refused(dense(world, &dir.join("parts")), &path, Some(2), "but the file has 1");
    file(world, dir, "parts/c", mtx(REAL, "2 2 0"))?;
    assert_refused(dense(world, &dir.join("parts")), &path, None, "differs from the first");

    let array = gzip(mtx("array real general", "2 3|1|2|3|4|5|6"));
    assert_eq!(dense(world, &file(world, dir, "a.gz", array)?)?, [[1., 3., 5.], [2., 4., 6.]]);
    Ok(())
}

fn skipped_entries_leave_the_others_in_place(world: &Group, dir: &Path) -> Result<()> {
    let texts = [
        mtx("array real general", "2 2|1|x|x|4"),
        mtx("coordinate real general", "2 2 3|1 1 1|x|9 9 9|2 2 4"),
    ];
    for text in texts {
        let source = Source::new(file(world, dir, "a", text)?).skip_bad_records(true);
        let entries = joined(world, io::read_matrix_market(world, &source)?.entries)?;
        let expected =
            [(0, 1), (1, 4)].map(|(at, value)| MatrixEntry { row: at, column: at, value });
        assert_eq!((entries, source.skipped().count()), (expected.into(), 2));
    }
    Ok(())
}

fn integers_stay_exact(world: &Group, dir: &Path) -> Result<()> {
    let path = dir.join("a");
    let entry = |rank: usize| MatrixEntry { row: rank, column: 1, value: i64::MAX - rank as i64 };
    io::write_matrix_market(world, &path, (8, 2), [entry(world.rank())])?;
    let part = io::read_matrix_market::<i64>(world, &path)?;
    assert_eq!(part.header.field, MatrixField::Integer);
    assert_eq!(joined(world, part.entries)?, (0..world.size()).map(entry).collect::<Vec<_>>());
    let outside = io::write_matrix_market(world, &path, (8, 1), [entry(0)]);
    assert_refused(outside, &path, None, "entry (0, 1) is outside a 8 x 1 matrix");

    let huge = "123456789012345678901234567890";
    let path = file(world, dir, "a", mtx("array integer skew-symmetric", &format!("2 2|{huge}")))?;
    let entries = io::read_matrix_market::<Decimal>(world, &path)?.entries;
    let values = joined(world, entries.iter().map(|entry| entry.value.to_string()))?;
    assert_eq!(values, [huge.to_owned(), format!("-{huge}")]);
    Ok(())
}

testkit::everywhere!(
    every_kind_of_file_gives_its_matrix,
    any_way_of_saving_gives_the_same_entries,
    a_bad_file_is_refused_at_its_line,
    a_matrix_may_be_in_parts_or_in_an_archive,
    skipped_entries_leave_the_others_in_place,
    integers_stay_exact
);
