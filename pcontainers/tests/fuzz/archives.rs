//! Small archives that unpack to gigabytes are refused early, and in little memory.

use std::io::Write;

use armi::{Group, Result, Runtime};
use flate2::Compression;
use flate2::write::GzEncoder;
use pcontainers::io::{self, Source};

const MIB: usize = 1 << 20;

type Reader = fn(&Group, &Source) -> Result<()>;

const LINES: Reader = |world, source| io::read_lines(world, source).map(drop);
const NUMBERS: Reader = |world, source| io::read_numbers::<u8>(world, source).map(drop);
const CSV: Reader = |world, source| io::read_csv::<Vec<String>>(world, source).map(drop);

fn gzip(text: &str) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes())?;
    Ok(encoder.finish()?)
}

/// The message with which `read` refuses an archive, and the most memory that a location has taken.
fn refusal(archive: &[u8], limit: usize, read: Reader) -> Result<(String, usize)> {
    let file = tempfile::Builder::new().suffix(".gz").tempfile()?;
    std::fs::write(&file, archive)?;
    let outcomes = Runtime::threads(2).run(|world| {
        let (source, mut outcome) = (Source::new(&file).longest_record(limit), Ok(()));
        let memory = allocation_counter::measure(|| outcome = read(world, &source));
        Ok((outcome.unwrap_err().to_string(), memory.bytes_max as usize))
    })?;
    assert_eq!(outcomes[0].0, outcomes[1].0);
    Ok(outcomes.into_iter().max().unwrap())
}

fn endless_records_are_refused(limit: usize) -> Result<()> {
    let rows = "1,2\n".repeat(5000);
    let cases = [
        (LINES, "", "x", "a line is longer"),
        (NUMBERS, "1\n", "1", "a line is longer"),
        (CSV, "", ",", "the first record is longer"),
        (CSV, "", "# a comment that has no end\n", "the first record is longer"),
        (CSV, &rows, ",", "a line is longer"),
        (CSV, &(rows.clone() + "\""), "a field that has no end\n", "an open quote"),
    ];
    for (read, start, filler, cause) in cases {
        // Archives that are laid end to end are one archive. This one holds 2 GiB.
        let archive = [gzip(start)?, gzip(&filler.repeat(MIB / filler.len()))?.repeat(2048)];
        let (message, peak) = refusal(&archive.concat(), limit, read)?;
        assert!(message.contains(cause) && message.contains("longest_record"), "{message}");
        assert!(peak < 4 * MIB + 8 * limit, "{message}: {peak} bytes");
    }
    Ok(())
}

#[test]
fn past_a_limit_that_is_set() -> Result<()> {
    endless_records_are_refused(MIB / 8)
}

#[test]
#[ignore = "slow"]
fn past_the_default_limit() -> Result<()> {
    endless_records_are_refused(Source::LONGEST_RECORD)
}

#[test]
#[ignore = "slow"]
fn a_row_of_very_many_fields() -> Result<()> {
    let (message, peak) = refusal(&gzip(&",".repeat(MIB))?.repeat(16), 32 * MIB, CSV)?;
    assert!(message.contains(":1: this row has over a million fields"), "{message}");
    assert!(peak < 160 * MIB, "{peak} bytes");
    Ok(())
}
