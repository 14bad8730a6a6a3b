//! Loads and saves tables.

use std::path::Path;

use armi::Result;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use pcontainers::PVector;
use pcontainers::io::arrow_schema::DataType;
use pcontainers::io::{self, Csv, RecordBatches};
use serde::Deserialize;

use super::csv::CsvSettings;
use super::rows::{plain, require_memory};
use super::{arrow, inference};
use crate::problem::bad_input;
use crate::{InputPath, Job, Json, OutputPath};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Format {
    Csv,
    Jsonl,
    Parquet,
}

/// The extension in lower case, before that of an archive, and whether there is one of those.
fn extension(path: &Path) -> (String, bool) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let unpacked = name.trim_end_matches(".gz").trim_end_matches(".zst");
    (unpacked.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned(), unpacked != name)
}

impl Format {
    /// The format of a file, or of the first in a folder that has one, and whether it is in an archive.
    fn of(path: &Path) -> Option<(Self, bool)> {
        if let Ok(entries) = std::fs::read_dir(path) {
            let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
            paths.sort();
            return paths.iter().find_map(|path| Self::of(path));
        }
        let (extension, is_packed) = extension(path);
        let format = match &*extension {
            "csv" | "tsv" => Self::Csv,
            "jsonl" | "ndjson" | "json" => Self::Jsonl,
            "parquet" | "pq" => Self::Parquet,
            _ => return None,
        };
        Some((format, is_packed))
    }
}

pub(super) fn load(
    job: &Job,
    path: InputPath,
    format: Option<Json<Format>>,
    csv: Option<Json<CsvSettings>>,
) -> Result<RecordBatches> {
    let group = job.group();
    let found = (group.rank() == 0).then(|| {
        path.paths()
            .iter()
            .find_map(|path| Format::of(path))
            .map(|(it, is_packed)| (it as u8, is_packed))
    });
    let found = group.broadcast(0, found)?;
    let by_name =
        found.map(|(number, _)| [Format::Csv, Format::Jsonl, Format::Parquet][usize::from(number)]);
    let format = format.map(|it| it.0).or(by_name).ok_or_else(|| {
        bad_input("format", "must be csv, jsonl or parquet, since no extension tells it")
    })?;
    // This is a first guess. Nothing but reading tells how far a file unpacks, so the readers go on checking.
    job.require_memory(
        path.total_bytes().saturating_mul(if found.is_some_and(|(_, is_packed)| is_packed) {
            8
        } else {
            3
        }),
    )?;
    job.progress(0.0, "reading")?;
    match format {
        Format::Csv => inference::read_csv(job, path.source(), &csv.unwrap_or_default().0),
        Format::Jsonl => inference::read_jsonl(job, path.source()),
        Format::Parquet => {
            let (mut batches, mut bytes) = (Vec::new(), 0);
            io::Parquet::new().try_for_each_batch(group, path.source(), |batch| {
                bytes += batch.get_array_memory_size() as u64;
                batches.push(batch);
                job.require_local_memory(bytes)
            })?;
            match group.all_reduce(batches.is_empty(), |a, b| a && b)? {
                true => io::read_parquet_batches(group, path.source()),
                false => RecordBatches::from_local(group, batches),
            }
        }
    }
}

pub(super) fn save(
    job: &Job,
    table: RecordBatches,
    path: OutputPath,
    csv: Option<Json<CsvSettings>>,
) -> Result<()> {
    let names = Vec::from_iter(table.schema().fields().iter().map(|field| field.name().clone()));
    match &*extension(path.as_ref()).0 {
        "parquet" | "pq" => io::write_parquet_batches(&table, path),
        extension @ ("csv" | "tsv") => {
            let rows = PVector::from_local(job.group(), as_text(job, &table)?)?;
            let usual = Csv::new().separator(if extension == "csv" { b',' } else { b'\t' });
            csv.unwrap_or_default().0.applied_to(usual)?.columns(names).write(&rows, path)
        }
        "jsonl" | "ndjson" => {
            let fields = table.schema().fields();
            let line = |row: Vec<Option<String>>| {
                let cells = row.into_iter().zip(fields).map(|(cell, field)| {
                    format!(
                        "{}:{}",
                        serde_json::Value::from(&**field.name()),
                        as_json(cell, &plain(field.data_type()))
                    )
                });
                format!("{{{}}}", Vec::from_iter(cells).join(","))
            };
            io::write_lines(job.group(), path, as_text(job, &table)?.into_iter().map(line))
        }
        _ => {
            Err(bad_input("path", "must end in .csv, .tsv, .jsonl or .parquet, to tell the format"))
        }
    }
}

/// This location's rows. Collective.
fn as_text(job: &Job, table: &RecordBatches) -> Result<Vec<Vec<Option<String>>>> {
    if let Some(field) = table.schema().fields().iter().find(|field| field.data_type().is_nested())
    {
        return Err(bad_input(
            "path",
            format_args!(
                "must end in .parquet, since the column {:?} holds {}",
                field.name(),
                field.data_type()
            ),
        ));
    }
    require_memory(job, &[table])?;
    let cells =
        job.group().all_reduce(table.local_len() * table.schema().fields().len(), |a, b| a + b)?;
    job.require_memory(100 * cells as u64)?;
    let (mut rows, options) = (Vec::with_capacity(table.local_len()), FormatOptions::new());
    for batch in table.local() {
        let columns = batch
            .columns()
            .iter()
            .map(|it| Ok((it.logical_nulls(), ArrayFormatter::try_new(it, &options)?)));
        let columns: Vec<_> = columns.collect::<Result<_, _>>().map_err(arrow)?;
        for row in 0..batch.num_rows() {
            let cells = columns.iter().map(|(nulls, text)| {
                nulls
                    .as_ref()
                    .is_none_or(|nulls| nulls.is_valid(row))
                    .then(|| text.value(row).try_to_string())
                    .transpose()
            });
            rows.push(cells.collect::<Result<_, _>>().map_err(arrow)?);
        }
    }
    Ok(rows)
}

/// JSON has no NaN and no infinity, so those are null.
fn as_json(cell: Option<String>, kind: &DataType) -> String {
    match cell {
        Some(text) if !kind.is_numeric() && *kind != DataType::Boolean => {
            serde_json::Value::from(text).to_string()
        }
        Some(text) if !text.ends_with("NaN") && !text.ends_with("inf") => text,
        _ => "null".to_owned(),
    }
}
