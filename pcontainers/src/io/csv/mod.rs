//! CSV files as serde types.

mod blank;
mod decode;
mod decoder;
mod encode;
mod formula;
mod layout;
mod marks;
mod quick;
mod refusal;
mod row;
mod separator;
mod shape;
mod syntax;
mod table;
mod value;
mod write;

use std::path::Path;

use armi::{Error, Group, Result, Wire};
use serde::de::DeserializeOwned;

use super::rows::Rows;
use super::source::{self, Format, Order, Source};
use crate::PVector;
use decoder::Receiver;
pub(super) use shape::Shape;
use table::Table;

/// Reads a CSV file into a vector, with the settings of [`Csv::new`]. Collective; waits.
///
/// ```
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct City {
///     name: String,
///     people: u64,
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("cities.csv");
/// std::fs::write(&path, "Name;People\r\n\"Ulm;\nDonau\";126000\r\nGraz;291000\r\n")?;
/// armi::Runtime::threads(3).run(|world| {
///     let cities = pcontainers::io::read_csv::<City>(world, &path)?;
///     assert_eq!(cities.get(0)?.name, "Ulm;\nDonau");
///     assert_eq!(cities.get(1)?.people, 291_000);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_csv<T: Wire>(group: &Group, source: impl Into<Source>) -> Result<PVector<T>> {
    let _operation = armi::operation("read_csv");
    Csv::new().read(group, source)
}

/// Calls `f` on this location's share of the rows that [`read_csv`] reads, and keeps none of them, so
/// the input may be larger than memory. Collective; waits, but is no fence.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("stock.csv");
/// std::fs::write(&path, "item,count\ntea,3\nrice,4\n")?;
/// armi::Runtime::threads(3).run(|world| {
///     let mut own = 0;
///     pcontainers::io::for_each_csv_row(world, &path, |(_, count): (String, u32)| own += count)?;
///     assert_eq!(world.all_reduce(own, |a, b| a + b)?, 7);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn for_each_csv_row<T: DeserializeOwned>(
    group: &Group,
    source: impl Into<Source>,
    f: impl FnMut(T),
) -> Result<()> {
    let _operation = armi::operation("for_each_csv_row");
    Csv::new().for_each(group, source, f)
}

/// As [`for_each_csv_row`], for an `f` that can fail. Its errors are treated as those of
/// [`try_for_each_line`](super::try_for_each_line) are. Collective; waits, but is no fence.
#[track_caller]
pub fn try_for_each_csv_row<T: DeserializeOwned>(
    group: &Group,
    source: impl Into<Source>,
    f: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("try_for_each_csv_row");
    Csv::new().try_for_each(group, source, f)
}

/// Writes a vector, a map, a set or a bag as a CSV file, with the settings of [`Csv::new`].
/// Collective; fences the container and waits.
///
/// ```
/// use pcontainers::{PVector, io};
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Square {
///     side: usize,
///     area: usize,
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("squares.csv");
/// armi::Runtime::threads(3).run(|world| {
///     io::write_csv(&PVector::from_fn(world, 2, |side| Square { side, area: side * side })?, &path)?;
///     assert_eq!(std::fs::read_to_string(&path)?, "side,area\n0,0\n1,1\n");
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn write_csv<T: Wire>(rows: &impl Rows<Row = T>, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("write_csv");
    Csv::new().write(rows, path)
}

/// Settings for reading and writing CSV. All members must use the same.
///
/// A record is a struct, a tuple, a `Vec`, a single value or, for reading, a map. The reader works out from the
/// file whatever you do not set. If the file is ambiguous, the error names the setting that decides.
///
/// A map keeps one value for each name. So two columns with the same name are an error if they would go into a
/// map, also into one that is a struct's field with `#[serde(flatten)]`.
///
/// ```
/// use pcontainers::io::Csv;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("stock.csv");
/// std::fs::write(&path, "Stock in May\ntea;3\nrice;-\n")?;
/// armi::Runtime::threads(3).run(|world| {
///     let settings = Csv::new().skip_lines(1).separator(b';').header(false).null("-");
///     let stock = settings.read::<(String, Option<u32>)>(world, &path)?;
///     assert_eq!(stock.get_range(..)?, [("tea".into(), Some(3)), ("rice".into(), None)]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Csv {
    separator: Option<u8>,
    header: Option<bool>,
    comments: Option<bool>,
    skip_lines: usize,
    trim: bool,
    decimal_comma: bool,
    guard_formulas: bool,
    null: Option<String>,
    columns: Vec<String>,
    /// The source is the rest of one whose earlier parts were read separately.
    is_continued: bool,
}

impl Default for Csv {
    fn default() -> Self {
        Self::new()
    }
}

impl Csv {
    /// The default settings. Local.
    pub fn new() -> Self {
        Csv {
            separator: None,
            header: None,
            comments: None,
            skip_lines: 0,
            trim: true,
            decimal_comma: false,
            guard_formulas: true,
            null: None,
            columns: Vec::new(),
            is_continued: false,
        }
    }

    pub(super) fn continued(self, is_continued: bool) -> Self {
        Csv { is_continued, ..self }
    }

    /// The byte between fields. By default a reader takes whichever of tab, semicolon, comma and `|`
    /// fits the first rows, and a writer takes a comma. Local.
    pub fn separator(self, separator: u8) -> Self {
        Csv { separator: Some(separator), ..self }
    }

