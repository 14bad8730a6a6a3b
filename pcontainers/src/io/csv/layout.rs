//! What the top of a CSV file says about the rest: its separator, its header and its width.

use std::collections::HashSet;
use std::io;

use csv::ByteRecord;

use super::decoder::Decoder;
use super::row::{Cell, Row};
use super::separator::best_separator;
use super::syntax::{MOST_STREAMED_FIELDS, Syntax};
use super::{Csv, Shape};
use crate::io::outcome::{Fault, quoted};
use crate::io::reader::{Line, Reader};
use crate::io::source::Preview;

#[derive(Clone)]
pub(super) struct Layout {
    pub syntax: Syntax,
    /// Where the records start.
    pub body: u64,
    /// One for each column, if columns go by name.
    pub names: Option<ByteRecord>,
    /// The header, if there is one although columns go by position.
    passed_over: Option<ByteRecord>,
    /// The columns with no name that a later one would replace in a map. They must be empty.
    hidden: Vec<usize>,
    pub width: usize,
}

/// A row at the top, and where it ends.
struct TopRow {
    row: Row,
    end: u64,
}

/// The rows that may be the header.
struct Top<'a> {
    /// The last comment before the first row, if it is as wide. NumPy, among others, writes the
    /// names so.
    comment: Option<TopRow>,
    first: TopRow,
    rest: Reader<'a>,
}

enum Header {
    Absent,
    /// It is passed over, and columns go by position.
    Ignored,
    /// With the offset at which it ends.
    Names(ByteRecord, u64),
}

impl Layout {
    /// That of a table with no rows.
    pub fn new(settings: &Csv) -> Self {
        let syntax = Syntax {
            separator: b',',
            comments: settings.comments != Some(false),
            trim: settings.trim,
            guard_formulas: settings.guard_formulas,
            most_fields: usize::MAX,
        };
        Layout { syntax, body: 0, names: None, passed_over: None, hidden: Vec::new(), width: 0 }
    }

    /// The first column of a row whose value a map would lose.
    #[inline]
    pub fn hidden_value(&self, cells: &[Cell]) -> Option<usize> {
        let is_filled =
            |&column: &usize| cells.get(column).is_some_and(|cell| cell.start < cell.end);
        self.hidden.iter().copied().find(is_filled)
    }

    /// `first_part` is the layout of the source's first part, if this is a later one.
    pub fn find(
        settings: &Csv,
        part: &Preview,
        first_part: Option<&Layout>,
        decoder: &mut Decoder<'_>,
    ) -> Result<Self, Fault> {
        let (mut reader, declared) = pass_preamble(settings, part)?;
        let mut layout = Layout { body: reader.offset(), ..Layout::new(settings) };
        if part.len().is_none() {
            layout.syntax.most_fields = MOST_STREAMED_FIELDS;
        }
        layout.syntax.separator = match settings.separator.or(declared) {
            Some(separator) => separator,
            None => {
                let table = || Ok(pass_preamble(settings, part)?.0);
                best_separator(&table, layout.syntax, first_part, decoder)?
            }
        };
        let (mut row, mut comment) = (Row::default(), None);
        loop {
            if !row.read(&mut reader, u64::MAX, layout.syntax)? {
                layout.width = comment.map_or(0, |comment: TopRow| comment.row.width());
                return Ok(layout);
            }
            if row.is_comment {
                comment = Some(TopRow { row: std::mem::take(&mut row), end: reader.offset() });
            } else if !row.is_bare() {
                break;
            }
        }
        if let Some(flaw) = row.flaw() {
            return Err(row.fault(flaw));
        }
        let comment = comment.filter(|comment| comment.row.width() == row.width());
        let mut top = Top { comment, first: TopRow { row, end: reader.offset() }, rest: reader };
        layout.width = top.first.row.width();

        let inherited = first_part.filter(|_| settings.header.is_none());
        if let Some(first @ Layout { names: Some(names), .. }) = inherited
            && top.continues(names, decoder.request.shape)?
        {
            return Ok(Layout { syntax: layout.syntax, body: layout.body, ..first.clone() });
        }
        let (header, goes_by_name, body) = match top.header(settings, layout.syntax, decoder)? {
            // Another part may have named the columns, in an order that is not known here.
            Header::Absent
                if first_part.is_none()
                    && (settings.is_continued || !part.is_first())
                    && matches!(decoder.request.shape, Shape::Struct(_)) =>
            {
                let cause = "a CSV part needs a header if parts in another format come before it";
                return Err(top.first.row.fault(cause));
            }
            Header::Absent => return Ok(layout),
            Header::Ignored => (top.first.row.fields().collect(), false, top.first.end),
            Header::Names(names, end) => (names, true, end),
        };
        // A separator at the end of the header starts no column.
        let width = layout.width - header.iter().rev().take_while(|name| name.is_empty()).count();
        let header: ByteRecord = header.iter().take(width).collect();
        let fills_map = decoder.request.is_map()
            || repeats_reach_flattened_map(settings, part, layout.syntax, &header, body, decoder)?;
        if fills_map && let Some(name) = repeated(&header) {
            let name = quoted(&String::from_utf8_lossy(name));
            let row = top.comment.as_ref().filter(|row| row.end == body).unwrap_or(&top.first);
            return Err(row
                .row
                .fault(format!("two columns are named {name}, and a map keeps one")));
        }
        if fills_map {
            layout.hidden.extend((0..width).filter(|&column| header[column].is_empty()));
            layout.hidden.pop();
        }
        if goes_by_name {
            return Ok(Layout { body, names: Some(header), width, ..layout });
        }
        let first_header = first_part.and_then(|first| first.passed_over.as_ref());
        if let Some(name) = first_header.and_then(|first| moved(first, &header)) {
            return Err(top.first.row.fault(format!(
                "the column {} is in another place than in the first part: read the rows as \
                 structs, whose fields go by name",
                quoted(&String::from_utf8_lossy(name))
            )));
        }
        Ok(Layout { body, passed_over: Some(header), width, ..layout })
    }
}

