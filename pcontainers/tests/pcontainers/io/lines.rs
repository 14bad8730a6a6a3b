use std::path::Path;

use armi::{Error, ErrorKind, Group, Result};
use pcontainers::io::{self, LineBuffer};

use super::{assert_refused, file, joined};

fn read(world: &Group, path: &Path) -> Result<Vec<Vec<u8>>> {
    joined(world, io::read_lines(world, path)?.local().map(<[u8]>::to_vec))
}

fn nothing_is_dropped(world: &Group, dir: &Path) -> Result<()> {
    let cases: [(&[u8], &[&[u8]]); 5] = [
        (b"", &[]),
        (b"\n", &[b""]),
        (b"x", &[b"x"]),
        (b"\n\n\na\n", &[b"", b"", b"", b"a"]),
        (b"\xef\xbb\xbfa\r\n# b\rc\n\0\xff\n ", &[b"\xef\xbb\xbfa\r", b"# b\rc", b"\0\xff", b" "]),
    ];
    for (text, expected) in cases {
        assert_eq!(read(world, &file(world, dir, "a", text)?)?, expected);
    }
    Ok(())
}

fn a_line_may_span_shares_and_blocks(world: &Group, dir: &Path) -> Result<()> {
    const BLOCK: usize = LineBuffer::BLOCK_BYTES;
    let lengths = [BLOCK - 1, 3, 4 * BLOCK + 7, 0, BLOCK, 2 * BLOCK];
    let lines: Vec<_> = (b'a'..).zip(lengths).map(|(byte, len)| vec![byte; len]).collect();
    let path = file(world, dir, "a", lines.join(&b'\n'))?;
    let mut own = Vec::new();
    io::for_each_line(world, &path, |line| {
        assert!(lines.iter().any(|expected| expected == line));
        own.push(line.len());
    })?;
    assert_eq!(joined(world, own)?, lengths);
    Ok(())
}

fn each_location_reads_its_own_share(world: &Group, dir: &Path) -> Result<()> {
    let lines = io::read_lines(world, file(world, dir, "a", "123456789\n".repeat(240))?)?;
    assert_eq!((lines.local().count(), lines.global_len()?), (240 / world.size(), 240));
    Ok(())
}

fn a_folder_is_read_in_order_of_name(world: &Group, dir: &Path) -> Result<()> {
    let files = [("c", "5\n"), ("a", "1\n2"), ("b/x", "3\n4"), ("ab", ""), (".crc", "no\n")];
    for (name, text) in files {
        file(world, dir, name, text)?;
    }
    assert_eq!(read(world, dir)?, [b"1", b"2", b"3", b"4", b"5"]);
    Ok(())
}

fn what_cannot_be_read_is_named(world: &Group, dir: &Path) -> Result<()> {
    let missing = dir.join("missing");
    assert_refused(io::read_lines(world, &missing), &missing, None, "No such file");
    let pattern = dir.join("*.txt");
    assert_refused(io::read_lines(world, &pattern), &pattern, None, "matches nothing");
    Ok(())
}

fn the_first_line_that_a_closure_refuses_is_named(world: &Group, dir: &Path) -> Result<()> {
    let refuse_x = |line: &[u8]| match line {
        b"x" => Err(Error::new(ErrorKind::Numeric, "no x")),
        _ => Ok(()),
    };
    // The bad lines lie past the first block, and a CR ends no line.
    let good = format!("{}\r-\n", "-".repeat(997)).repeat(70);
    file(world, dir, "a", "1\n2\n")?;
    io::try_for_each_line(world, dir, refuse_x)?;
    let bad = file(world, dir, "b", format!("{good}x\n{good}x"))?;
    let outcome = io::try_for_each_line(world, dir, refuse_x);
    assert_eq!(outcome.as_ref().map_err(Error::kind), Err(ErrorKind::Numeric));
    assert_refused(outcome, &bad, Some(71), "no x");
    Ok(())
}

testkit::everywhere!(
    the_first_line_that_a_closure_refuses_is_named,
    nothing_is_dropped,
    a_line_may_span_shares_and_blocks,
    each_location_reads_its_own_share,
    a_folder_is_read_in_order_of_name,
    what_cannot_be_read_is_named
);

#[test]
fn a_split_may_fall_on_every_byte() -> Result<()> {
    let text = "ab\n\n\nlonger line\nc\nlast";
    let dir = tempfile::tempdir()?;
    for locations in 1..=text.len() + 1 {
        armi::Runtime::simulated(locations, 0).run(|world| {
            let lines = read(world, &file(world, dir.path(), "a", text)?)?;
            assert_eq!(lines, text.split('\n').map(str::as_bytes).collect::<Vec<_>>());
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn members_that_name_different_files_get_an_error() {
    let read = |world: &Group| io::read_lines(world, format!("part-{}", world.rank())).map(drop);
    let message = armi::Runtime::threads(2).run(read).unwrap_err().to_string();
    assert!(["part-0", "part-1", file!()].iter().all(|word| message.contains(word)), "{message}");
}
