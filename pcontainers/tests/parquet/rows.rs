//! Containers written as Parquet and read back.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::{Duration, SystemTime};

use armi::{Group, Result, Wire};
use arrow_schema::{DataType, TimeUnit};
use pcontainers::io::{self, Decimal, Parquet, ParquetCompression, SelfDescribing};
use pcontainers::{Distribution, PBag, PMap, PSet, PVector};
use serde::{Deserialize, Serialize};
use serde_json::json;
use testkit::Setup;

use crate::{all_rows, assert_refused};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    id: u64,
    note: Option<String>,
    sizes: Vec<Option<i16>>,
    address: Option<Address>,
    extras: BTreeMap<String, f64>,
    state: State,
    payment: Payment,
    placed: SystemTime,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
struct Address {
    city: String,
    codes: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum State {
    Open,
    Shipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Payment {
    Cash,
    Voucher(u32),
    Card { holder: String },
}

fn address(i: usize) -> Address {
    Address { city: format!("=Zürich {i}"), codes: (0..i as u32 % 3).collect() }
}

/// `peers.py` makes the same rows.
pub fn order(i: usize) -> Order {
    Order {
        id: u64::MAX - i as u64,
        note: (!i.is_multiple_of(3)).then(|| "é".repeat(i % 20)),
        sizes: (0..i % 4).map(|size| (size != 1).then_some(-(size as i16))).collect(),
        address: (i % 2 == 1).then(|| address(i)),
        extras: (0..i % 3).map(|key| (format!("k{key}"), i as f64 / 4.0)).collect(),
        state: [State::Open, State::Shipped][i % 2],
        payment: match i % 3 {
            0 => Payment::Cash,
            1 => Payment::Voucher(i as u32),
            _ => Payment::Card { holder: i.to_string() },
        },
        placed: SystemTime::UNIX_EPOCH + Duration::from_micros(1_700_000_000_000_001 + i as u64),
    }
}

/// Collective: the names and the types of a file's columns.
fn columns(world: &Group, path: &Path) -> Result<Vec<(String, DataType)>> {
    let schema = io::read_parquet_batches(world, path)?.schema().clone();
    Ok(schema.fields().iter().map(|f| (f.name().clone(), f.data_type().clone())).collect())
}

/// Collective: checks that `len` rows come back as they were, from columns with these `names`.
#[track_caller]
fn round_trip<T: Wire + Clone + Debug + PartialEq>(
    world: &Group,
    path: &Path,
    len: usize,
    row: fn(usize) -> T,
    names: &[&str],
) -> Result<()> {
    io::write_parquet(&PVector::from_fn(world, len, row)?, path)?;
    assert_eq!(all_rows::<T>(world, path)?, Vec::from_iter((0..len).map(row)));
    assert_eq!(Vec::from_iter(columns(world, path)?.into_iter().map(|column| column.0)), names);
    Ok(())
}

fn nested_rows_come_back_in_every_compression(setup: &Setup) {
    use ParquetCompression::*;
    let path = setup.dir().join("orders.parquet");
    let body = |world: &Group| {
        let cyclic = Distribution::cyclic(40, world.size());
        let orders = PVector::from_distribution(world, cyclic, order)?;
        for compression in [None, Snappy, Gzip, Zstd] {
            Parquet::new().compression(compression).row_group_rows(15).write(&orders, &path)?;
            assert_eq!(all_rows::<Order>(world, &path)?, Vec::from_iter((0..40).map(order)));
        }
        Ok(())
    };
    setup.run(body).unwrap();
}

fn an_empty_container_keeps_its_columns(setup: &Setup) {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Host {
        address: Ipv4Addr,
    }
    let path = setup.dir().join("empty.parquet");
    let body = |world: &Group| {
        io::write_parquet(&PVector::from_fn(world, 1, order)?, &path)?;
        let with_a_row = columns(world, &path)?;
        io::write_parquet(&PVector::from_fn(world, 0, order)?, &path)?;
        assert_eq!(columns(world, &path)?, with_a_row);
        assert_eq!(all_rows::<Order>(world, &path)?, []);
        // This type checks its text, so only rows show what it holds.
        let host = |i| Host { address: Ipv4Addr::new(10, 0, 0, i as u8) };
        [0, 2].into_iter().try_for_each(|len| round_trip(world, &path, len, host, &["address"]))
    };
    setup.run(body).unwrap();
}

fn a_row_need_not_be_a_struct(setup: &Setup) {
    let path = &setup.dir().join("rows.parquet");
    let body = |world: &Group| {
        round_trip(world, path, 4, |i| i as f32 / 3.0, &["value"])?;
        round_trip(world, path, 4, |i| vec![i; i], &["value"])?;
        round_trip(world, path, 4, |i| (i > 1).then(|| address(i)), &["value"])?;
        round_trip(world, path, 4, |i| order(i).extras, &["value"])?;
        round_trip(world, path, 4, |i| order(i).placed, &["value"])?;
        round_trip(world, path, 4, |i| (i, 'ß', i > 1), &["column1", "column2", "column3"])?;
        round_trip(world, path, 4, |i| (i, (vec![i], 0.5)), &["key", "value_1", "value_2"])?;
        let names = ["city", "codes", "value_city", "value_codes"];
        round_trip(world, path, 4, |i| (address(i), address(i + 1)), &names)
    };
    setup.run(body).unwrap();
}

fn maps_sets_and_bags_are_written(setup: &Setup) {
    let path = &setup.dir().join("entries.parquet");
    let body = |world: &Group| {
        let (map, set, bag) = (PMap::new(world), PSet::new(world), PBag::new(world));
        io::write_parquet(&map, path)?;
        assert_eq!(all_rows::<(usize, Address)>(world, path)?, []);
        for i in (world.rank()..9).step_by(world.size()) {
            map.insert(i, address(i));
            set.insert(i);
            bag.insert(address(i));
        }
        fn sorted<T: Ord>(mut rows: Vec<T>) -> Vec<T> {
            rows.sort();
            rows
        }
        io::write_parquet(&map, path)?;
        let entries = sorted(all_rows::<(usize, Address)>(world, path)?);
        assert_eq!(entries, Vec::from_iter((0..9).map(|i| (i, address(i)))));
        io::write_parquet(&set, path)?;
        assert_eq!(sorted(all_rows::<usize>(world, path)?), Vec::from_iter(0..9));
        io::write_parquet(&bag, path)?;
        assert_eq!(sorted(all_rows::<Address>(world, path)?), Vec::from_iter((0..9).map(address)));
        Ok(())
    };
    setup.run(body).unwrap();
}

fn rows_of_any_shape_get_the_columns_that_any_of_them_has(setup: &Setup) {
    let path = &setup.dir().join("objects.parquet");
    let body = |world: &Group| {
        let objects = [json!({"a": 1}), json!({"a": 2.5, "b": ["x"]}), json!({"c": {"d": true}})];
        let objects = PVector::from_fn(world, 3, |i| SelfDescribing(objects[i].clone()))?;
        io::write_parquet(&objects, path)?;
        let read = all_rows::<SelfDescribing<serde_json::Value>>(world, path)?;
        let expected = json!([
            {"a": 1.0, "b": null, "c": null},
            {"a": 2.5, "b": ["x"], "c": null},
            {"a": null, "b": null, "c": {"d": true}},
        ]);
        assert_eq!(json!(read), expected);
        Ok(())
    };
    setup.run(body).unwrap();
}

fn a_field_that_is_only_written_is_not_lost(setup: &Setup) {
    #[derive(Clone, Serialize, Deserialize)]
    struct Square {
        side: u32,
        #[serde(skip_deserializing)]
        area: u32,
    }
    let path = &setup.dir().join("squares.parquet");
    let body = |world: &Group| {
        io::write_parquet(&PVector::from_fn(world, 1, |_| Square { side: 3, area: 9 })?, path)?;
        assert_eq!(all_rows::<(u32, u32)>(world, path)?, [(3, 9)]);
        Ok(())
    };
    setup.run(body).unwrap();
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sale {
    price: Decimal,
    tax: f64,
    seconds: i64,
    days: Vec<String>,
}

pub fn sale(price: &str) -> Sale {
    let days = vec!["2024-02-29".to_owned()];
    Sale { price: price.parse().unwrap(), tax: 1.15, seconds: 1_700_000_000, days }
}

pub fn sale_types() -> Parquet {
    Parquet::new()
        .column_type("price", DataType::Decimal128(20, 2))
        .column_type("tax", DataType::Decimal128(4, 2))
        .column_type("seconds", DataType::Timestamp(TimeUnit::Second, Some("UTC".into())))
        .column_type("days", DataType::Date32)
}

fn columns_are_written_as_decimals_and_times(setup: &Setup) {
    let path = &setup.dir().join("sales.parquet");
    let body = |world: &Group| {
        let sales = |price| PVector::from_fn(world, 2, |i| sale(["-1e2", price][i]));
        sale_types().write(&sales("900719925474099312.3")?, path)?;
        let row = |price: &str| {
            (price.to_owned(), "1.15".to_owned(), "2023-11-14T22:13:20Z".to_owned(), vec![19782])
        };
        let rows = all_rows::<(String, String, String, Vec<i32>)>(world, path)?;
        assert_eq!(rows, [row("-100.00"), row("900719925474099312.30")]);

        let before = fs::read(path)?;
        for price in ["0.125", "1e18"] {
            let cause = format!("\"price\": \"{price}\" does not fit");
            assert_refused(sale_types().write(&sales(price)?, path), path, &cause);
        }
        let misspelt = Parquet::new().column_type("prize", DataType::Float64);
        assert_refused(misspelt.write(&sales("1")?, path), path, "\"prize\"");
        assert_eq!(fs::read(path)?, before);
        assert_eq!(fs::read_dir(setup.dir())?.count(), 1, "a draft is left");
        Ok(())
    };
    setup.run(body).unwrap();
}

testkit::everywhere!(
    nested_rows_come_back_in_every_compression,
    an_empty_container_keeps_its_columns,
    a_row_need_not_be_a_struct,
    maps_sets_and_bags_are_written,
    rows_of_any_shape_get_the_columns_that_any_of_them_has,
    a_field_that_is_only_written_is_not_lost,
    columns_are_written_as_decimals_and_times,
);
