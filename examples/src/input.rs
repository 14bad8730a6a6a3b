//! What the programs that read tables share.

use std::path::Path;

use armi::Group;
use clap::Args;
use pcontainers::io::{Assumption, Column, EdgeList, NumberTable, Source};

use crate::say;

/// The flags that decide what a table's first row and first column are.
#[derive(Args, Debug)]
pub struct TableOptions {
    /// Whether the first row names the columns [default: if it has no number]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", requires = "input")]
    pub header: Option<bool>,
    /// Whether the first column only numbers the rows [default: if pandas, Polars or R wrote it so]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", requires = "input")]
    pub index_column: Option<bool>,
}

impl TableOptions {
    /// The reader of dense tables with these settings.
    pub fn number_table(&self) -> NumberTable {
        let table = self.header.into_iter().fold(NumberTable::new(), NumberTable::header);
        self.index_column.into_iter().fold(table, NumberTable::index_column)
    }
}

/// The flags for an edge list.
#[derive(Args, Debug)]
pub struct EdgeOptions {
    /// Those for any table.
    #[command(flatten)]
    pub table: TableOptions,
    /// The columns of an edge's vertices, by name or by number from 1
    #[arg(long, value_parser = two_columns, value_name = "SOURCE,TARGET", requires = "input")]
    pub ends: Option<(Column, Column)>,
}

impl EdgeOptions {
    /// The reader with these settings.
    pub fn edge_list(&self) -> EdgeList {
        let list = self.table.header.into_iter().fold(EdgeList::new(), EdgeList::header);
        let list = self.table.index_column.into_iter().fold(list, EdgeList::index_column);
        self.ends.clone().into_iter().fold(list, |list, (source, target)| list.ends(source, target))
    }
}

fn two_columns(text: &str) -> Result<(Column, Column), &'static str> {
    let (source, target) = text.split_once(',').ok_or("expected two columns, such as 2,3")?;
    let (Ok(source), Ok(target)) = (source.parse(), target.parse());
    Ok((source, target))
}

/// Has the first member say what a reader has guessed, and which flag decides. Guesses about weights
/// are left out unless the program `uses_weights`.
pub fn note_assumptions(group: &Group, input: &Source, guesses: &[Assumption], uses_weights: bool) {
    for assumption in guesses.iter().filter(|_| group.rank() == 0) {
        let flag = match assumption {
            Assumption::NoHeader(_) => "; if it is one, pass --header",
            Assumption::Header(_) => "; if it is none, pass --header=false",
            Assumption::NoIndexColumn => "; if it does, pass --index-column",
            Assumption::Ends(..) => "; choose with --ends SOURCE,TARGET",
            Assumption::Weight(_) | Assumption::NoWeight if !uses_weights => continue,
            Assumption::Weight(_) => "; choose with --weight COLUMN or --unweighted",
            Assumption::NoWeight => "; choose one with --weight COLUMN",
            Assumption::NoComment(_) => "; a comment has a blank after its mark",
            _ => "",
        };
        say!("note: {input}: {assumption}{flag}");
    }
}

/// The extension that tells a file's format, in lower case: `mtx` for `A.MTX.gz`.
pub fn format_extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    Path::new(name).extension().unwrap_or_default().to_string_lossy().into_owned()
}
