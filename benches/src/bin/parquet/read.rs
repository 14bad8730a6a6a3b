//! Reading a file that pyarrow has written with its defaults, against its `read_table`.

use std::path::Path;
use std::time::Instant;

use armi::{Group, Result, Wire};
use armi_benches::{Bench, PythonPeer, Scratch, Side, Trial, Work, beside_program};
use pcontainers::io::arrow_array::cast::AsArray;
use pcontainers::io::arrow_array::types::{Float64Type, Int32Type};
use pcontainers::io::arrow_array::{ArrayRef, RecordBatch};
use pcontainers::io::{read_parquet, read_parquet_batches};

use crate::data::{self, ROWS, Row};

pub fn rows<Text: Wire + AsRef<str>>(bench: &Bench<'_>) -> Result<()> {
    against_pyarrow(bench, 2.5, |world, path| {
        let start = Instant::now();
        let rows = read_parquet::<Row<Text>>(world, path)?;
        let time = start.elapsed();
        Ok(Trial::new(time, sum(rows.local().iter().map(digest_of_row))))
    })
}

pub fn batches(bench: &Bench<'_>) -> Result<()> {
    against_pyarrow(bench, 1.1, |world, path| {
        let start = Instant::now();
        let batches = read_parquet_batches(world, path)?;
        let time = start.elapsed();
        let columns = batches.local().iter().flat_map(RecordBatch::columns);
        Ok(Trial::new(time, sum(columns.map(digest_of_column))))
    })
}

fn against_pyarrow(
    bench: &Bench<'_>,
    target: f64,
    read: fn(&Group, &Path) -> Result<Trial>,
) -> Result<()> {
    let rows = bench.scaled(ROWS);
    let (text, path) = (beside_program("table.csv")?, beside_program("table.parquet")?);
    let python =
        PythonPeer::new(&["pyarrow", "numpy"], include_str!("read_table.py"), [&text, &path]);
    let _input = bench.alone(|| {
        let (_text, input) = (data::write_csv(&text, rows)?, Scratch(path.clone()));
        python.ask("convert").map(|_| input)
    })?;
    let ours = Side::armi(|world| {
        world.barrier()?;
        read(world, &path)
    });
    let pyarrow = python.side("pyarrow read_table", "read").at_most_in(bench.mode(), target);
    bench.compare(Work::each(rows, "row"), ours, [pyarrow])
}

fn sum(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, u64::wrapping_add)
}

/// As in `read_table.py`: the sum of all integers, of the floats' bits, and of the strings' bytes.
fn digest_of_row(row: &Row<impl AsRef<str>>) -> u64 {
    let texts = [&row.id1, &row.id2, &row.id3].into_iter().flat_map(|text| text.as_ref().bytes());
    let integers = [row.id4, row.id5, row.id6, row.v1, row.v2].map(|number| number as u64);
    sum(texts.map(u64::from).chain(integers).chain([row.v3.to_bits()]))
}

fn digest_of_column(column: &ArrayRef) -> u64 {
    if let Some(texts) = column.as_string_opt::<i32>() {
        sum(texts.iter().flatten().flat_map(str::bytes).map(u64::from))
    } else if let Some(integers) = column.as_primitive_opt::<Int32Type>() {
        sum(integers.values().iter().map(|&number| number as u64))
    } else {
        sum(column.as_primitive::<Float64Type>().values().iter().map(|number| number.to_bits()))
    }
}
