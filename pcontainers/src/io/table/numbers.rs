//! A dense table of numbers, as `numpy.savetxt` writes it.

use armi::{Error, ErrorKind, Group, Result};

use super::{Assumption, Columns, Settings, Tops};
use crate::io::cursor::Cursor;
use crate::io::fields::{Separator, filled, number};
use crate::io::number::Number;
use crate::io::outcome::{Fault, quoted};
use crate::io::records::{self, Parser};
use crate::io::source::{Order, Preview, Source};

/// Reads a table with a row of numbers on each line, as `numpy.savetxt`, pandas, R and spreadsheets
/// write it. All members must use the same settings.
///
/// Spaces, tabs, commas, semicolons or `|` separate the numbers, and all rows are equally long. A
/// title, a header and an index column are passed over.
///
/// ```
/// use pcontainers::io::NumberTable;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("samples.txt");
/// std::fs::write(&path, "# x y\n1.0e+00 2.5e+00\n3.0e+00 4.0e+00\n")?;
/// let parts = armi::Runtime::threads(1).run(|world| NumberTable::new().read::<f64>(world, &path))?;
/// assert_eq!((parts[0].shape, &parts[0].values[..]), ((2, 2), &[1.0, 2.5, 3.0, 4.0][..]));
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct NumberTable(Settings);

/// One location's rows of a [`NumberTable`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TablePart<T = f64> {
    /// The numbers of rows and of columns in the whole table.
    pub shape: (usize, usize),
    /// How many rows come before this location's.
    pub first_row: usize,
    /// This location's rows, one after another.
    pub values: Vec<T>,
    /// What the reader had to guess. The same on every location.
    pub assumptions: Vec<Assumption>,
}

impl<T> TablePart<T> {
    /// Returns this location's values as `(row, column, value)`. The row counts from the start of the whole table.
    /// Local.
    pub fn into_cells(self) -> impl Iterator<Item = (usize, usize, T)> {
        let (first_row, columns) = (self.first_row, self.shape.1);
        let place = move |(at, value)| (first_row + at / columns, at % columns, value);
        self.values.into_iter().enumerate().map(place)
    }
}

impl NumberTable {
    /// Returns the default settings, with which the reader works everything out from the file. Local.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the first row names the columns. By default it does if it has no number. Local.
    pub fn header(self, header: bool) -> Self {
        Self(Settings { header: Some(header), ..self.0 })
    }

    /// Whether the first column only numbers or names the rows. By default it does if it is written
    /// as pandas, Polars or R write such a column. Local.
    pub fn index_column(self, index_column: bool) -> Self {
        Self(Settings { index_column: Some(index_column), ..self.0 })
    }

    /// Reads this location's share of the rows. Collective; waits.
    #[track_caller]
    pub fn read<T: Number>(
        &self,
        group: &Group,
        source: impl Into<Source>,
    ) -> Result<TablePart<T>> {
        let _operation = armi::operation("NumberTable::read");
        self.parse(group, &source.into(), None)
    }

    /// Calls `f` on this location's share of the rows, and keeps none, so the input may be larger
    /// than memory. Returns what the reader had to guess. Collective; waits, but is no fence.
    #[track_caller]
    pub fn for_each<T: Number>(
        &self,
        group: &Group,
        source: impl Into<Source>,
        mut f: impl FnMut(&[T]),
    ) -> Result<Vec<Assumption>> {
        let _operation = armi::operation("NumberTable::for_each");
        Ok(self.parse(group, &source.into(), Some(&mut f))?.assumptions)
    }

    #[track_caller]
    fn parse<T: Number>(
        &self,
        group: &Group,
        source: &Source,
        sink: Sink<'_, T>,
    ) -> Result<TablePart<T>> {
        group.agree("the table's settings", format!("{self:?}"))?;
        let order = if sink.is_some() { Order::Any } else { Order::Kept };
        let mut rows = NumberRows { sink, ..NumberRows::new(self.0, source) };
        records::parse(group, source, order, &mut rows)?;
        rows.finish(group, source)
    }
}

type Sink<'a, T> = Option<&'a mut dyn FnMut(&[T])>;

