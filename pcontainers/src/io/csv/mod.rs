//! CSV files as serde types.

mod decode;
mod formula;
mod row;
mod shape;
mod split;
mod table;
mod value;
mod write;

use std::path::Path;

use armi::{Error, Group, Result, Wire};
use serde::de::DeserializeOwned;

use super::input::Input;
use crate::PVector;
use decode::Records;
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
pub fn read_csv<T: Wire>(group: &Group, path: impl AsRef<Path>) -> Result<PVector<T>> {
    Csv::new().read(group, path)
}

/// Writes a vector as a CSV file, with the settings of [`Csv::new`]. Collective; fences the vector
/// and waits.
#[track_caller]
pub fn write_csv<T: Wire + Clone>(vector: &PVector<T>, path: impl AsRef<Path>) -> Result<()> {
    Csv::new().write(vector, path)
}

/// Settings for reading and writing CSV. All members must use the same.
///
/// A record is a struct, a tuple, a `Vec`, a single value or, for reading, a map. What is not set is
/// taken from the file, and where the file is ambiguous the error names the setting that decides.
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
}

impl Default for Csv {
    fn default() -> Self {
        Self::new()
    }
}

impl Csv {
    /// The default settings.
    pub fn new() -> Self {
        Csv {
            separator: None,
            header: None,
            comments: None,
            skip_lines: 0,
            trim: true,
            decimal_comma: false,
            guard_formulas: true,
        }
    }

    /// The byte between fields. By default a reader takes whichever of tab, semicolon and comma fits
    /// the first rows, and a writer takes a comma.
    pub fn separator(self, separator: u8) -> Self {
        Csv { separator: Some(separator), ..self }
    }

    /// Whether the first row names the columns.
    ///
    /// By default it does if it names a field of the struct, in any case and spacing; columns are
    /// then matched by name. For a tuple, it does if it holds no number and is no record. A writer
    /// names the fields of a struct.
    pub fn header(self, header: bool) -> Self {
        Csv { header: Some(header), ..self }
    }

    /// Whether lines that start with `#` are comments. By default they are, and one that would also
    /// make a record is an error.
    pub fn comments(self, comments: bool) -> Self {
        Csv { comments: Some(comments), ..self }
    }

    /// How many lines to pass over at the top, such as a title.
    pub fn skip_lines(self, skip_lines: usize) -> Self {
        Csv { skip_lines, ..self }
    }

    /// Whether spaces around a field are padding, as they are by default. Inside quotes they never
    /// are.
    pub fn trim(self, trim: bool) -> Self {
        Csv { trim, ..self }
    }

    /// Reads `1,234` as 1.234. Without this it is an error, as it may be a thousand and more; `12,5`
    /// is read either way.
    pub fn decimal_comma(self, decimal_comma: bool) -> Self {
        Csv { decimal_comma, ..self }
    }

    /// Whether text that a spreadsheet would run as a formula, such as `=1+1`, is written with an
    /// apostrophe before it, and read without. On by default.
    pub fn guard_formulas(self, guard_formulas: bool) -> Self {
        Csv { guard_formulas, ..self }
    }

    /// Reads a file into a vector, in the order of its rows. Collective; waits.
    #[track_caller]
    pub fn read<T: Wire>(&self, group: &Group, path: impl AsRef<Path>) -> Result<PVector<T>> {
        PVector::from_local(group, self.read_local(group, path)?)
    }

    /// Reads this location's share of the rows, which need not be [`Wire`]. Collective; waits.
    #[track_caller]
    pub fn read_local<T: DeserializeOwned>(
        &self,
        group: &Group,
        path: impl AsRef<Path>,
    ) -> Result<Vec<T>> {
        let mut records = Vec::new();
        self.read_into(group, path.as_ref(), &mut records)?;
        Ok(records)
    }

    #[track_caller]
    fn read_into(&self, group: &Group, path: &Path, records: &mut dyn Records) -> Result<()> {
        self.check(group)?;
        let input = Input::open(group, path)?;
        let mut table = input.settle(group, Table::find(self, &input, records))?;
        let own = split::own_rows(group, &input, table.body, table.syntax)?;
        input.settle(group, table.read(&input, own))
    }

    #[track_caller]
    fn check(&self, group: &Group) -> Result<()> {
        group.agree("the CSV settings", format!("{self:?}"))?;
        match self.separator {
            Some(byte @ (b'"' | b'\r' | b'\n' | 128..)) => {
                Err(Error::misuse(format!("'{}' cannot separate fields", byte.escape_ascii())))
            }
            _ => Ok(()),
        }
    }
}
