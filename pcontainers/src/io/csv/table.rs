//! Reads the rows of a CSV source, by what the top of each part says.

use super::decode::Outcome;
use super::decoder::{Decoder, Records};
use super::layout::Layout;
use super::quick::QuickRows;
use super::refusal::Refusal;
use super::row::{Cell, Row};
use super::{Csv, Shape};
use crate::io::outcome::Fault;
use crate::io::source::{Block, Format, Framing, Preview};

pub(super) struct Table<'a> {
    settings: &'a Csv,
    decoder: Decoder<'a>,
    /// That of the source's first part.
    first: Option<Layout>,
    layout: Layout,
}

impl<'a> Table<'a> {
    pub fn new(settings: &'a Csv, records: Box<dyn Records + 'a>) -> Self {
        let decoder = Decoder::new(settings, records);
        Table { settings, decoder, first: None, layout: Layout::new(settings) }
    }

    /// Reads one row, if the block has one more.
    fn parse_carefully(&mut self, block: &mut Block<'_>, row: &mut Row) -> Result<(), Fault> {
        if !row.read(block, u64::MAX, self.layout.syntax)? {
            return Ok(());
        }
        match self.record(row) {
            Ok(_) if row.is_comment && self.settings.comments.is_none() => {
                let cause = "this line could be a comment or a record: set `Csv::comments`";
                Err(Fault::at(row.offset, cause))
            }
            Ok(outcome) => block.pass_on(row.offset, outcome),
            Err(_) if row.is_comment || row.is_bare() => Ok(()),
            Err(refusal) => {
                let is_struct = matches!(self.decoder.request.shape, Shape::Struct(_));
                // To skip it would lose every row, or an unknown number that would count as one.
                let is_fatal = (is_struct && refusal.is_about_names()) || row.may_hold_other_rows();
                let fault = row.fault(refusal.explain(self.layout.names.as_ref()));
                if is_fatal { Err(fault) } else { block.refuse(fault) }
            }
        }
    }

    fn record(&mut self, row: &Row) -> Outcome<armi::Result<()>> {
        if let Some(flaw) = row.flaw() {
            return Err(Refusal::new(flaw));
        }
        let (found, width) = (row.width(), self.layout.width);
        if found < width || row.fields().skip(width).any(|field| !field.is_empty()) {
            let advice = match found >= 2 * width {
                true => ": set `Csv::skip_lines` if that is a title",
                false => "",
            };
            let cause = format!("this row has {found} fields, but the first has {width}{advice}");
            return Err(Refusal::new(cause));
        }
        if let Some(column) = self.layout.hidden_value(row.cells()) {
            let cause = "it has no name, nor has a later column, and a map keeps only one of them";
            return Err(Refusal::new(cause).or_in_column(Some(column)));
        }
        self.decoder.decode(row, width, self.layout.names.as_ref(), !row.is_comment)
    }
}

impl Format for Table<'_> {
    fn framing(&self) -> Framing {
        Framing::QuotedLines
    }

    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        let first = self.first.as_ref().filter(|_| !part.is_first());
        self.layout = Layout::find(self.settings, part, first, &mut self.decoder)?;
        if part.is_first() {
            self.first = Some(self.layout.clone());
        }
        Ok(self.layout.body)
    }

    fn ends_in_quotes(&self, lines: &[u8], starts_in_quotes: bool) -> bool {
        self.layout.syntax.ends_in_quotes(lines, starts_in_quotes)
    }

    fn parse(&mut self, block: &mut Block<'_>) -> Result<(), Fault> {
        let mut row = Row::default();
        // It may have a byte order mark.
        if block.offset() == 0 {
            self.parse_carefully(block, &mut row)?;
        }
        let bytes = block.rest();
        let text = str::from_utf8(bytes).unwrap_or_default();
        let mut quick = QuickRows::new(bytes, self.layout.syntax);
        // No more than the block can fill, however wide the header is.
        let mut cells = vec![Cell::default(); self.layout.width.min(bytes.len() + 1)];
        let by_name = self.decoder.names_to_match(self.layout.names.as_ref()).is_some();
        while !block.rest().is_empty() {
            let (start, offset) = (bytes.len() - block.rest().len(), block.offset());
            let names = self.layout.names.as_ref().filter(|_| by_name);
            if let Some(end) = quick.split(start, &mut cells)
                && self.layout.hidden_value(&cells).is_none()
                && let Some(outcome) = self.decoder.decode_quickly(bytes, text, &cells, names)
            {
                block.consume(end - start);
                block.pass_on(offset, outcome)?;
            } else {
                self.parse_carefully(block, &mut row)?;
                quick.seek(bytes.len() - block.rest().len());
            }
        }
        Ok(())
    }
}
