//! Checks the page headers of one column of a row group, before any page is decoded.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use parquet::basic::Type;
use parquet::file::metadata::ColumnChunkMetaData;

use super::past_limit;
use super::thrift::{I32, STRUCT, Thrift};

/// A page may expand to this many bytes, or to so many times its size in the file if that is more.
const MAX_PAGE_BYTES: u64 = 128 << 20;
const MAX_EXPANSION: u64 = 100;
const MAX_PAGE_VALUES: u64 = 1 << 27;
const MAX_VALUE_WIDTH: u64 = 1 << 20;
/// Enough for most headers.
const HEADER_BYTES: usize = 256;

/// What the pages of a column claim, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    /// About what they take once decoded.
    pub decoded: u64,
    pub largest_page: u64,
}

#[derive(Default)]
struct PageHeader {
    stored_bytes: u64,
    bytes: u64,
    values: u64,
    dictionary_entries: u64,
}

pub fn check(file: &File, chunk: &ColumnChunkMetaData) -> io::Result<Sizes> {
    let refuse = |cause: String| Err(io::Error::other(cause));
    let too_large = |cause: String| Err(past_limit(cause));
    let width = least_width(chunk);
    if width > MAX_VALUE_WIDTH {
        return too_large(format!("a value has {width} bytes, and the limit is {MAX_VALUE_WIDTH}"));
    }
    let (mut offset, len) = chunk.byte_range();
    let end = offset + len;
    let (mut values, mut bytes, mut usual_width) = (0_u64, 0_u64, width.max(8));
    let mut largest_page = 0;
    while offset < end {
        let (page, header_bytes) = read_header(file, offset, end)?;
        offset += header_bytes + page.stored_bytes;
        let max_bytes = MAX_PAGE_BYTES.max(MAX_EXPANSION * page.stored_bytes);
        if offset > end {
            return refuse("a page is longer than its column".into());
        } else if page.bytes > max_bytes {
            return too_large(format!(
                "a page claims {} bytes; its limit is {max_bytes}",
                page.bytes
            ));
        } else if page.values > MAX_PAGE_VALUES {
            let values = page.values;
            return too_large(format!(
                "a page claims {values} values; the limit is {MAX_PAGE_VALUES}"
            ));
        } else if page.dictionary_entries * width > page.bytes {
            return refuse("a dictionary claims more entries than it has room for".into());
        }
        usual_width = usual_width.max(page.bytes.checked_div(page.dictionary_entries).unwrap_or(0));
        values += page.values;
        bytes += page.bytes;
        largest_page = page.bytes.max(largest_page);
    }
    if values != chunk.num_values() as u64 {
        let claimed = chunk.num_values();
        return refuse(format!("the pages have {values} values, and the footer claims {claimed}"));
    }
    Ok(Sizes { decoded: bytes.max(values.saturating_mul(usual_width)), largest_page })
}

/// The least number of bytes that a value takes in a dictionary.
fn least_width(chunk: &ColumnChunkMetaData) -> u64 {
    match chunk.column_type() {
        Type::BOOLEAN => 1,
        Type::INT32 | Type::FLOAT | Type::BYTE_ARRAY => 4,
        Type::INT64 | Type::DOUBLE => 8,
        Type::INT96 => 12,
        Type::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().max(1) as u64,
    }
}

/// The header at `offset`, and its length.
fn read_header(mut file: &File, offset: u64, end: u64) -> io::Result<(PageHeader, u64)> {
    file.seek(SeekFrom::Start(offset))?;
    let mut thrift = Thrift::new(BufReader::with_capacity(HEADER_BYTES, file.take(end - offset)));
    let mut page = PageHeader::default();
    thrift.fields(&mut |thrift, number, kind| {
        let count = match (number, kind) {
            (2, I32) => return thrift.size().map(|size| page.bytes = size),
            (3, I32) => return thrift.size().map(|size| page.stored_bytes = size),
            // The two versions of a data page.
            (5 | 8, STRUCT) => &mut page.values,
            (7, STRUCT) => &mut page.dictionary_entries,
            _ => return thrift.skip(kind),
        };
        thrift.fields(&mut |thrift, number, kind| match (number, kind) {
            (1, I32) => thrift.size().map(|size| *count = size.max(*count)),
            _ => thrift.skip(kind),
        })
    })?;
    Ok((page, thrift.position()))
}
