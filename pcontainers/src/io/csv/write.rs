//! Writes CSV that reads back as it was.

use std::path::Path;

use armi::{ErrorKind, Result, Wire};
use csv::{ByteRecord, QuoteStyle, ReaderBuilder, Writer, WriterBuilder};
use serde::Serialize;

use super::Csv;
use super::formula::needs_guard;
use crate::io::outcome::{about, on_every_member};
use crate::io::output::write_text;
use crate::io::rows::{RowVisitor, Rows};

struct Formatter<'a>(&'a Csv, &'a armi::Group);

impl RowVisitor for Formatter<'_> {
    type Output = Result<csv::Result<Vec<Vec<u8>>>>;

    fn visit(self, mut rows: impl ExactSizeIterator<Item: Serialize>) -> Self::Output {
        let is_first = self.1.exclusive_scan(rows.len(), |a, b| a + b)?.unwrap_or(0) == 0;
        let batches = (0..rows.len().div_ceil(1024)).map(|batch| {
            let with_header = is_first && batch == 0 && self.0.header != Some(false);
            let mut batch = rows.by_ref().take(1024);
            self.0
                .format(&mut |writer| batch.try_for_each(|row| writer.serialize(row)), with_header)
        });
        Ok(batches.collect())
    }
}

impl Csv {
    /// Writes a vector, a map, a set or a bag, a row for each element, as an
    /// [`Output`](crate::io::Output) does. Collective; fences the container and waits.
    #[track_caller]
    pub fn write<T: Wire>(&self, rows: &impl Rows<Row = T>, path: impl AsRef<Path>) -> Result<()> {
        let (group, path) = (rows.group(), path.as_ref());
        self.check(group)?;
        let text = rows.visit_rows(Formatter(self, group))??;
        let text = group.first_error(text.map_err(|error| about(path, error)))?;
        write_text(
            group,
            path,
            &text.map_err(|message| on_every_member(ErrorKind::Codec, message))?,
        )
    }

    /// The csv crate turns records into fields, but hands them out only as text. They are read back
    /// from that, since more of them need quotes than it knows of.
    fn format(
        &self,
        records: &mut dyn FnMut(&mut Writer<Vec<u8>>) -> csv::Result<()>,
        with_header: bool,
    ) -> csv::Result<Vec<u8>> {
        let mut writer = WriterBuilder::new()
            .has_headers(with_header)
            .flexible(true)
            .quote_style(QuoteStyle::Always)
            .from_writer(Vec::new());
        records(&mut writer)?;
        writer.flush()?;
        let quoted = &writer.get_ref()[..];
        let mut reader = ReaderBuilder::new().has_headers(false).flexible(true).from_reader(quoted);

        let separator = self.separator.unwrap_or(b',');
        let (mut text, mut row) = (Vec::with_capacity(quoted.len()), ByteRecord::new());
        while reader.read_byte_record(&mut row)? {
            for (column, field) in row.iter().enumerate() {
                if column > 0 {
                    text.push(separator);
                }
                let guard = self.guard_formulas && needs_guard(field);
                // A row with no text at all would pass for a blank line.
                if guard || row.as_slice().is_empty() || needs_quotes(field, separator) {
                    push_quoted(&mut text, field, guard);
                } else {
                    text.extend(field);
                }
            }
            text.push(b'\n');
        }
        Ok(text)
    }
}

/// Whether a reader could take any of `field` for a separator, padding, a comment or a preamble.
fn needs_quotes(field: &[u8], separator: u8) -> bool {
    field.iter().any(|&byte| byte == separator || b",;\t\"\r\n".contains(&byte))
        || field.ends_with(b" ")
        || [" ", "#", "sep=", "\u{feff}"].iter().any(|start| field.starts_with(start.as_bytes()))
}

fn push_quoted(text: &mut Vec<u8>, field: &[u8], guard: bool) {
    text.extend(if guard { &b"\"'"[..] } else { b"\"" });
    for &byte in field {
        text.push(byte);
        if byte == b'"' {
            text.push(byte);
        }
    }
    text.push(b'"');
}
