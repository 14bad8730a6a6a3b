//! Why a row does not fit its type.

use std::fmt::{self, Display};

use serde::de::{self, Expected};

use crate::io::parquet::value::Value;

/// Boxed, so that a result is hardly larger than its value.
#[derive(Debug)]
pub struct RowError(Box<Details>);

#[derive(Debug)]
struct Details {
    /// The column, and the fields inside it, joined by dots.
    column: Option<String>,
    cause: String,
    is_about_the_schema: bool,
}

impl RowError {
    /// An error that every row of the file would have.
    #[cold]
    pub fn in_schema(cause: impl Display) -> Self {
        RowError(Box::new(Details {
            column: None,
            cause: cause.to_string(),
            is_about_the_schema: true,
        }))
    }

    #[cold]
    pub fn mismatch(value: Value<'_>, expected: &dyn Expected) -> Self {
        de::Error::custom(match value {
            Value::Null => format!("null where {expected} is expected; an Option can hold it"),
            _ => format!("{value} where {expected} is expected"),
        })
    }

    /// The same error, as seen from the struct that has this `field`.
    #[cold]
    pub fn inside(mut self, field: &str) -> Self {
        self.0.column = Some(match self.0.column.take() {
            Some(inner) => format!("{field}.{inner}"),
            None => field.to_owned(),
        });
        self
    }

    pub fn is_about_the_schema(&self) -> bool {
        self.0.is_about_the_schema && self.0.column.is_none()
    }
}

impl Display for RowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.column {
            Some(column) => write!(f, "column {column:?}: {}", self.0.cause),
            None => f.write_str(&self.0.cause),
        }
    }
}

impl std::error::Error for RowError {}

impl de::Error for RowError {
    #[cold]
    fn custom<T: Display>(cause: T) -> Self {
        let mut error = Self::in_schema(cause);
        error.0.is_about_the_schema = false;
        error
    }

    #[cold]
    fn missing_field(field: &'static str) -> Self {
        Self::in_schema(format_args!("there is no column {field:?}"))
    }
}
