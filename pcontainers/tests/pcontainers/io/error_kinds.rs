//! What the errors of readers and writers keep of their causes, on every member.

use std::io::ErrorKind::{NotADirectory, NotFound, StorageFull};
use std::path::Path;

use armi::{Error, ErrorKind, Group, Result};
use pcontainers::io::{self, Source};
use pcontainers::snapshot::Store;
use pcontainers::{PMatrix, PVector};

use super::file;

fn errors_of_all_readers(world: &Group, path: &Path) -> Vec<Option<Error>> {
    let named = |extension| path.with_extension(extension);
    vec![
        io::read_lines(world, path).err(),
        io::read_lines(world, named("gz")).err(),
        io::read_numbers::<f64>(world, path).err(),
        io::read_csv::<(u8, u8)>(world, path).err(),
        io::read_jsonl::<u8>(world, path).err(),
        io::read_rows::<(u8, u8)>(world, named("csv")).err(),
        io::read_npy::<f64>(world, path).err(),
        io::read_npy::<f64>(world, named("npy.gz")).err(),
        io::read_matrix_market::<f64>(world, path).err(),
        io::for_each_metis(world, path, |_| (), |_| ()).err(),
        <PMatrix>::read_file(world, named("mtx")).err(),
        PVector::<u8>::load(world, path).err(),
    ]
}

fn readers_keep_the_kind_of_io_error(world: &Group, dir: &Path) -> Result<()> {
    let plain = file(world, dir, "plain", "1\n")?;
    for (path, kind) in [(dir.join("absent"), NotFound), (plain.join("below"), NotADirectory)] {
        for (index, error) in errors_of_all_readers(world, &path).into_iter().enumerate() {
            let error = error.expect("there is no such file");
            assert_eq!(
                (error.kind(), error.io_kind()),
                (ErrorKind::Io, Some(kind)),
                "{index}: {error}"
            );
            assert!(error.to_string().ends_with(')'), "it names a line of the library: {error}");
            assert_eq!(format!("{error:?}"), error.to_string());
        }
    }
    assert_eq!(io::read_lines(world, dir.join("*.absent")).unwrap_err().io_kind(), Some(NotFound));
    let text = file(world, dir, "text", "one\n")?;
    assert_eq!(io::read_numbers::<u8>(world, text).unwrap_err().io_kind(), None);
    Ok(())
}

fn writers_keep_the_kind_of_io_error(world: &Group, dir: &Path) -> Result<()> {
    let kind = |outcome: Result<()>| outcome.unwrap_err().io_kind();
    let (absent, below) = (dir.join("absent/out"), file(world, dir, "plain", "")?.join("below"));
    assert_eq!(kind(io::write_lines(world, &absent, ["a"])), Some(NotFound));
    assert_eq!(kind(io::write_lines(world, "/dev/full", ["a"])), Some(StorageFull));
    assert_eq!(kind(PVector::from_fn(world, 3, |i| i)?.save(&absent)), Some(NotFound));
    let checkpoint = Store::with_folder(below, "job").checkpoint(world, |to| to.value("step", &1));
    assert_eq!(kind(checkpoint), Some(NotADirectory));
    Ok(())
}

fn the_error_of_a_closure_keeps_its_chain_and_its_line(world: &Group, dir: &Path) -> Result<()> {
    let path = file(world, dir, "lines", "1\nx\n3\n")?;
    let look_up = |line: &[u8]| match line {
        b"x" => Err(Error::other("no table").with_source(std::io::Error::from(NotFound))),
        _ => Ok(()),
    };
    let error = io::try_for_each_line(world, &path, look_up).unwrap_err();
    assert_eq!(format!("{error:?}"), format!("{}:2: no table: entity not found", path.display()));
    assert_eq!(error.io_kind(), Some(NotFound));

    let parse = |text: &[u8]| -> Result<()> { Ok(str::from_utf8(text)?.parse::<u8>().map(drop)?) };
    let line = line!() - 1;
    let error = io::try_for_each_line(world, &path, parse).unwrap_err().to_string();
    assert!(
        error.contains(&format!(":2: invalid digit found in string, at {}:{line}:", file!())),
        "{error}"
    );
    let source = Source::new(&path).skip_bad_records(true);
    io::try_for_each_line(world, &source, parse)?;
    assert_eq!(source.skipped().first()[0].cause, "invalid digit found in string");
    Ok(())
}

testkit::everywhere!(
    readers_keep_the_kind_of_io_error,
    writers_keep_the_kind_of_io_error,
    the_error_of_a_closure_keeps_its_chain_and_its_line
);