pub(super) struct NumberRows<'a, T> {
    tops: Tops<Columns>,
    /// Those of the part that is being read.
    columns: Option<Columns>,
    /// How many numbers a row has, in all parts that this location has begun.
    length: Option<usize>,
    values: Vec<T>,
    /// Takes the rows after each block. Without it they are kept.
    sink: Sink<'a, T>,
}

impl<T: Number> NumberRows<'_, T> {
    pub fn new(settings: Settings, source: &Source) -> Self {
        let tops = Tops::new(settings, source);
        NumberRows { tops, columns: None, length: None, values: Vec::new(), sink: None }
    }

    /// Collective.
    #[track_caller]
    pub fn finish(self, group: &Group, source: &Source) -> Result<TablePart<T>> {
        let own = self.values.len() / self.length.unwrap_or(1);
        let all = group.all_gather((own, self.length))?;
        let mut lengths = all.iter().filter_map(|&(_, length)| length);
        let columns = lengths.next().unwrap_or(0);
        if let Some(other) = lengths.find(|&other| other != columns) {
            let cause = format!("{source}: one part has {columns} columns, and another {other}");
            return Err(Error::new(ErrorKind::Parse, cause).on_every_member());
        }
        let rows_of = |members: usize| all[..members].iter().map(|&(rows, _)| rows).sum();
        Ok(TablePart {
            shape: (rows_of(group.size()), columns),
            first_row: rows_of(group.rank()),
            values: self.values,
            assumptions: self.tops.first().map_or(Vec::new(), |first| first.assumptions.clone()),
        })
    }

    fn quick_row(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let Columns { separator, index, .. } = *self.columns.as_ref()?;
        cursor.start_cells(separator);
        for _ in 0..index {
            cursor.cell(separator)?;
            cursor.gap(separator)?;
        }
        self.values.push(cursor.number()?);
        for _ in 1..self.length? {
            cursor.gap(separator)?;
            self.values.push(cursor.number()?);
        }
        cursor.end()
    }
}

/// How many numbers a row has. A separator at the end of each line starts no column.
fn length_of(columns: &Columns) -> usize {
    let named = if columns.has_exact_names { columns.names.len().min(columns.width) } else { 0 };
    let cells = filled(&columns.separator.cells(&columns.model));
    cells.max(named).saturating_sub(columns.index).max(1)
}

impl<T: Number> Parser for NumberRows<'_, T> {
    const KEEPS_PADDING: bool = true;

    fn begin(&mut self, part: &Preview) -> Result<u64, Fault> {
        let start;
        (self.columns, start) = self.tops.begin(part, Ok)?;
        if let Some(length) = self.columns.as_ref().map(length_of)
            && let expected = *self.length.get_or_insert(length)
            && length != expected
        {
            let cause = format!("this part has {length} columns, and another {expected}");
            return Err(Fault::at(start, cause));
        }
        Ok(start)
    }

    fn quick(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let before = self.values.len();
        let taken = self.quick_row(cursor);
        if taken.is_none() {
            self.values.truncate(before);
        }
        taken
    }

    fn careful(&mut self, line: &str) -> Result<(), String> {
        let (columns, length) = self.columns.as_ref().zip(self.length).expect("the part has rows");
        let width = columns.index + length;
        let mut cells = columns.separator.cells(line);
        if columns.separator == Separator::Mark('\t') && columns.cells(line).is_none() {
            cells = Separator::Blanks.cells(line);
        }
        if cells.len() < width || filled(&cells) > width {
            let (line, found) = (quoted(line.trim()), filled(&cells));
            return Err(format!("{line} has {found} fields, but the first row has {width}"));
        }
        let value = |at: usize| {
            number("value", cells[at]).map_err(|cause| format!("{}: {cause}", columns.label(at)))
        };
        let row: Vec<T> = (columns.index..width).map(value).collect::<Result<_, _>>()?;
        self.values.extend(row);
        Ok(())
    }

    fn end_block(&mut self) {
        if let (Some(sink), Some(length)) = (&mut self.sink, self.length) {
            self.values.chunks(length).for_each(sink);
            self.values.clear();
        }
    }
}
