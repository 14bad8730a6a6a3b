//! The report on bad records that were left out.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The bad records that a reader has [skipped](super::Source::skip_bad_records).
///
/// It prints as the count, and then a line for each of the first records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    count: u64,
    first: Vec<BadRecord>,
}

/// One record that was skipped. It prints as `path:line: cause`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BadRecord {
    /// The file that holds it. Bytes of the name that are not UTF-8 are replaced.
    pub path: PathBuf,
    /// The line on which it starts, or its row in a file that has no lines. Counted from 1.
    pub line: u64,
    /// What is wrong with it.
    pub cause: String,
}

impl BadRecord {
    pub(in crate::io) fn new(path: impl Into<PathBuf>, line: u64, cause: impl ToString) -> Self {
        // Serde cannot send any other path.
        let path = path.into().to_string_lossy().into_owned().into();
        BadRecord { path, line, cause: cause.to_string() }
    }
}

impl Skipped {
    /// The most records that [`first`](Self::first) describes.
    pub(super) const DESCRIBED: usize = 10;

    pub(super) fn new(count: u64, first: Vec<BadRecord>) -> Self {
        Skipped { count, first }
    }

    /// How many records were skipped. Local.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Returns the first skipped records, ten at most, in the order of the input. Local.
    pub fn first(&self) -> &[BadRecord] {
        &self.first
    }

    #[cfg(feature = "parquet")]
    pub(in crate::io) fn add(&mut self, describe: impl FnOnce() -> BadRecord) {
        self.count += 1;
        if self.first.len() < Self::DESCRIBED {
            self.first.push(describe());
        }
    }

    pub(in crate::io) fn followed_by(mut self, later: Skipped) -> Self {
        self.count += later.count;
        self.first.extend(later.first);
        self.first.truncate(Self::DESCRIBED);
        self
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "skipped {} bad record{}", self.count, if self.count == 1 { "" } else { "s" })?;
        self.first.iter().try_for_each(|record| write!(f, "\n  {record}"))?;
        match self.count.saturating_sub(self.first.len() as u64) {
            0 => Ok(()),
            others => write!(f, "\n  and {others} more"),
        }
    }
}

impl fmt::Display for BadRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path.display(), self.line, self.cause)
    }
}
