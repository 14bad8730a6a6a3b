//! The settings for an edge list.

use std::convert::Infallible;
use std::str::FromStr;

use crate::io::table;

/// A column of a table: a name in its header, in any case and spacing, or a number counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// By its name. In a list that NetworkX wrote, the name of an attribute.
    Named(String),
    /// By its place. The first is 1, as in error messages.
    Numbered(usize),
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Column::Named(name.to_owned())
    }
}

impl From<usize> for Column {
    fn from(number: usize) -> Self {
        Column::Numbered(number)
    }
}

/// For a command line: digits are a number, and anything else is a name.
impl FromStr for Column {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.parse().map_or_else(|_| text.into(), Column::Numbered))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Weight {
    #[default]
    Guessed,
    In(Column),
    None,
}

/// Settings for reading an [edge list](super::read_edge_list). All members must use the same.
///
/// ```
/// use pcontainers::io::EdgeList;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("flights.csv");
/// std::fs::write(&path, "source,target,year,minutes\n1,2,2020,95\n")?;
/// let parts = armi::Runtime::threads(1).run(|world| EdgeList::new().weight("minutes").read(world, &path))?;
/// assert_eq!(parts[0].edges[0].data, 95.0);
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct EdgeList {
    pub(super) table: table::Settings,
    pub(super) ends: Option<[Column; 2]>,
    pub(super) weight: Weight,
}

impl EdgeList {
    /// Returns the default settings, with which the reader works everything out from the file. Local.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the first row names the columns. By default it does if it has no number. Local.
    pub fn header(mut self, header: bool) -> Self {
        self.table.header = Some(header);
        self
    }

    /// Whether the first column only numbers or names the rows. By default it does if it is written
    /// as pandas, Polars or R write such a column. Local.
    pub fn index_column(mut self, index_column: bool) -> Self {
        self.table.index_column = Some(index_column);
        self
    }

    /// Sets the columns that hold an edge's source and its target. Local.
    pub fn ends(self, source: impl Into<Column>, target: impl Into<Column>) -> Self {
        EdgeList { ends: Some([source.into(), target.into()]), ..self }
    }

    /// Sets the column that holds the weights. Every edge must have a value in it. Local.
    pub fn weight(self, column: impl Into<Column>) -> Self {
        EdgeList { weight: Weight::In(column.into()), ..self }
    }

    /// Gives every edge the weight 1, whatever the file has. Local.
    pub fn unweighted(self) -> Self {
        EdgeList { weight: Weight::None, ..self }
    }
}
