//! Hands the pages of one row group to the `parquet` crate's decoders, within limits on memory.
//!
//! Two sizes cannot be seen in a page's header: how far a gzip or Brotli stream really expands, and
//! how many lengths a delta encoding of strings claims. The crate puts no bound on either.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::iter;
use std::sync::{Arc, OnceLock};

use flate2::bufread::MultiGzDecoder;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::chunk::Sizes;
use super::damaged;
use super::thrift::Thrift;
use crate::io::outcome::Fault;

/// The system's code for the first read of a page that has failed. The `parquet` crate passes on only
/// the text of such an error, which would then look like damage.
#[derive(Clone, Default)]
pub struct ReadFailure(Arc<OnceLock<i32>>);

impl ReadFailure {
    #[cold]
    fn note(&self, error: &ParquetError) {
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        if let Some(code) = cause.and_then(io::Error::raw_os_error) {
            self.0.get_or_init(|| code);
        }
    }

    /// The fault for an `error` of the decoders: the failed read if there was one, and otherwise damage.
    pub fn explain(&self, error: impl Error) -> Fault {
        match self.0.get() {
            Some(&code) => io::Error::from_raw_os_error(code).into(),
            None => damaged(error),
        }
    }
}

pub struct RowGroup<'a> {
    pub file: &'a Arc<File>,
    pub footer: &'a ParquetMetaData,
    pub group: &'a RowGroupMetaData,
    /// For each column that is read, by its index.
    pub sizes: &'a [Sizes],
    pub failure: &'a ReadFailure,
}

impl RowGroups for RowGroup<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let mut chunk = self.group.column(leaf).clone();
        let compression = chunk.compression();
        if matches!(compression, Compression::GZIP(_) | Compression::BROTLI(_)) {
            chunk = chunk.into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        }
        let stored = SerializedPageReader::new(self.file.clone(), &chunk, self.num_rows(), None)?;
        let (column, largest) = (chunk.column_descr_ptr(), self.sizes[leaf].largest_page);
        let pages = Pages { stored, compression, column, largest, failure: self.failure.clone() };
        Ok(Box::new(OneChunk(Some(pages))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.footer
    }
}

struct OneChunk(Option<Pages>);

impl PageIterator for OneChunk {}

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

