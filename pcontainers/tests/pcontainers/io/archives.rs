//! Compressed files, in and out.

use std::fs;
use std::io::Read;
use std::path::Path;

use armi::{ErrorKind, Group, Result, Runtime};
use pcontainers::PVector;
use pcontainers::io::{self, Csv, Output, Source};
use testkit::Dice;

use super::{assert_refused, file, gzip, joined};

fn lines(world: &Group, source: impl Into<Source>) -> Result<Vec<String>> {
    let lines = io::read_lines(world, source)?;
    joined(world, lines.local().map(|line| String::from_utf8_lossy(line).into_owned()))
}

fn gunzip(path: &Path) -> Result<String> {
    let mut text = String::new();
    flate2::read::MultiGzDecoder::new(fs::File::open(path)?).read_to_string(&mut text)?;
    Ok(text)
}

fn an_archive_is_known_by_its_name_and_its_start(world: &Group, dir: &Path) -> Result<()> {
    let two_members = [gzip("fig\napp"), gzip(""), gzip("le\npear")].concat();
    assert_eq!(lines(world, file(world, dir, "a.GZ", two_members)?)?, ["fig", "apple", "pear"]);
    for name in ["plain.gz", "plain.zst"] {
        assert_eq!(lines(world, file(world, dir, name, "fig\npear\n")?)?, ["fig", "pear"]);
        assert_eq!(lines(world, file(world, dir, name, "")?)?, [""; 0]);
    }
    assert!(lines(world, file(world, dir, "a.bin", gzip("fig"))?)?[0].starts_with('\x1f'));
    Ok(())
}

fn a_cut_or_damaged_archive_is_an_error(world: &Group, dir: &Path) -> Result<()> {
    let whole = gzip(String::from_iter((0..20_000).map(|number| format!("{number}\n"))));
    for len in [1, 5, whole.len() / 2, whole.len() - 1] {
        let path = file(world, dir, "a.gz", &whole[..len])?;
        assert_refused(io::read_numbers::<u32>(world, &path), &path, None, "is cut short");
    }
    for at in [40, whole.len() / 2, whole.len() - 6] {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        let path = file(world, dir, "a.gz", damaged)?;
        let source = Source::new(&path).skip_bad_records(at == 40);
        assert_refused(io::for_each_number(world, source, |_: u32| {}), &path, None, "the archive");
    }
    Ok(())
}

fn archives_are_dealt_out_by_size(world: &Group, dir: &Path) -> Result<()> {
    for part in 0..2 * world.size() {
        file(world, dir, &format!("{part:02}.gz"), gzip("line\n".repeat(10)))?;
    }
    assert_eq!(io::read_lines(world, dir)?.local().count(), 20);
    Ok(())
}

fn what_is_written_is_compressed_by_its_name(world: &Group, dir: &Path) -> Result<()> {
    let (path, numbers) = (dir.join("a.gz"), PVector::from_fn(world, 4, |index| index)?);
    io::write_numbers(&numbers, &path)?;
    assert_eq!(gunzip(&path)?, "0\n1\n2\n3\n");
    io::read_lines(world, &path)?.write_file(&path)?;
    assert_eq!(gunzip(&path)?, "0\n1\n2\n3\n");
    io::write_lines(world, &path, [""; 0])?;
    assert_eq!(gunzip(&path)?, "");
    io::write_bytes(world, &path, &["x"])?;
    assert_eq!(fs::read_to_string(&path)?, "x".repeat(world.size()));

    let path = dir.join("a.zst");
    if cfg!(feature = "zstd") {
        io::write_csv(&numbers, &path)?;
        assert_eq!(lines(world, &path)?, ["0", "1", "2", "3"]);
        let whole = fs::read(&path)?;
        let cut = file(world, dir, "cut.zst", &whole[..whole.len() - 1])?;
        assert_refused(lines(world, &cut), &cut, None, "is cut short");
    } else {
        assert_refused(io::check_writable(world, &path), &path, None, "the feature `zstd`");
        file(world, dir, "a.zst", b"\x28\xb5\x2f\xfd\x20\0\x01\0\0")?;
        assert_refused(lines(world, &path), &path, None, "the feature `zstd`");
    }
    Ok(())
}

