//! Finds, checks and decodes the footer, which describes a file's columns and row groups.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::thrift::{BINARY, I32, LIST, STRUCT, Thrift};
use super::{damaged, past_limit, refused};
use crate::io::outcome::Fault;

/// The first and the last bytes of a file.
pub const MAGIC: &[u8; 4] = b"PAR1";
/// What follows the footer: its length and the magic bytes.
pub const TAIL_BYTES: usize = 8;
pub const MAX_FOOTER_BYTES: usize = 64 << 20;
/// The decoders recurse, and a list takes two levels.
const MAX_SCHEMA_DEPTH: usize = 64;

/// The footer of a file of `len` bytes.
pub fn read(file: &File, len: u64) -> Result<ParquetMetaData, Fault> {
    if len < (MAGIC.len() + TAIL_BYTES) as u64 {
        return Err(Fault::in_file(format_args!("{len} bytes are too few for a Parquet file")));
    }
    let (mut head, mut tail) = ([0; MAGIC.len()], [0; TAIL_BYTES]);
    file.read_exact_at(&mut head, 0)?;
    file.read_exact_at(&mut tail, len - TAIL_BYTES as u64)?;
    if !tail.ends_with(MAGIC) {
        return Err(Fault::in_file(match &head {
            MAGIC => "this Parquet file has no footer: it was cut short, or is still being written",
            b"PARE" => "this Parquet file is encrypted, which is not supported",
            _ => "this is not a Parquet file",
        }));
    }
    let footer_len = length_in(&tail);
    if footer_len > MAX_FOOTER_BYTES {
        return Err(past_limit(too_large(footer_len)).into());
    }
    let Some(start) = len.checked_sub((footer_len + TAIL_BYTES) as u64) else {
        return Err(damaged("the footer claims to be longer than the file"));
    };
    let mut footer = vec![0; footer_len];
    file.read_exact_at(&mut footer, start)?;
    skim(&footer).map_err(|error| refused("the footer", error))?;

    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let metadata = ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))
        .map_err(damaged)?;
    check_row_groups(&metadata, start).map_err(damaged)?;
    Ok(metadata)
}

/// The footer's length, from bytes that end as a file does.
pub fn length_in(bytes: &[u8]) -> usize {
    let tail = &bytes[bytes.len() - TAIL_BYTES..];
    u32::from_le_bytes([tail[0], tail[1], tail[2], tail[3]]) as usize
}

pub fn too_large(footer_len: usize) -> String {
    format!("the footer has {footer_len} bytes, and the limit is {} MiB", MAX_FOOTER_BYTES >> 20)
}

/// Checks that every list is as long as it claims, and that the schema is within the limits.
fn skim(footer: &[u8]) -> io::Result<()> {
    Thrift::new(footer).fields(&mut |thrift, number, kind| match (number, kind) {
        (2, LIST) => skim_schema(thrift),
        _ => thrift.skip(kind),
    })
}

/// The schema is a tree, listed depth first.
fn skim_schema(thrift: &mut Thrift<&[u8]>) -> io::Result<()> {
    let (STRUCT, nodes) = thrift.list()? else { return Err(io::ErrorKind::InvalidData.into()) };
    // For each node above this one: how many children are still to come, and its path's size.
    let mut ancestors: Vec<(u64, u64)> = Vec::new();
    let mut all_paths = 0;
    for node in 0..nodes {
        let (mut name, mut children) = (0, 0);
        thrift.fields(&mut |thrift, number, kind| match (number, kind) {
            (4, BINARY) => thrift.binary().map(|len| name = len),
            (5, I32) => thrift.size().map(|count| children = count),
            _ => thrift.skip(kind),
        })?;
        while ancestors.pop_if(|ancestor| ancestor.0 == 0).is_some() {}
        let mut path = name + size_of::<String>() as u64;
        if let Some(parent) = ancestors.last_mut() {
            parent.0 -= 1;
            path += parent.1;
        }
        // Each column keeps a copy of its ancestors' names.
        all_paths += path;
        if children >= nodes - node {
            return Err(io::Error::other("the schema lacks columns that it announces"));
        } else if ancestors.len() > MAX_SCHEMA_DEPTH {
            let cause = format!("the schema is deeper than the limit of {MAX_SCHEMA_DEPTH} levels");
            return Err(past_limit(cause));
        } else if all_paths > MAX_FOOTER_BYTES as u64 {
            return Err(past_limit("the columns' full names pass the limit on a footer"));
        }
        ancestors.push((children, path));
    }
    Ok(())
}

/// Checks that all columns lie before `data_end`, and have a value for each row.
fn check_row_groups(metadata: &ParquetMetaData, data_end: u64) -> Result<(), String> {
    let mut all_rows = 0_i64;
    for group in metadata.row_groups().iter().filter(|group| group.num_rows() != 0) {
        let rows = group.num_rows();
        all_rows = (all_rows.checked_add(rows))
            .filter(|_| rows > 0 && group.num_columns() > 0)
            .ok_or_else(|| format!("a row group claims {rows} rows"))?;
        for chunk in group.columns() {
            let name = chunk.column_path();
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            let (len, values) = (chunk.compressed_size(), chunk.num_values());
            if start < 0 || len < 0 || start as u64 + len as u64 > data_end {
                return Err(format!("the column {name} lies outside the file"));
            }
            if values < rows || (values > rows && chunk.column_descr().max_rep_level() == 0) {
                return Err(format!("the column {name} has {values} values for {rows} rows"));
            }
        }
    }
    Ok(())
}
