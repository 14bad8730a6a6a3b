//! A table with the shape of the one in the public db-benchmark's grouping tasks.

use std::io::Write;
use std::path::Path;

use armi::Result;
use armi_benches::{Random, Scratch};
use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};

pub const ROWS: usize = 10_000_000;
/// How many values the columns with few values have. Those with many have one for this many rows.
const FEW: u64 = 100;

/// `id1`, `id2`, `id4` and `id5` have few values, and `id3` and `id6` have many.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row<Text = CompactString> {
    pub id1: Text,
    pub id2: Text,
    pub id3: Text,
    pub id4: i32,
    pub id5: i32,
    pub id6: i32,
    pub v1: i32,
    pub v2: i32,
    pub v3: f64,
}

/// The row at `index` in a table of `rows`.
pub fn row<Text: From<CompactString>>(index: usize, rows: usize) -> Row<Text> {
    let mut random = Random::new(index);
    let mut up_to = |most: u64| 1 + random.bits() % most;
    let many = (rows as u64 / FEW).max(1);
    Row {
        id1: format_compact!("id{:03}", up_to(FEW)).into(),
        id2: format_compact!("id{:03}", up_to(FEW)).into(),
        id3: format_compact!("id{:010}", up_to(many)).into(),
        id4: up_to(FEW) as i32,
        id5: up_to(FEW) as i32,
        id6: up_to(many) as i32,
        v1: up_to(5) as i32,
        v2: up_to(15) as i32,
        v3: up_to(100_000_000) as f64 / 1e6,
    }
}

/// Writes a table of `rows` with a header. The file is removed when the result is dropped.
pub fn write_csv(path: &Path, rows: usize) -> Result<Scratch> {
    Scratch::write(path, |file| {
        writeln!(file, "id1,id2,id3,id4,id5,id6,v1,v2,v3")?;
        (0..rows).try_for_each(|index| {
            let Row { id1, id2, id3, id4, id5, id6, v1, v2, v3 }: Row = row(index, rows);
            writeln!(file, "{id1},{id2},{id3},{id4},{id5},{id6},{v1},{v2},{v3:.6}")
        })
    })
}