fn an_output_appears_only_when_it_is_finished(world: &Group, dir: &Path) -> Result<()> {
    let path = dir.join("a.gz");
    let mut output = Output::create(world, &path)?;
    output.append(&[format!("{}", world.rank())])?;
    output.append(&[""])?;
    output.append(&["a", "b"])?;
    assert!(!path.exists());
    output.finish()?;
    assert_eq!(gunzip(&path)?, "01234567"[..world.size()].to_owned() + &"ab".repeat(world.size()));
    Ok(())
}

fn a_record_of_an_archive_has_a_limit(world: &Group, dir: &Path) -> Result<()> {
    const LIMIT: usize = 100_000;
    let limited = |text: String| -> Result<_> {
        let path = file(world, dir, "a.gz", gzip(text))?;
        Ok((Source::new(&path).longest_record(LIMIT).skip_bad_records(true), path))
    };
    let (source, _) = limited(format!("a\nb\n{}\n", "x".repeat(LIMIT)))?;
    assert_eq!(io::read_lines(world, source)?.global_len()?, 3);
    let (source, path) = limited(format!("a\nb\n{}\n", "x".repeat(LIMIT + 1)))?;
    let outcome = io::read_lines(world, source);
    assert_eq!(outcome.as_ref().unwrap_err().kind(), ErrorKind::Limit);
    assert_refused(outcome, &path, Some(3), "a line is longer than 100000 bytes");
    Ok(())
}

testkit::everywhere!(
    an_archive_is_known_by_its_name_and_its_start,
    a_cut_or_damaged_archive_is_an_error,
    archives_are_dealt_out_by_size,
    what_is_written_is_compressed_by_its_name,
    an_output_appears_only_when_it_is_finished,
    a_record_of_an_archive_has_a_limit
);

#[test]
fn any_mix_of_parts_keeps_its_order_on_any_number_of_locations() -> Result<()> {
    for seed in 0..40 {
        let (mut dice, dir, mut expected) = (Dice::new(seed), tempfile::tempdir()?, Vec::new());
        for part in 0..1 + dice.below(5) {
            let mut text = String::from("id,text\n");
            for _ in 0..dice.pick(&[0, 1, 5, 40]) {
                let field = dice.pick(&["a", "b\n1,\"\n", "# \"\r"]).repeat(dice.pick(&[1, 3, 30]));
                text += &format!("{},\"{}\"\n", expected.len(), field.replace('"', "\"\""));
                expected.push((expected.len(), field));
            }
            match dice.below(3) {
                0 => fs::write(dir.path().join(format!("{part}.csv")), text)?,
                _ => fs::write(dir.path().join(format!("{part}.csv.gz")), gzip(text))?,
            }
        }
        let shares = Runtime::simulated(dice.pick(&[1, 2, 3, 5, 8]), seed).run(|world| {
            let mut streamed = Vec::new();
            io::for_each_csv_row(world, &dir, |row: (usize, String)| streamed.push(row))?;
            assert!(streamed.is_sorted());
            Ok((Csv::new().read_local::<(usize, String)>(world, &dir)?, streamed))
        })?;
        let (kept, streamed): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
        let mut streamed = streamed.concat();
        streamed.sort();
        assert!(kept.concat() == expected && streamed == expected, "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_large_archive_is_balanced_in_order() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("a.gz");
    let text = String::from_iter((0..6000).map(|number| format!("{number:999}\n")));
    fs::write(&path, gzip(&text))?;
    let shares = Runtime::threads(3)
        .run(|world| Ok(io::read_lines(world, &path)?.local_mut().blocks().concat()))?;
    assert!(shares.iter().all(|share| share.len().abs_diff(2_000_000) < 400_000));
    assert!(shares.concat() == text.as_bytes());
    Ok(())
}
