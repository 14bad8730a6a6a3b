//! Reads CSV and JSON lines whose columns are not known beforehand.
//!
//! Every cell is kept as text at first. When all ranks have seen all cells, each column becomes the narrowest type that
//! holds them all.

use std::sync::Arc;

use armi::Result;
use pcontainers::io::arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use pcontainers::io::arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray, StringArray,
};
use pcontainers::io::{self, Csv, RecordBatches, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::csv::CsvSettings;
use super::entries::Entries;
use super::rows::table_of;
use crate::Job;
use crate::problem::bad_input;

/// Beyond this, the keys of JSON lines are data and not the names of columns.
const MOST_COLUMNS: usize = 10_000;
/// In a column of numbers, these stand for a missing value. In a column of text they are text.
const MISSING: [&str; 7] = ["NA", "N/A", "n/a", "NULL", "null", "None", "<NA>"];

/// The narrowest type that holds the cells so far.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Kind {
    #[default]
    Unknown,
    Boolean,
    Integer,
    Float,
    /// Such as 12,5.
    DecimalComma,
    /// Such as 1,234, in which the comma may mark thousands.
    Ambiguous,
    Text,
}

impl Kind {
    fn of(text: &str) -> Self {
        let digits = text.strip_prefix('-').unwrap_or(text);
        let is_whole = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        match text {
            _ if MISSING.contains(&text) => Self::Unknown,
            // As numbers, a postal code such as 01234 and a long id would lose digits.
            _ if is_whole
                && (digits.len() > 1 && digits.starts_with('0')
                    || text.parse::<i64>().is_err()) =>
            {
                Self::Text
            }
            _ if is_whole => Self::Integer,
            _ if text.parse::<f64>().is_ok() => Self::Float,
            _ if boolean(text).is_some() => Self::Boolean,
            _ => Self::Text,
        }
    }

    /// As [`of`](Self::of), for a cell of CSV.
    fn of_field(text: &str, decimal_comma: Option<bool>) -> Self {
        match text.split_once(',').filter(|_| decimal_comma != Some(false)) {
            Some((whole, fraction)) if float(text).is_some() => {
                let whole = whole.trim_start_matches(['-', '+']);
                let may_group =
                    fraction.len() == 3 && (1..=3).contains(&whole.len()) && whole != "0";
                if may_group && decimal_comma.is_none() {
                    Self::Ambiguous
                } else {
                    Self::DecimalComma
                }
            }
            // Beside a decimal comma, a point marks thousands.
            None if decimal_comma == Some(true) && text.contains('.') => Self::Text,
            _ => Self::of(text),
        }
    }

    fn with(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Unknown, kind) | (Self::Integer, kind) => kind,
            (Self::DecimalComma, Self::Ambiguous) => Self::DecimalComma,
            (a, b) if a == b => a,
            _ => Self::Text,
        }
    }

    fn convert<'a>(self, cells: impl Iterator<Item = Option<&'a str>>) -> ArrayRef {
        match self {
            Self::Boolean => Arc::new(BooleanArray::from_iter(cells.map(|cell| boolean(cell?)))),
            Self::Integer => Arc::new(Int64Array::from_iter(cells.map(|cell| cell?.parse().ok()))),
            Self::Float | Self::DecimalComma => {
                Arc::new(Float64Array::from_iter(cells.map(|cell| float(cell?))))
            }
            Self::Unknown | Self::Ambiguous | Self::Text => Arc::new(StringArray::from_iter(cells)),
        }
    }
}

fn float(text: &str) -> Option<f64> {
    let Some((whole, fraction)) = text.split_once(',') else { return text.parse().ok() };
    // As in 1.034,25.
    let is_grouped = whole.split('.').skip(1).all(|group| group.len() == 3);
    format!("{}.{fraction}", whole.replace('.', "")).parse().ok().filter(|_| is_grouped)
}

fn boolean(text: &str) -> Option<bool> {
    [false, true]
        .into_iter()
        .zip(["false", "true"])
        .find(|(_, word)| text.eq_ignore_ascii_case(word))
        .map(|(value, _)| value)
}

#[derive(Default)]
struct Columns {
    columns: Vec<(String, Kind, LargeStringBuilder)>,
    rows: usize,
    bytes: u64,
    /// The client has not said whether commas or points mark the decimals.
    guesses_marks: bool,
}

