//! The tops of the parts of one table.

use super::columns::{Columns, Settings};
use super::top::Top;
use crate::io::outcome::Fault;
use crate::io::source::{Preview, Source};

/// Finds each part's layout `L`. A part may have its own header, as Spark writes them. One without
/// goes by the first part's, as `split` leaves them.
pub(in crate::io) struct Tops<L> {
    settings: Settings,
    skips_bad_rows: bool,
    first_header: Option<String>,
    first: Option<L>,
}

impl<L: Clone> Tops<L> {
    pub fn new(settings: Settings, source: &Source) -> Self {
        Tops { settings, skips_bad_rows: source.skips(), first_header: None, first: None }
    }

    /// The first part's layout, which every location knows.
    pub fn first(&self) -> Option<&L> {
        self.first.as_ref()
    }

    /// A part's layout, unless it has no rows, and where they start.
    pub fn begin(
        &mut self,
        part: &Preview,
        lay_out: impl FnOnce(Columns) -> Result<L, String>,
    ) -> Result<(Option<L>, u64), Fault> {
        let mut top = Top::find(part, self.settings.header)?;
        if part.is_first() {
            self.first_header.clone_from(&top.header);
        } else if top.header.is_none() {
            if self.first.is_some() {
                return Ok((self.first.clone(), top.start()));
            }
            top.header.clone_from(&self.first_header);
        }
        let columns = Columns::find(&top, self.settings, self.skips_bad_rows);
        let layout = columns.map(lay_out).transpose().map_err(Fault::in_file)?;
        if part.is_first() {
            self.first.clone_from(&layout);
        }
        Ok((layout, top.start()))
    }
}