impl Top<'_> {
    /// Whether this part has no header, and goes on under the `names` of the first part.
    fn continues(&self, names: &ByteRecord, shape: Shape) -> Result<bool, Fault> {
        let known: HashSet<_> = names.iter().filter(|name| !name.is_empty()).collect();
        let count_known = |header: Option<ByteRecord>| {
            header.map_or(0, |header| header.iter().filter(|name| known.contains(name)).count())
        };
        let row = &self.first.row;
        let in_first = count_known(shape.names_in(&row.fields().collect()));
        let in_comment =
            self.comment.as_ref().map(|comment| shape.names_in(&names_of(&comment.row)));
        // A record may hold a word that is also a column's name, but hardly most of them.
        let is_header = |count: usize| 2 * count > known.len().min(row.width());
        if is_header(in_first) || is_header(count_known(in_comment.flatten())) {
            return Ok(false);
        }
        match shape {
            _ if row.has_number() => Ok(true),
            _ if in_first > 0 => Ok(false),
            Shape::Map => Err(row.fault(
                "this row could be a record under the first part's header, or another header: set \
                 `Csv::header` if every part has one",
            )),
            _ => Ok(shape.names_in(&row.fields().collect()).is_none()),
        }
    }

    fn header(
        &mut self,
        settings: &Csv,
        syntax: Syntax,
        decoder: &mut Decoder<'_>,
    ) -> Result<Header, Fault> {
        let shape = decoder.request.shape;
        if settings.header == Some(false) {
            return Ok(Header::Absent);
        }
        let named = shape.names_in(&self.first.row.fields().collect());
        // Any row could give a map its keys.
        let tries_comment = match shape {
            Shape::Map => settings.comments.is_none() && self.comment_is_header(syntax)?,
            _ => named.is_none(),
        };
        if let Some(comment) = self.comment.as_ref().filter(|_| tries_comment)
            && let Some(names) = shape.names_in(&names_of(&comment.row))
        {
            return Ok(Header::Names(names, comment.end));
        }
        let row = &self.first.row;
        Ok(match (named, shape) {
            (Some(names), _) => Header::Names(names, self.first.end),
            _ if settings.header == Some(true) => Header::Ignored,
            (_, Shape::Positional) if decoder.is_named_by(row) => Header::Ignored,
            _ if row.has_number() => Header::Absent,
            (_, Shape::Struct(fields)) => return Err(row.fault(neither(fields))),
            _ if decoder.takes(row) => Header::Absent,
            _ => Header::Ignored,
        })
    }

    /// Whether the comment looks like names and not like prose, and the first row like a record.
    fn comment_is_header(&mut self, syntax: Syntax) -> io::Result<bool> {
        let (Some(TopRow { row: comment, .. }), first) = (&self.comment, &self.first.row) else {
            return Ok(false);
        };
        let names = names_of(comment);
        let is_attached = comment.width() > 1 && !comment.bytes().starts_with(b"# ");
        let is_prose = comment.is_padded() || (!is_attached && names.as_slice().contains(&b' '));
        let repeats_first = names.iter().zip(first.fields()).any(|(a, b)| a == b && !a.is_empty());
        if is_prose || repeats_first || comment.has_number() || names[0].is_empty() {
            return Ok(false);
        }
        // A header stands out from the records by a word above a number.
        let mut second = Row::default();
        second.read(&mut self.rest, u64::MAX, syntax)?;
        let stands_out =
            first.numeric().zip(second.numeric()).any(|(above, below)| below && !above);
        Ok(!stands_out && (is_attached || first.has_number()))
    }
}