impl Columns {
    fn add(
        &mut self,
        job: &Job,
        cells: impl Iterator<Item = (String, Option<(String, Kind)>)>,
    ) -> Result<()> {
        for (usual, (name, cell)) in cells.enumerate() {
            let has_name =
                |&at: &usize| self.columns.get(at).is_some_and(|column| column.0 == name);
            let at =
                [usual].into_iter().chain(0..self.columns.len()).find(has_name).unwrap_or_else(
                    || {
                        self.columns.push((
                            name.clone(),
                            Kind::Unknown,
                            LargeStringBuilder::with_capacity(0, 0),
                        ));
                        self.columns.len() - 1
                    },
                );
            let (_, kind, texts) = &mut self.columns[at];
            // Of a key that a JSON object has twice, the first counts.
            if let Some((text, found)) = cell.filter(|_| texts.len() <= self.rows) {
                (texts.len()..self.rows).for_each(|_| texts.append_null());
                (*kind, self.bytes) = (kind.with(found), self.bytes + 2 * text.len() as u64);
                texts.append_value(text);
            }
            if self.columns.len() > MOST_COLUMNS {
                return Err(armi::Error::other(format_args!(
                    "a table may have {MOST_COLUMNS} columns"
                )));
            }
        }
        (self.rows, self.bytes) = (self.rows + 1, self.bytes + 16 * self.columns.len() as u64);
        job.require_local_memory(self.bytes)
    }

    /// Collective.
    fn finish(mut self, job: &Job) -> Result<RecordBatches> {
        let own = Vec::from_iter(self.columns.iter().map(|(name, kind, _)| (name.clone(), *kind)));
        let all = job.group().all_reduce(own, |mut all, more| {
            for (name, kind) in more {
                match all.iter_mut().find(|known| known.0 == name) {
                    Some(known) => known.1 = known.1.with(kind),
                    None => all.push((name, kind)),
                }
            }
            all
        })?;
        if all.is_empty() {
            return Err(bad_input("path", "has no row, so its columns are not known"));
        }
        let with =
            |wanted: Kind| all.iter().find(|(_, kind)| *kind == wanted).map(|(name, _)| name);
        let beside_points =
            with(Kind::DecimalComma).filter(|_| self.guesses_marks && with(Kind::Float).is_some());
        if let Some(name) = with(Kind::Ambiguous).or(beside_points) {
            let cause = format!(
                "must set `decimal_comma`: the column {name:?} has numbers with commas, and it is unclear whether commas \
                 or points mark the decimals. Numbers with the other mark stay text"
            );
            return Err(bad_input("csv", cause));
        }
        let mut finish = |name: &String| {
            self.columns.iter_mut().find(|it| it.0 == *name).map(|it| it.2.finish())
        };
        let texts = Vec::from_iter(
            all.iter()
                .map(|(name, _)| finish(name).unwrap_or_else(|| LargeStringArray::new_null(0))),
        );
        let (names, kinds): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        table_of(job.group(), names, &Vec::from_iter(0..self.rows), |rows: &[usize]| {
            let convert = |(kind, texts): (&Kind, &LargeStringArray)| {
                kind.convert(rows.iter().map(|&row| {
                    (row < texts.len() && texts.is_valid(row)).then(|| texts.value(row))
                }))
            };
            Ok(kinds.iter().zip(&texts).map(convert).collect())
        })
    }
}

/// Collective.
pub(super) fn read_csv(job: &Job, source: Source, settings: &CsvSettings) -> Result<RecordBatches> {
    let mut columns =
        Columns { guesses_marks: settings.decimal_comma.is_none(), ..Columns::default() };
    settings.applied_to(Csv::new())?.try_for_each(
        job.group(),
        source,
        |Entries::<Option<String>>(cells)| {
            let typed = |text: String| {
                let kind = Kind::of_field(&text, settings.decimal_comma);
                (text, kind)
            };
            columns.add(job, cells.into_iter().map(|(name, text)| (name, text.map(typed))))
        },
    )?;
    columns.finish(job)
}

/// A list or an object in a cell is kept as its JSON. Collective.
pub(super) fn read_jsonl(job: &Job, source: Source) -> Result<RecordBatches> {
    let mut columns = Columns::default();
    io::try_for_each_jsonl_row(job.group(), source, |Entries::<Value>(cells)| {
        let typed = |value: Value| match value {
            Value::Null => None,
            Value::String(text) => Some((text, Kind::Text)),
            other => Some((other.to_string(), Kind::of(&other.to_string()))),
        };
        columns.add(job, cells.into_iter().map(|(name, value)| (name, typed(value))))
    })?;
    columns.finish(job)
}
