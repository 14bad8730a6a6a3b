//! A damaged or lying file gives an error, soon and in little memory.

use std::io::Write;
use std::ops::Range;

use armi::{ErrorKind, Result, Runtime};
use arrow_array::types::Int32Type;
use arrow_array::{Int64Array, ListArray, RecordBatch, StringArray};
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::{
    ColumnChunkMetaDataBuilder, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use parquet::file::properties::WriterProperties;
use pcontainers::io;
use serde::de::IgnoredAny;
use testkit::fuzz::Fuzzer;

use crate::{array, batch, encoded};

const MIB: u64 = 1 << 20;

/// Reads `bytes` as rows on three locations, each within `memory`. They must agree on the outcome.
fn read_within(memory: u64, bytes: &[u8]) -> Result<()> {
    let (rows, batches_fail) = rows_and_batches_within(memory, bytes)?;
    assert!(rows.is_ok() || batches_fail, "only the rows fail: {rows:?}");
    rows
}

/// How reading the rows ends, and whether reading batches fails. Those have other decoders for strings.
fn rows_and_batches_within(memory: u64, bytes: &[u8]) -> Result<(Result<()>, bool)> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    let outcomes = Runtime::simulated(3, 0).run(|world| {
        let mut outcome = (Ok(()), false);
        let used = allocation_counter::measure(|| {
            outcome.0 = io::for_each_parquet_row(world, file.path(), |_: IgnoredAny| ());
            outcome.1 = io::read_parquet_batches(world, file.path()).is_err();
        });
        assert!(used.bytes_max < memory, "{} bytes were used", used.bytes_max);
        Ok(outcome)
    });
    let mut outcomes = outcomes.expect("a bad file does not end the run");
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:?}");
    Ok(outcomes.remove(0))
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let message = read_within(4 * MIB, bytes).expect_err(cause).to_string();
    assert!(message.contains(cause), "{message}\ndoes not say\n{cause}");
}

#[track_caller]
fn assert_past_limit(bytes: &[u8], cause: &str) {
    assert_refused(bytes, cause);
    assert_eq!(read_within(4 * MIB, bytes).unwrap_err().kind(), ErrorKind::Limit);
}

