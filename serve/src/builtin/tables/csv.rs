//! The settings of CSV that a client can give.

use armi::Result;
use pcontainers::io::Csv;
use serde::Deserialize;

use crate::problem::bad_input;

/// Each has the name and the meaning that it has in [`Csv`], whose errors name them.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CsvSettings {
    separator: Option<char>,
    comments: Option<bool>,
    skip_lines: Option<usize>,
    trim: Option<bool>,
    pub decimal_comma: Option<bool>,
    null: Option<String>,
    guard_formulas: Option<bool>,
}

impl CsvSettings {
    pub fn applied_to(&self, mut csv: Csv) -> Result<Csv> {
        match self.separator {
            Some(separator) if separator.is_ascii() => csv = csv.separator(separator as u8),
            Some(_) => return Err(bad_input("csv", "has a separator that is not ASCII")),
            None => {}
        }
        csv = self.comments.into_iter().fold(csv, Csv::comments);
        csv = self.skip_lines.into_iter().fold(csv, Csv::skip_lines);
        csv = self.trim.into_iter().fold(csv, Csv::trim);
        csv = self.null.iter().fold(csv, Csv::null);
        Ok(self.guard_formulas.into_iter().fold(csv, Csv::guard_formulas))
    }
}