struct Pages {
    stored: SerializedPageReader<File>,
    compression: Compression,
    column: ColumnDescPtr,
    /// The most bytes that any page's header claims.
    largest: u64,
    failure: ReadFailure,
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = self.stored.get_next_page().inspect_err(|error| self.failure.note(error))?;
        let Some(mut page) = page else { return Ok(None) };
        self.decompress(&mut page)?;
        self.check_repetition_levels(&page)?;
        self.check_lengths(&page)?;
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page().inspect_err(|error| self.failure.note(error))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page().inspect_err(|error| self.failure.note(error))
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.stored.at_record_boundary().inspect_err(|error| self.failure.note(error))
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

impl Pages {
    fn decompress(&self, page: &mut Page) -> io::Result<()> {
        let (buffer, plain_bytes) = match page {
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        let Some((levels, packed @ [_, ..])) = buffer.split_at_checked(plain_bytes) else {
            return Ok(());
        };
        let decoder: Box<dyn Read> = match self.compression {
            Compression::GZIP(_) => Box::new(MultiGzDecoder::new(packed)),
            Compression::BROTLI(_) => Box::new(brotli::Decompressor::new(packed, 4096)),
            _ => return Ok(()),
        };
        let mut unpacked = levels.to_vec();
        if decoder.take(self.largest + 1).read_to_end(&mut unpacked)? as u64 > self.largest {
            return Err(io::Error::other("a page expands further than it claims"));
        }
        *buffer = unpacked.into();
        Ok(())
    }

    /// The crate loops for ever when it skips rows in a page that has too few of these.
    fn check_repetition_levels(&self, page: &Page) -> io::Result<()> {
        let (max_level, bytes) = (self.column.max_rep_level(), &page.buffer()[..]);
        let levels = match *page {
            _ if max_level == 0 => return Ok(()),
            Page::DataPage { rep_level_encoding: Encoding::RLE, .. } => bytes
                .split_first_chunk()
                .and_then(|(len, rest)| rest.get(..u32::from_le_bytes(*len) as usize)),
            Page::DataPageV2 { rep_levels_byte_len, .. } => {
                bytes.get(..rep_levels_byte_len as usize)
            }
            _ => return Ok(()),
        };
        let count = count_levels(levels.unwrap_or_default(), u64::from(max_level.ilog2() + 1));
        if count < u64::from(page.num_values()) {
            return Err(io::Error::other("a page has fewer repetition levels than values"));
        }
        Ok(())
    }

    fn check_lengths(&self, page: &Page) -> io::Result<()> {
        let runs = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            // The lengths of the prefixes, and then those of the suffixes.
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Ok(()),
        };
        let values = u64::from(page.num_values());
        let mut input = Thrift::new(&page.buffer()[..]);
        match *page {
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => {
                skip_levels(&mut input, rep_level_encoding, self.column.max_rep_level(), values)?;
                skip_levels(&mut input, def_level_encoding, self.column.max_def_level(), values)?;
            }
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                input.skip_bytes(u64::from(def_levels_byte_len) + u64::from(rep_levels_byte_len))?
            }
            Page::DictionaryPage { .. } => return Ok(()),
        }
        for run in 1..=runs {
            let (block, miniblocks) = (input.unsigned()?, input.unsigned()?);
            let count = input.unsigned()?;
            if count > values || miniblocks == 0 || miniblocks > block {
                return Err(io::Error::other("a page claims more strings than it has values"));
            }
            if run < runs {
                skip_deltas(&mut input, count, block / miniblocks, miniblocks)?;
            }
        }
        Ok(())
    }
}

/// How many levels of `bits` each are in these runs, up to the first run that makes no sense.
fn count_levels(mut runs: &[u8], bits: u64) -> u64 {
    let mut count = 0;
    while let Ok(header @ 1..0x2000_0000) = Thrift::new(&mut runs).unsigned() {
        let (is_packed, len) = (header % 2 == 1, header / 2);
        let wanted = if is_packed { len * bits } else { bits.div_ceil(8) };
        // Some writers leave out the padding of the last run.
        let bytes = wanted.min(runs.len() as u64);
        count += if is_packed { 8 * bytes / bits } else { len * u64::from(bytes == wanted) };
        runs = &runs[bytes as usize..];
    }
    count
}

fn skip_levels(
    input: &mut Thrift<&[u8]>,
    encoding: Encoding,
    max_level: i16,
    values: u64,
) -> io::Result<()> {
    let len = match encoding {
        _ if max_level == 0 => 0,
        Encoding::RLE => {
            u32::from_le_bytes([input.byte()?, input.byte()?, input.byte()?, input.byte()?]).into()
        }
        _ => (values * u64::from(max_level.ilog2() + 1)).div_ceil(8),
    };
    input.skip_bytes(len)
}

/// Passes over `count` numbers in `DELTA_BINARY_PACKED`, from the first value on.
fn skip_deltas(
    input: &mut Thrift<&[u8]>,
    count: u64,
    miniblock_len: u64,
    miniblocks: u64,
) -> io::Result<()> {
    input.unsigned()?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        input.unsigned()?;
        let mut bits = 0_u64;
        for _ in 0..miniblocks {
            let width = u64::from(input.byte()?);
            // A miniblock after the last number has a width and no bytes.
            if left > 0 {
                bits = bits.saturating_add(width.saturating_mul(miniblock_len));
                left = left.saturating_sub(miniblock_len);
            }
        }
        input.skip_bytes(bits / 8)?;
    }
    Ok(())
}
