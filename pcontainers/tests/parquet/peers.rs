//! Files that go to and come from pyarrow, pandas, Polars and DuckDB.

use std::ffi::OsStr;
use std::fs;
use std::time::{Duration, SystemTime};

use armi::{Result, Runtime};
use pcontainers::io::{self, Parquet, ParquetCompression};
use pcontainers::{PMap, PVector};
use serde::{Deserialize, Serialize};

use crate::all_rows;
use crate::rows::{order, sale, sale_types};

/// As in `peers.py`.
const ROWS: usize = 5000;

fn python(step: &str, paths: &[&dyn AsRef<OsStr>]) {
    let python = testkit::python(&["pyarrow", "pandas", "polars", "duckdb"]);
    python.args(["-c", include_str!("peers.py"), step]).args(paths).run().assert_success();
}

#[test]
#[ignore = "slow"]
fn the_peers_read_what_armi_writes() -> Result<()> {
    use ParquetCompression::*;
    let dir = tempfile::tempdir()?;
    let path = |name: &str| dir.path().join(format!("{name}.parquet"));
    Runtime::threads(3).run(|world| {
        let orders = PVector::from_fn(world, ROWS, order)?;
        for compression in [None, Snappy, Gzip, Zstd] {
            let settings = Parquet::new().compression(compression).row_group_rows(1000);
            settings.write(&orders, path(&format!("orders-{compression:?}")))?;
        }
        io::write_parquet(&PVector::from_fn(world, 0, order)?, path("empty"))?;
        sale_types().write(&PVector::from_fn(world, 1, |_| sale("12.5"))?, path("sales"))?;
        let counts = PMap::new(world);
        counts.insert("@word".to_owned(), 3_u32);
        io::write_parquet(&counts, path("counts"))
    })?;
    python("read", &[&dir.path()]);
    Ok(())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Item {
    id: u32,
    stock: Option<i64>,
    kind: String,
    price: f64,
    added: SystemTime,
    tags: Vec<String>,
    size: Size,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Size {
    width: u8,
    unit: Option<String>,
}

fn item(i: usize) -> Item {
    Item {
        id: i as u32,
        stock: (!i.is_multiple_of(3)).then_some(i as i64),
        kind: format!("kind {}", i / 2000),
        price: i as f64 / 100.0,
        added: SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000 + i as u64),
        tags: vec!["é".into(); i % 3],
        size: Size { width: i as u8, unit: (!i.is_multiple_of(2)).then(|| "cm".into()) },
    }
}

#[test]
#[ignore = "slow"]
fn armi_reads_what_the_peers_write() -> Result<()> {
    let dir = tempfile::tempdir()?;
    python("write", &[&dir.path()]);
    for name in ["pyarrow", "pyarrow-v2", "pyarrow-int96", "pandas", "polars", "duckdb", "parts"] {
        let (path, copy) = (dir.path().join(name), dir.path().join("copy"));
        Runtime::threads(3).run(|world| {
            assert!(all_rows::<Item>(world, &path)?.into_iter().eq((0..ROWS).map(item)), "{name}");
            io::write_parquet_batches(
                &io::read_parquet_batches(world, &path)?.shuffle(&["id"])?,
                &copy,
            )?;
            let mut copied = all_rows::<Item>(world, &copy)?;
            copied.sort_by_key(|item| item.id);
            assert!(copied.into_iter().eq((0..ROWS).map(item)), "{name}");
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
#[ignore = "slow"]
fn the_public_files_are_read_as_pyarrow_reads_them() -> Result<()> {
    let Some(data) = testkit::reference_data() else { return Ok(()) };
    let (originals, copies) = (data.join("parquet"), tempfile::tempdir()?);
    for entry in fs::read_dir(&originals)? {
        let original = entry?.path();
        if original.extension().is_some_and(|extension| extension == "parquet") {
            let copy = copies.path().join(original.file_name().unwrap());
            Runtime::threads(3).run(|world| {
                io::write_parquet_batches(&io::read_parquet_batches(world, &original)?, &copy)
            })?;
        }
    }
    python("compare", &[&originals, &copies.path()]);
    Ok(())
}