/// The fields of a comment, without its `#`.
fn names_of(comment: &Row) -> ByteRecord {
    let mut fields = comment.fields();
    let first =
        fields.next().map(|name| name.strip_prefix(b"#").unwrap_or(name).trim_ascii_start());
    first.into_iter().chain(fields).collect()
}

fn repeated(names: &ByteRecord) -> Option<&[u8]> {
    let mut seen = HashSet::new();
    names.iter().find(|name| !name.is_empty() && !seen.insert(*name))
}

/// Whether columns that repeat a name go into a map that is a flattened field of the record.
///
/// Serde does not say whether a flattened field is a map, or a struct that ignores those columns. So the
/// first good record after `body` is decoded once more, with the repeated names replaced by one that is
/// not UTF-8. A struct ignores that name too, but a map cannot make a key of it.
fn repeats_reach_flattened_map(
    settings: &Csv,
    part: &Preview,
    syntax: Syntax,
    names: &ByteRecord,
    body: u64,
    decoder: &mut Decoder<'_>,
) -> io::Result<bool> {
    /// More than one is needed only where bad records are skipped.
    const MOST_RECORDS_TRIED: usize = 100;

    if !matches!(decoder.request.shape, Shape::Map) {
        return Ok(false);
    }
    let mut seen = HashSet::new();
    let replaced: ByteRecord =
        names.iter().map(|name| if seen.insert(name) { name } else { b"\xff" }).collect();
    let width = names.len();
    if seen.len() == width {
        return Ok(false);
    }
    let (mut reader, mut row, mut tried) = (pass_preamble(settings, part)?.0, Row::default(), 0);
    while tried < MOST_RECORDS_TRIED && row.read(&mut reader, u64::MAX, syntax)? {
        if reader.offset() <= body || row.is_comment {
            continue;
        }
        if row.width() >= width && decoder.decode(&row, width, Some(names), false).is_ok() {
            return Ok(decoder.decode(&row, width, Some(&replaced), false).is_err());
        }
        tried += 1;
    }
    Ok(false)
}

/// A name that both headers have, but in different places.
fn moved<'a>(first: &ByteRecord, later: &'a ByteRecord) -> Option<&'a [u8]> {
    let known: HashSet<_> = first.iter().filter(|name| !name.is_empty()).collect();
    let has_moved =
        |&(column, name): &(usize, &[u8])| first.get(column) != Some(name) && known.contains(name);
    later.iter().enumerate().find(has_moved).map(|(_, name)| name)
}

/// A reader at the table's start, and the separator if a line for Excel declares it.
fn pass_preamble<'a>(settings: &Csv, part: &'a Preview) -> io::Result<(Reader<'a>, Option<u8>)> {
    let mut reader = part.reader()?;
    for _ in 0..settings.skip_lines {
        if reader.next_line()?.is_none() {
            break;
        }
    }
    let offset = reader.offset();
    let Some((Line { text: &[b's', b'e', b'p', b'=', separator], .. }, len)) =
        Line::first_of(reader.peek()?, offset)
    else {
        return Ok((reader, None));
    };
    reader.consume(len);
    Ok((reader, Some(separator)))
}

fn neither(fields: &[&str]) -> String {
    format!(
        "this row names none of the fields ({}), and has no number that would show it to be a \
         record: set `Csv::header`, or `Csv::skip_lines` if it is a title",
        fields.join(", ")
    )
}
