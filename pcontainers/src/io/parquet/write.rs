//! Writes one file from the row groups of all locations.
//!
//! Each location encodes its rows as a small Parquet file of its own, in memory. Row groups hold no
//! offsets, so they can be laid end to end as they are. Only the footers travel: the last member
//! joins them into one, with each row group's offsets moved to where it lands.

use std::path::Path;
use std::sync::Arc;

use armi::{Error, ErrorKind, Group, Plain};
use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::dataset::settle;
use super::file::footer::{self, MAGIC, MAX_FOOTER_BYTES, TAIL_BYTES};
use super::layout::is_system_time;
use super::schema::rewrite;
use super::{Parquet, ParquetCompression, cast};
use crate::io::outcome::about;
use crate::io::write_bytes;

const MAX_ROW_GROUP_BYTES: usize = 128 << 20;

/// Encodes one location's batches.
pub struct PartWriter {
    /// With the types that the user has set.
    asked: SchemaRef,
    /// With types that Parquet has.
    stored: SchemaRef,
    writer: ArrowWriter<Vec<u8>>,
}

impl PartWriter {
    pub fn new(settings: &Parquet, given: &Schema) -> Result<Self, String> {
        if given.fields().is_empty() {
            return Err("a Parquet file needs at least one column".into());
        }
        let schema = |fields| Arc::new(Schema::new_with_metadata(fields, given.metadata().clone()));
        let mut unused: Vec<&str> = settings.column_types.keys().map(|path| &**path).collect();
        let asked = schema(rewrite(given.fields(), &mut |path, field| {
            let is_plain = !field.data_type().is_nested() || is_system_time(field.data_type());
            match settings.column_types.get(path) {
                Some(kind) if is_plain || kind == &DataType::Binary => {
                    unused.retain(|other| *other != path);
                    field.with_data_type(kind.clone())
                }
                _ => field,
            }
        }));
        if let Some(path) = unused.first() {
            return Err(format!("a type is set for {path:?}, and there is no such plain column"));
        }
        let stored = schema(rewrite(asked.fields(), &mut |_, field| storable(field)));
        let properties = WriterProperties::builder()
            .set_compression(match settings.compression {
                ParquetCompression::None => Compression::UNCOMPRESSED,
                ParquetCompression::Snappy => Compression::SNAPPY,
                ParquetCompression::Gzip => Compression::GZIP(Default::default()),
                ParquetCompression::Zstd => Compression::ZSTD(Default::default()),
            })
            .set_max_row_group_row_count(Some(settings.row_group_rows))
            .set_max_row_group_bytes(Some(MAX_ROW_GROUP_BYTES))
            // An index of the pages would hold offsets outside the footer.
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .build();
        let writer =
            encoded(|| ArrowWriter::try_new(Vec::new(), stored.clone(), Some(properties)))?;
        Ok(PartWriter { asked, stored, writer })
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<(), String> {
        let batch = cast::batch(cast::batch(batch, &self.asked)?, &self.stored)?;
        encoded(|| self.writer.write(&batch))
    }

    pub fn finish(self) -> Result<Vec<u8>, String> {
        encoded(|| self.writer.into_inner())
    }
}

/// The `parquet` crate panics on some types that it cannot store.
fn encoded<T>(encode: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, String> {
    let outcome = armi::catch_panic(encode).map_err(|panic| panic.to_string())?;
    outcome.map_err(|error| error.to_string())
}

fn storable(field: Field) -> Field {
    let kind = match field.data_type() {
        kind if is_system_time(kind) => {
            DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()))
        }
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Null => return field.with_nullable(true),
        DataType::Union(variants, _) => {
            let fields = variants.iter().map(|(_, variant)| match variant.data_type() {
                DataType::Null => Field::new(variant.name(), DataType::Boolean, true),
                _ => Field::clone(variant).with_nullable(true),
            });
            DataType::Struct(fields.collect())
        }
        _ => return field,
    };
    field.with_data_type(kind)
}

/// Collective: writes the members' `part`s, each a whole Parquet file, as one.
#[track_caller]
pub fn join(group: &Group, path: &Path, part: Result<Vec<u8>, String>) -> armi::Result<()> {
    let explain =
        |cause| Error::new(ErrorKind::Codec, about(path, format!("cannot write: {cause}")));
    let part = settle(group, part.map_err(explain))?;
    let footer_end = part.len() - TAIL_BYTES;
    let (body, own_footer) = part[..footer_end].split_at(footer_end - footer::length_in(&part));
    let row_groups = &body[MAGIC.len()..];

    let last = group.size() - 1;
    let footers = group.gather(last, (row_groups.len() as i64, Plain(own_footer.to_vec())))?;
    let footer = footers.map_or(Ok(Vec::new()), |footers| encoded(|| join_footers(footers)));
    let footer = footer.and_then(|footer| match footer.len().saturating_sub(TAIL_BYTES) {
        len if len > MAX_FOOTER_BYTES => Err(footer::too_large(len) + ": use larger row groups"),
        _ => Ok(footer),
    });
    let footer = settle(group, footer.map_err(explain))?;
    write_bytes(group, path, &[if group.rank() == 0 { body } else { row_groups }, &footer])
}

/// Takes each member's footer, after the length of its row groups. Returns the end of the file.
fn join_footers(footers: Vec<(i64, Plain<u8>)>) -> Result<Vec<u8>, ParquetError> {
    let (mut groups, mut shift, mut common) = (Vec::new(), 0, None);
    for (len, footer) in footers {
        let footer = ParquetMetaDataReader::decode_metadata(&footer.0)?;
        for group in footer.row_groups() {
            groups.push(moved(group, shift)?);
        }
        shift += len;
        common.get_or_insert_with(|| footer.file_metadata().clone());
    }
    // The writer counts the rows anew.
    let joined = ParquetMetaData::new(common.expect("a group has a member"), groups);
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &joined).finish()?;
    Ok(bytes)
}

fn moved(group: &RowGroupMetaData, shift: i64) -> Result<RowGroupMetaData, ParquetError> {
    let chunks = group.columns().iter().map(|chunk| {
        (chunk.clone().into_builder())
            .set_data_page_offset(chunk.data_page_offset() + shift)
            .set_dictionary_page_offset(chunk.dictionary_page_offset().map(|at| at + shift))
            .build()
    });
    RowGroupMetaData::builder(group.schema_descr_ptr())
        .set_num_rows(group.num_rows())
        .set_total_byte_size(group.total_byte_size())
        .set_file_offset(group.column(0).byte_range().0 as i64 + shift)
        .set_column_metadata(chunks.collect::<Result<_, _>>()?)
        .build()
}
