//! Why a row makes no record.

use std::fmt;

use csv::ByteRecord;
use serde::de;

/// It is boxed so that a number's result fits into registers.
#[derive(Debug)]
pub(super) struct Refusal(Box<Details>);

#[derive(Debug)]
struct Details {
    column: Option<usize>,
    cause: String,
    is_about_names: bool,
}

impl Refusal {
    #[cold]
    pub fn new(cause: impl ToString) -> Self {
        Refusal(Box::new(Details { column: None, cause: cause.to_string(), is_about_names: false }))
    }

    fn about_names(cause: String) -> Self {
        Refusal(Box::new(Details { column: None, cause, is_about_names: true }))
    }

    #[cold]
    pub fn or_in_column(mut self, column: Option<usize>) -> Self {
        self.0.column = self.0.column.or(column);
        self
    }

    /// Whether the columns' names do not fit the struct, whatever the row holds.
    pub fn is_about_names(&self) -> bool {
        self.0.is_about_names && self.0.column.is_none()
    }

    pub fn explain(self, names: Option<&ByteRecord>) -> String {
        let Details { column: Some(column), cause, .. } = &*self.0 else { return self.0.cause };
        let name = names.and_then(|names| names.get(*column)).map(String::from_utf8_lossy);
        let name = name.map_or(String::new(), |name| format!(" ({})", name.escape_debug()));
        format!("column {}{name}: {cause}", column + 1)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Refusal {}

impl de::Error for Refusal {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Refusal::new(cause)
    }

    fn missing_field(field: &'static str) -> Self {
        Refusal::about_names(format!("missing field `{field}`: the header has no such column"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Refusal::about_names(format!("duplicate field `{field}`: the header names it twice"))
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Refusal::about_names(de::value::Error::unknown_field(field, expected).to_string())
    }
}
