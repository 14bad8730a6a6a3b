//! Reads the rows of a CSV source, by what the top of each part says.

use super::Csv;
use super::decoder::{Decoder, Records};
use super::layout::Layout;
use super::quick::QuickRows;
use super::row::{Cell, Row};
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
            // To skip it would lose an unknown number of good records, and count them as one.
            Err(cause) if row.may_hold_other_rows() => Err(row.fault(cause)),
            Err(cause) => block.refuse(row.fault(cause)),
        }
    }

    fn record(&mut self, row: &Row) -> Result<armi::Result<()>, String> {
        if let Some(flaw) = row.flaw() {
            return Err(flaw.to_owned());
        }
        let (found, width) = (row.width(), self.layout.width);
        if found < width || row.fields().skip(width).any(|field| !field.is_empty()) {
            return Err(format!("this row has {found} fields, but the first has {width}"));
        }
        if let Some(column) = self.layout.hidden_value(row.cells()) {
            return Err(format!(
                "column {} has no name, nor has a later one, and a map keeps one",
                column + 1
            ));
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
