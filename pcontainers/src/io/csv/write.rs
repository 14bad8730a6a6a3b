//! Writes CSV that reads back as it was.

use std::ops::Range;
use std::path::Path;

use armi::{ErrorKind, Group, Result, Wire};
use csv::{ByteRecord, QuoteStyle, ReaderBuilder, Writer, WriterBuilder};

use super::Csv;
use super::formula::needs_guard;
use crate::PVector;
use crate::io::in_order::in_order;
use crate::io::outcome::{about, on_every_member};
use crate::io::output::write_bytes;

const RECORDS_A_BATCH: usize = 1024;

/// Writes a range of the local records, whatever their type.
type Serialize<'a> = dyn Fn(&mut Writer<Vec<u8>>, Range<usize>) -> csv::Result<()> + 'a;

impl Csv {
    /// Writes a vector, a row for each element, as [`write_bytes`] does. Collective; fences the
    /// vector and waits.
    #[track_caller]
    pub fn write<T: Wire + Clone>(
        &self,
        vector: &PVector<T>,
        path: impl AsRef<Path>,
    ) -> Result<()> {
        let group = vector.group();
        self.check(group)?;
        let records = in_order(vector)?;
        let count = records.len();
        // It owns the records, so that they are let go of before the file is written.
        let serialize = move |writer: &mut Writer<Vec<u8>>, batch: Range<usize>| {
            records[batch].iter().try_for_each(|record| writer.serialize(record))
        };
        self.write_records(group, path.as_ref(), count, Box::new(serialize))
    }

    #[track_caller]
    fn write_records(
        &self,
        group: &Group,
        path: &Path,
        count: usize,
        records: Box<Serialize<'_>>,
    ) -> Result<()> {
        let is_first = group.exclusive_scan(count, |a, b| a + b)?.unwrap_or(0) == 0;
        let batches = (0..count).step_by(RECORDS_A_BATCH).map(|start| {
            let with_header = is_first && start == 0 && self.header != Some(false);
            self.format(&*records, start..count.min(start + RECORDS_A_BATCH), with_header)
        });
        let text = batches.collect::<csv::Result<Vec<_>>>();
        drop(records);
        let text = group.first_error(text.map_err(|error| about(path, error)))?;
        write_bytes(
            group,
            path,
            &text.map_err(|message| on_every_member(ErrorKind::Codec, message))?,
        )
    }

    /// The csv crate turns records into fields, but hands them out only as text. They are read back
    /// from that, since more of them need quotes than it knows of.
    fn format(
        &self,
        records: &Serialize<'_>,
        batch: Range<usize>,
        with_header: bool,
    ) -> csv::Result<Vec<u8>> {
        let mut writer = WriterBuilder::new()
            .has_headers(with_header)
            .flexible(true)
            .quote_style(QuoteStyle::Always)
            .from_writer(Vec::new());
        records(&mut writer, batch)?;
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
