//! Some columns of an input, value by value, for a reader that learns their names from the file.

use armi::{Group, Result};
use arrow_schema::DataType;

use super::batches::BatchReader;
use super::column::Column;
pub(in crate::io) use super::value::Value;
use crate::io::outcome::Fault;
use crate::io::source::{BadRecord, Skipped, Source};

/// Collective: the name of each column, and whether it holds numbers.
#[track_caller]
pub(in crate::io) fn columns_of(group: &Group, source: &Source) -> Result<Vec<(String, bool)>> {
    let is_number = |kind: &DataType| match kind {
        DataType::Dictionary(_, values) => values.is_numeric(),
        kind => kind.is_numeric(),
    };
    let schema = BatchReader::open(group, source, None)?.schema();
    Ok(schema
        .fields()
        .iter()
        .map(|field| (field.name().clone(), is_number(field.data_type())))
        .collect())
}

/// Collective: calls `f` on the values of `columns` in each row of this location's share. It says what
/// is wrong with a bad row.
#[track_caller]
pub(in crate::io) fn for_each_row_of(
    group: &Group,
    source: &Source,
    columns: &[String],
    mut f: impl FnMut(&[Value<'_>]) -> Result<(), String>,
) -> Result<()> {
    let mut skipped = Skipped::default();
    BatchReader::open(group, source, Some(columns))?.read(
        group,
        &mut |path, first_row, batch| {
            let columns =
                Vec::from_iter(batch.columns().iter().map(|array| Column::new("", array)));
            let mut values = Vec::new();
            for (row, number) in (0..batch.num_rows()).zip(first_row + 1..) {
                values.clear();
                values.extend(columns.iter().map(|column| column.value(row)));
                match f(&values) {
                    Ok(()) => {}
                    Err(cause) if source.skips() => {
                        skipped.add(|| BadRecord::new(path, number, cause))
                    }
                    Err(cause) => return Err(Fault::at(number, cause)),
                }
            }
            Ok(())
        },
    )?;
    source.report(group, skipped)
}