fn table() -> RecordBatch {
    let lists = (0..12).map(|i| (i % 4 > 0).then(|| vec![Some(i); i as usize % 3]));
    batch([
        ("id", array(Int64Array::from_iter_values(0..12))),
        ("name", array(StringArray::from_iter((0..12).map(|i| (i > 2).then(|| "ab".repeat(i)))))),
        ("list", array(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ])
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

/// Thrift for the next field of a struct, which is an `i32`.
fn next_i32(number: u64) -> Vec<u8> {
    [vec![0x15], varint(2 * number)].concat()
}

fn with_footer(footer: &[u8]) -> Vec<u8> {
    [b"PAR1", footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

/// A file of one column, with these `pages` and a footer that `change` has changed.
fn forged(
    column: usize,
    rows: i64,
    pages: Option<&[u8]>,
    change: impl Fn(ColumnChunkMetaDataBuilder) -> ColumnChunkMetaDataBuilder,
) -> Vec<u8> {
    let honest = encoded(&table().project(&[column]).unwrap(), WriterProperties::builder());
    let footer = ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(honest.clone()));
    let mut footer = footer.unwrap().into_builder();
    let group = footer.take_row_groups().remove(0);
    let mut chunk = group.column(0).clone().into_builder();
    let mut bytes = honest[..4 + group.column(0).compressed_size() as usize].to_vec();
    if let Some(pages) = pages {
        bytes.splice(4.., pages.iter().copied());
        chunk = (chunk.set_dictionary_page_offset(None).set_data_page_offset(4))
            .set_total_compressed_size(pages.len() as i64);
    }
    let chunks = vec![change(chunk).build().unwrap()];
    let group = group.into_builder().set_num_rows(rows).set_column_metadata(chunks).build();
    let footer = footer.add_row_group(group.unwrap()).build();
    ParquetMetaDataWriter::new(&mut bytes, &footer).finish().unwrap();
    bytes
}

/// A data page of 12 values that claims to expand to `len` bytes.
fn page(encoding: Encoding, len: u64, data: &[u8]) -> Vec<u8> {
    let sizes = [0, len, data.len() as u64].map(next_i32).concat();
    let header = [12, encoding as u64, Encoding::RLE as u64, Encoding::RLE as u64].map(next_i32);
    [&sizes[..], &[0x2c], &header.concat(), &[0, 0], data].concat()
}

#[test]
fn a_file_that_is_no_whole_parquet_file_is_named_so() {
    let whole = encoded(&table(), WriterProperties::builder());
    read_within(4 * MIB, &whole).unwrap();
    assert_refused(b"", "too few");
    assert_refused(b"id,name\n1,Ada\n", "not a Parquet file");
    assert_refused(&whole[..whole.len() - 1], "cut short");
    assert_refused(b"PARE\0\0\0\0\0\0\0\0PARE", "encrypted");
}

#[test]
fn a_footer_past_the_limits_is_refused() {
    assert_past_limit(b"PAR1\xff\xff\xff\x7fPAR1", "the limit is 64 MiB");
    assert_refused(b"PAR1\0\0\0\x01PAR1", "longer than the file");
    // Field 4 is the list of row groups, and field 2 that of the schema's nodes.
    assert_past_limit(
        &with_footer(&[vec![0x49, 0xfc], varint(1 << 30)].concat()),
        "limit is 1048576",
    );
    assert_refused(&with_footer(&[0x1c; 100]), "nested too deeply");
    let schema = |nodes: &[Vec<u8>]| {
        with_footer(
            &[vec![0x29, 0xfc], varint(nodes.len() as u64), nodes.concat(), vec![0]].concat(),
        )
    };
    let node = |name: &str, children| {
        [vec![0x48], varint(name.len() as u64), name.into(), next_i32(children), vec![0]].concat()
    };
    assert_past_limit(&schema(&vec![node("a", 1); 100_000]), "deeper than the limit");
    let wide = [vec![node(&"a".repeat(100_000), 1000)], vec![node("b", 0); 1000]].concat();
    assert_past_limit(&schema(&wide), "full names");
}

#[test]
fn a_footer_that_lies_about_its_rows_is_refused() {
    let (many, same) = (1 << 60, |chunk| chunk);
    read_within(4 * MIB, &forged(0, 12, None, same)).unwrap();
    assert_refused(&forged(0, -1, None, same), "claims -1 rows");
    assert_refused(&forged(0, many, None, same), "12 values for");
    assert_refused(&forged(0, many, None, |chunk| chunk.set_num_values(many)), "pages have 12");
    assert_refused(&forged(0, 12, None, |chunk| chunk.set_total_compressed_size(many)), "outside");
    // Only its pages tell how many rows a column of lists has.
    for rows in [11, 13] {
        assert_refused(&forged(2, rows, None, same), "does not have the rows that it claims");
    }
}

#[test]
fn a_page_that_lies_about_its_size_is_refused() {
    let snappy = |chunk: ColumnChunkMetaDataBuilder| chunk.set_compression(Compression::SNAPPY);
    let huge = page(Encoding::PLAIN, 2000 * MIB, &[0; 8]);
    assert_past_limit(&forged(0, 12, Some(&huge), snappy), "a page claims 2097152000 bytes");

    let entries = [vec![0x4c], next_i32(1 << 30), next_i32(0), vec![0; 2 + 8]].concat();
    let dictionary = [[2, 8, 8].map(next_i32).concat(), entries].concat();
    assert_refused(&forged(1, 12, Some(&dictionary), snappy), "a dictionary claims");

    // The levels say that all 12 are set. Then come runs of deltas, each with its count.
    let levels = [2, 0, 0, 0, 24, 1];
    let deltas = |count| [varint(128), vec![4], varint(count), vec![0; 6]].concat();
    for (encoding, runs) in [
        (Encoding::DELTA_LENGTH_BYTE_ARRAY, deltas(1 << 40)),
        (Encoding::DELTA_BYTE_ARRAY, [deltas(12), deltas(1 << 40)].concat()),
    ] {
        let lying = page(encoding, 30, &[&levels[..], &runs].concat());
        assert_refused(&forged(1, 12, Some(&lying), |chunk| chunk), "claims more strings");
    }
}

#[test]
fn a_page_that_expands_without_end_is_cut_off() -> Result<()> {
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    member.write_all(&[0; 100_000])?;
    let bomb = page(Encoding::PLAIN, 96, &member.finish()?.repeat(1000));
    let gzip = Compression::GZIP(Default::default());
    let forged = forged(0, 12, Some(&bomb), |chunk| chunk.set_compression(gzip));
    assert_refused(&forged, "expands further than it claims");
    Ok(())
}

fn mutated_files_give_rows_or_an_error(seeds: Range<u64>) {
    let plain = || WriterProperties::builder().set_dictionary_enabled(false);
    let samples = [
        WriterProperties::builder().set_compression(Compression::SNAPPY),
        plain().set_max_row_group_row_count(Some(5)),
        plain().set_column_encoding("name".into(), Encoding::DELTA_BYTE_ARRAY),
    ];
    let samples = samples.map(|properties| encoded(&table(), properties));
    Fuzzer::new(samples.clone(), &["PAR1"]).run(seeds, |input, dice| {
        // Most changes of length only make the footer impossible to find, so bytes are changed in place too.
        let mut flipped = samples[dice.below(samples.len())].clone();
        for _ in 0..=dice.below(3) {
            let at = dice.below(flipped.len());
            flipped[at] = dice.below(256) as u8;
        }
        // A page may claim 128 MiB. Only one of the decoders may notice damage to bytes that no row uses.
        let is_read = |bytes| rows_and_batches_within(160 * MIB, bytes).unwrap().0.is_ok();
        is_read(input) | is_read(&flipped)
    });
}

#[test]
fn a_few_mutated_files_give_rows_or_an_error() {
    mutated_files_give_rows_or_an_error(0..60);
}

#[test]
fn skipping_rows_in_a_page_with_too_few_repetition_levels_ends() {
    mutated_files_give_rows_or_an_error(1000..1020);
}

#[test]
#[ignore = "slow"]
fn many_mutated_files_give_rows_or_an_error() {
    mutated_files_give_rows_or_an_error(60..10_000);
}