    /// Whether the first row names the columns. Local.
    ///
    /// By default, when rows are read as structs, the first row is a header if it names a field of the struct, in
    /// any case and spacing. Columns are then matched by name. When rows are read as tuples, it is a header if it
    /// holds no number and cannot be read as a record. A writer writes the names of a struct's fields.
    ///
    /// If this is set, it holds for every part of a source. By default a part that has no header goes
    /// on under that of the first part.
    pub fn header(self, header: bool) -> Self {
        Csv { header: Some(header), ..self }
    }

    /// Whether lines that start with `#` are comments. By default they are, and one that would also
    /// make a record is an error. A comment such as `#id,name` just above the records is their header;
    /// for rows that are maps, only as long as this is not set. Local.
    pub fn comments(self, comments: bool) -> Self {
        Csv { comments: Some(comments), ..self }
    }

    /// How many lines to pass over at the top, such as a title. Local.
    pub fn skip_lines(self, skip_lines: usize) -> Self {
        Csv { skip_lines, ..self }
    }

    /// Whether spaces around a field are padding, as they are by default. Inside quotes they never
    /// are. Local.
    pub fn trim(self, trim: bool) -> Self {
        Csv { trim, ..self }
    }

    /// Whether `1,234` is read as 1.234. By default it is an error, because the comma could also separate
    /// thousands. A number such as `12,5` is read either way. Local.
    pub fn decimal_comma(self, decimal_comma: bool) -> Self {
        Csv { decimal_comma, ..self }
    }

    /// Whether text that a spreadsheet would run as a formula, such as `=1+1`, is written with an
    /// apostrophe before it, and read without. On by default. Local.
    pub fn guard_formulas(self, guard_formulas: bool) -> Self {
        Csv { guard_formulas, ..self }
    }

    /// The text that stands for `None`, such as `NULL`. The same text in quotes is a value, and so is
    /// an empty field, so `Some("")` reads back as it was written. Local.
    ///
    /// By default `None` is an empty field, and `Some("")` comes back as `None`. With or without this
    /// setting, a word such as `NA` or `\N` is `None` if the type in the `Option` cannot take it.
    pub fn null(self, text: impl Into<String>) -> Self {
        Csv { null: Some(text.into()), ..self }
    }

    /// The header that a writer writes, a name for each column. By default the names are those of a
    /// struct's fields, and rows with no struct in them, such as a map's pairs, get no header. Local.
    pub fn columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Csv { columns: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Reads a file, or any other [`Source`], into a vector in the order of its rows. Collective;
    /// waits.
    #[track_caller]
    pub fn read<T: Wire>(&self, group: &Group, source: impl Into<Source>) -> Result<PVector<T>> {
        let _operation = armi::operation("Csv::read");
        let source = source.into();
        super::described::warn_if_unsendable::<T>(group, &source);
        PVector::from_local(group, self.read_local(group, source)?)
    }

    /// Reads this location's share of the rows, which need not be [`Wire`]. Collective; waits.
    #[track_caller]
    pub fn read_local<T: DeserializeOwned>(
        &self,
        group: &Group,
        source: impl Into<Source>,
    ) -> Result<Vec<T>> {
        let _operation = armi::operation("Csv::read_local");
        let mut rows = Vec::new();
        self.read_into(group, &source.into(), Order::Kept, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Calls `f` on this location's share of the rows, and keeps none of them, so the input may be
    /// larger than memory. Collective; waits, but is no fence.
    #[track_caller]
    pub fn for_each<T: DeserializeOwned>(
        &self,
        group: &Group,
        source: impl Into<Source>,
        mut f: impl FnMut(T),
    ) -> Result<()> {
        let _operation = armi::operation("Csv::for_each");
        self.try_for_each(group, source, |row| {
            f(row);
            Ok(())
        })
    }

    /// As [`for_each`](Self::for_each), for an `f` that can fail. Its errors are treated as those of
    /// [`try_for_each_line`](super::try_for_each_line) are. Collective; waits, but is no fence.
    #[track_caller]
    pub fn try_for_each<T: DeserializeOwned>(
        &self,
        group: &Group,
        source: impl Into<Source>,
        f: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let _operation = armi::operation("Csv::try_for_each");
        self.read_into(group, &source.into(), Order::Any, f)
    }

    #[track_caller]
    fn read_into<T: DeserializeOwned>(
        &self,
        group: &Group,
        source: &Source,
        order: Order,
        f: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.check(group)?;
        source::read(group, source, order, &mut self.format(f))
    }

    /// A parser that gives each row to `f`.
    pub(super) fn format<'a, T: DeserializeOwned + 'a>(
        &'a self,
        f: impl FnMut(T) -> Result<()> + 'a,
    ) -> impl Format + 'a {
        Table::new(self, Box::new(Receiver::new(f)))
    }

    #[track_caller]
    fn check(&self, group: &Group) -> Result<()> {
        group.agree("the CSV settings", format!("{self:?}"))?;
        let separator = self.separator.unwrap_or(b',');
        if let Some(null) = &self.null
            && encode::needs_quotes(null.as_bytes(), separator)
        {
            return Err(Error::misuse(format!("{null:?} cannot be a null, as it needs quotes")));
        }
        match self.separator {
            Some(byte @ (b'"' | b'\r' | b'\n' | 128..)) => {
                Err(Error::misuse(format!("'{}' cannot separate fields", byte.escape_ascii())))
            }
            _ => Ok(()),
        }
    }
}
