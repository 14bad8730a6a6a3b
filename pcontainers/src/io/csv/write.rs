//! Writes a container as a table with a header.

use std::path::Path;

use armi::{ErrorKind, Group, Result, Wire};
use serde::Serialize;
use serde::de::value::Error;
use serde::ser::Error as _;

use super::blank::blank;
use super::encode::Encoder;
use super::{Csv, Shape};
use crate::io::outcome::{about, on_every_member};
use crate::io::output::write_text;
use crate::io::rows::{RowVisitor, Rows};

/// The names of a table's columns. There are none if it has no header.
type Header = Result<Vec<String>, String>;

/// The header that a location's first row asks for, and the text of its rows.
type Formatted = (Option<Header>, Result<Vec<u8>, Error>);

impl Csv {
    /// Writes a vector, a map, a set or a bag, a row for each element, as an
    /// [`Output`](crate::io::Output) does. Collective; fences the container and waits.
    #[track_caller]
    pub fn write<T: Wire>(&self, rows: &impl Rows<Row = T>, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("Csv::write");
        let (group, path) = (rows.group(), path.as_ref());
        self.check(group)?;
        self.write_formatted(group, path, rows.visit_rows(Formatter(self))?, Self::header_of::<T>)
    }

    /// Collective: the part of writing that is the same for every type of row, and so is compiled once.
    #[track_caller]
    fn write_formatted(
        &self,
        group: &Group,
        path: &Path,
        (header, body): Formatted,
        header_without_rows: fn(&Self) -> Header,
    ) -> Result<()> {
        let header =
            group.all_reduce(header, Option::or)?.unwrap_or_else(|| header_without_rows(self));
        let text = header.and_then(|names| {
            let mut encoder = Encoder::new(self);
            if group.rank() == 0 && !names.is_empty() {
                encoder.push_row(&names).map_err(|error| error.to_string())?;
            }
            Ok([encoder.into_text(), body.map_err(|error| error.to_string())?])
        });
        match group.first_error(text)? {
            Ok(text) => write_text(group, path, &text),
            Err(cause) => Err(on_every_member(ErrorKind::Codec, about(path, cause))),
        }
    }

    /// The header of a table that has no rows.
    fn header_of<T: Wire>(&self) -> Header {
        Ok(match (blank::<T>(), Shape::of::<T>()) {
            _ if self.header == Some(false) => Vec::new(),
            _ if !self.columns.is_empty() => self.columns.clone(),
            // A type that cannot be written is no error as long as there are no rows.
            (Some(row), _) => self.header_above(&row).unwrap_or_default(),
            (None, Shape::Struct(fields)) => fields.iter().map(|&name| name.to_owned()).collect(),
            (None, _) => Vec::new(),
        })
    }

    fn header_above(&self, first: &impl Serialize) -> Result<Vec<String>, Error> {
        if self.header == Some(false) {
            return Ok(Vec::new());
        }
        if self.columns.is_empty() {
            return Ok(complete(&Encoder::names_in(self, first)?));
        }
        match (self.columns.len(), Encoder::width_of(self, first)?) {
            (names, width) if names == width => Ok(self.columns.clone()),
            (names, width) => Err(Error::custom(format_args!(
                "`Csv::columns` has {names} names, but the first row has {width} fields"
            ))),
        }
    }
}

/// Names the columns that lie outside any struct, unless all of them do.
fn complete(names: &[Option<&str>]) -> Vec<String> {
    if names.iter().all(Option::is_none) {
        return Vec::new();
    }
    let is_free = |name| {
        names.iter().filter(|name| name.is_none()).count() == 1 && !names.contains(&Some(name))
    };
    let name_at = |(column, name): (usize, &Option<&str>)| match name {
        Some(name) => (*name).to_owned(),
        None if column == 0 && is_free("key") => "key".to_owned(),
        None if column + 1 == names.len() && is_free("value") => "value".to_owned(),
        None => format!("column{}", column + 1),
    };
    names.iter().enumerate().map(name_at).collect()
}

struct Formatter<'a>(&'a Csv);

impl RowVisitor for Formatter<'_> {
    type Output = Formatted;

    fn visit(self, rows: impl ExactSizeIterator<Item: Serialize>) -> Self::Output {
        let (mut rows, mut encoder) = (rows.peekable(), Encoder::new(self.0));
        let header = rows.peek().map(|first| self.0.header_above(first).map_err(|e| e.to_string()));
        let outcome = rows.try_for_each(|row| encoder.push_row(&row));
        (header, outcome.map(|()| encoder.into_text()))
    }
}
