//! What a reader took for granted where a file could mean two things.

use std::fmt;

use crate::io::outcome::quoted;

/// A guess that a reader has made where a file could mean two things. Show it to the user, together with the
/// setting that overrides the guess.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Assumption {
    /// This line above the header is a title.
    Title(String),
    /// This first row is data, although pandas heads unnamed columns so. The setting is `header`.
    NoHeader(String),
    /// The first column is data, although it counts the rows and the header has one name too few.
    /// The setting is `index_column`.
    NoIndexColumn,
    /// These columns hold an edge's source and target. The setting is `ends`.
    Ends(String, String),
    /// This column holds the weights. The settings are `weight` and `unweighted`.
    Weight(String),
    /// The edges have no weights, although there are further columns. The setting is `weight`.
    NoWeight,
    /// This line has names, although it starts as a comment does.
    NoComment(String),
    /// This first row is a header, although it could be an edge between names. The setting is `header`.
    Header(String),
}

impl Assumption {
    pub(in crate::io) fn title(line: &str) -> Self {
        Self::Title(line.trim().to_owned())
    }

    pub(in crate::io) fn no_header(row: &str) -> Self {
        Self::NoHeader(row.trim().to_owned())
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Title(line) => write!(f, "assumed that {} is a title", quoted(line)),
            Self::NoHeader(row) => {
                write!(f, "assumed that the first row, {}, is data and not a header", quoted(row))
            }
            Self::NoIndexColumn => {
                f.write_str("assumed that the first column is data and does not number the rows")
            }
            Self::Ends(source, target) => {
                write!(f, "assumed that each edge leads from {source} to {target}")
            }
            Self::Weight(column) => write!(f, "assumed that {column} is the weight"),
            Self::NoWeight => f.write_str("assumed that no column is the weight, so each is 1"),
            Self::Header(row) => {
                write!(f, "assumed that the first row, {}, is a header", quoted(row))
            }
            Self::NoComment(line) => {
                write!(f, "assumed that {} is data and not a comment", quoted(line))
            }
        }
    }
}
