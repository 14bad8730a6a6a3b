//! The parts of an input, and each location's share of their rows.
//!
//! The members share the reading of the footers, and so all learn how many rows each part has. Then
//! the rows of all parts, laid end to end, are cut evenly. A cut may fall inside a row group, where
//! the reader passes over the pages before it without decompressing them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use armi::{Error, ErrorKind, Group, Result};
use arrow_schema::Schema;

use super::file::{ParquetFile, Purpose};
use crate::io::Source;
use crate::io::input::share;
use crate::io::outcome::{Fault, about, on_every_member};

/// What Hive, Spark and pyarrow put into a folder's name for a null.
const NULL_LABEL: &str = "__HIVE_DEFAULT_PARTITION__";

pub struct Dataset {
    parts: Vec<Part>,
    /// The number of rows before each part, and then that of all rows.
    starts: Vec<u64>,
    purpose: Purpose,
}

pub struct Part {
    pub path: PathBuf,
    labels: Vec<Label>,
}

/// A column that is the same in a whole part, and stands in the name of its folder: `year=2024`.
pub struct Label {
    pub name: String,
    pub text: Option<String>,
}

/// Does something with a part and its open file.
type Inspect<'a> = dyn FnMut(&Part, &ParquetFile) -> Result<(), Fault> + 'a;
/// Reads some rows of a part. A fault's offset is the number of a row.
type Read<'a> = dyn FnMut(&Part, &ParquetFile, Range<u64>) -> Result<(), Fault> + 'a;

impl Dataset {
    /// Collective. Each part is shown to `inspect` on one member, in order.
    #[track_caller]
    pub fn open(
        group: &Group,
        source: &Source,
        purpose: Purpose,
        inspect: &mut Inspect<'_>,
    ) -> Result<Self> {
        let files = source.files(group)?.into_iter();
        let parts: Vec<_> = files.map(|(path, _)| Part::new(path, source.paths())).collect();
        let own = share(group, 0..parts.len() as u64).map(|index| {
            let part = &parts[index as usize];
            part.with_file(purpose, |file| inspect(part, file).map(|()| file.rows()))
        });
        let own = settle(group, own.collect::<Result<Vec<u64>>>())?;
        let mut starts = vec![0_u64];
        for (rows, part) in group.all_gather(own)?.into_iter().flatten().zip(&parts) {
            let end = starts[starts.len() - 1].checked_add(rows).ok_or_else(|| {
                on_every_member(ErrorKind::Parse, about(&part.path, "it claims too many rows"))
            })?;
            starts.push(end);
        }
        Ok(Dataset { parts, starts, purpose })
    }

    /// The labels of all parts.
    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        self.parts.iter().flat_map(|part| &part.labels)
    }

    /// Collective: calls `read` for each part that has rows of this location's, in order.
    #[track_caller]
    pub fn read(&self, group: &Group, read: &mut Read<'_>) -> Result<()> {
        let own = share(group, 0..self.starts[self.parts.len()]);
        let outcome = self.parts.iter().zip(self.starts.windows(2)).try_for_each(|(part, ends)| {
            let (start, end) = (own.start.max(ends[0]), own.end.min(ends[1]));
            if start >= end {
                return Ok(());
            }
            part.with_file(self.purpose, |file| match file.rows() == ends[1] - ends[0] {
                true => read(part, file, start - ends[0]..end - ends[0]),
                false => Err(Fault::in_file("the file was replaced while it was read")),
            })
        });
        settle(group, outcome)
    }
}

/// Collective: this location's value if all have succeeded, and otherwise the first error.
#[track_caller]
pub fn settle<T>(group: &Group, outcome: Result<T>) -> Result<T> {
    group.first_error(outcome)?.map_err(Error::on_every_member)
}

impl Part {
    /// Only folders below the paths that the user has `named` give labels.
    fn new(path: PathBuf, named: &[PathBuf]) -> Self {
        let shared = |named: &PathBuf| path.iter().zip(named).take_while(|(a, b)| a == b).count();
        let above = named.iter().map(shared).max().unwrap_or(0);
        let folders = path.parent().unwrap_or(Path::new("")).iter().skip(above);
        let labels = folders.filter_map(|folder| folder.to_str()?.split_once('='));
        let labels = labels.map(|(name, text)| Label {
            name: percent_decoded(name),
            text: (text != NULL_LABEL).then(|| percent_decoded(text)),
        });
        Part { labels: labels.collect(), path }
    }

    /// The labels that are not also stored in the file.
    pub fn labels_beside<'a>(&'a self, stored: &'a Schema) -> impl Iterator<Item = &'a Label> {
        self.labels.iter().filter(|label| stored.column_with_name(&label.name).is_none())
    }

    fn with_file<T>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&ParquetFile) -> Result<T, Fault>,
    ) -> Result<T> {
        ParquetFile::open(&self.path, purpose).and_then(|file| work(&file)).map_err(|fault| {
            let row = fault.offset.map_or(String::new(), |row| format!(": row {row}"));
            fault.into_error(format_args!("{}{row}", self.path.display()))
        })
    }
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or(""));
    for piece in pieces {
        match piece.split_at_checked(2).map(|(hex, rest)| (u8::from_str_radix(hex, 16), rest)) {
            Some((Ok(byte), rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            _ => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}
