//! Reading, writing and shuffling Arrow record batches.

use std::ops::Range;

use armi::{Group, Result};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int32Type, Int64Type};
use arrow_array::*;
use arrow_select::concat::concat_batches;
use pcontainers::hash_owner;
use pcontainers::io::{self, Parquet, RecordBatches};
use testkit::Setup;

use crate::{all_rows, array, assert_refused, batch, file};

fn city(id: i64) -> String {
    format!("a city with a long name, number {}", id % 7)
}

fn table(ids: Range<i64>) -> RecordBatch {
    let (cities, zone) = (Vec::from_iter(ids.clone().map(city)), "Asia/Tokyo");
    let lists = ids.clone().map(|id| (id % 3 > 0).then_some([Some(id as i32), None]));
    batch([
        ("id", array(Int64Array::from_iter_values(ids.clone()))),
        ("city", array(StringViewArray::from_iter_values(&cities))),
        ("kind", array(DictionaryArray::<Int8Type>::from_iter(cities.iter().map(|c| &**c)))),
        ("list", array(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
        ("time", array(TimestampMicrosecondArray::from_iter_values(ids).with_timezone(zone))),
    ])
}

fn local(batches: &RecordBatches) -> RecordBatch {
    concat_batches(batches.schema(), batches.local()).unwrap()
}

fn local_ids(batches: &RecordBatches) -> Vec<i64> {
    local(batches)["id"].as_primitive::<Int64Type>().values().to_vec()
}

/// The ids 0 to 39. Every other member has none.
fn uneven(world: &Group) -> Result<RecordBatches> {
    let owner = |piece: i64| piece as usize * world.size() / 4 / 2 * 2;
    let own = (0..4).filter(|&piece| owner(piece) == world.rank());
    RecordBatches::from_local(world, own.map(|piece| table(10 * piece..10 * piece + 10)).collect())
}

fn batches_come_back_with_their_types_and_evenly(setup: &Setup) {
    let path = &setup.dir().join("table.parquet");
    let body = |world: &Group| {
        io::write_parquet_batches(&uneven(world)?, path)?;
        let cut = |rank: usize| (40 * rank / world.size()) as i64;
        let own = table(cut(world.rank())..cut(world.rank() + 1));
        assert_eq!(local(&io::read_parquet_batches(world, path)?), own);

        let chosen = Parquet::new().columns(["time", "id"]);
        assert_eq!(local(&chosen.read_batches(world, path)?), own.project(&[4, 0]).unwrap());
        let mut streamed = 0;
        chosen.try_for_each_batch(world, path, |batch| {
            streamed += batch.num_rows();
            Ok(())
        })?;
        assert_eq!(streamed, own.num_rows());
        let misspelt = Parquet::new().columns(["tmie"]).read_batches(world, path);
        assert_refused(misspelt, path, "no column \"tmie\"");
        Ok(())
    };
    setup.run(body).unwrap();
}

fn parts_with_different_schemas_get_one(setup: &Setup) {
    let dir = &setup.dir().join("parts");
    let body = |world: &Group| {
        let first = [("n", array(Int32Array::from(vec![1]))), ("s", array(NullArray::new(1)))];
        file(world, dir.join("0.parquet"), &batch(first))?;
        let (text, number) = (StringArray::from(vec!["x"]), Float64Array::from(vec![0.5]));
        let flag = array(BooleanArray::from(vec![true]));
        file(
            world,
            dir.join("1.parquet"),
            &batch([("s", array(text)), ("n", array(number)), ("b", flag)]),
        )?;
        let joined = setup.dir().join("joined.parquet");
        io::write_parquet_batches(&io::read_parquet_batches(world, dir)?, &joined)?;
        let rows = all_rows::<(f64, Option<String>, Option<bool>)>(world, joined)?;
        assert_eq!(rows, [(1.0, None, None), (0.5, Some("x".into()), Some(true))]);

        file(world, dir.join("2.parquet"), &batch([("n", array(StringArray::from(vec!["x"])))]))?;
        let message = io::read_parquet_batches(world, dir).unwrap_err().to_string();
        assert!(message.contains("\"n\" is Float64") && message.contains("Utf8"), "{message}");
        Ok(())
    };
    setup.run(body).unwrap();
}

fn a_shuffle_brings_each_key_to_its_owner_in_order(world: &Group) -> Result<()> {
    let batches = uneven(world)?;
    let is_own = |id: &i64| hash_owner(&city(*id), world.size()) == world.rank();
    let own = Vec::from_iter((0..40).filter(is_own));
    for key in ["city", "kind"] {
        let shuffled = batches.shuffle(&[key])?;
        assert_eq!(local_ids(&shuffled), own);
        let rows = local(&shuffled);
        assert!(own.iter().enumerate().all(|(row, &id)| rows.slice(row, 1) == table(id..id + 1)));
    }
    // All rows without a list have one key.
    let by_list = local_ids(&batches.shuffle(&["list"])?);
    assert!(matches!(by_list.iter().filter(|id| *id % 3 == 0).count(), 0 | 14));
    assert!(batches.shuffle(&["town"]).unwrap_err().to_string().contains("town"));
    assert!(batches.shuffle(&[]).is_err());
    Ok(())
}

fn equal_keys_of_different_types_meet(world: &Group) -> Result<()> {
    let shuffled = |number: ArrayRef, time: ArrayRef| {
        let ids = array(Int64Array::from_iter_values(0..20));
        let rows = batch([("id", ids), ("number", number), ("time", time)]);
        let own = Vec::from_iter((world.rank() == 0).then_some(rows));
        RecordBatches::from_local(world, own)?.shuffle(&["number", "time"]).map(|b| local_ids(&b))
    };
    let narrow = shuffled(
        array(Int8Array::from_iter_values(-10..10)),
        array(TimestampSecondArray::from_iter_values(0..20)),
    )?;
    let wide = shuffled(
        array(Float64Array::from_iter_values((-10..10).map(f64::from))),
        array(TimestampMillisecondArray::from_iter_values((0..20).map(|time| time * 1000))),
    )?;
    assert_eq!(narrow, wide);
    assert!(world.size() == 1 || narrow.len() < 20);
    Ok(())
}

fn a_shuffle_of_many_rows_loses_none(world: &Group) -> Result<()> {
    let start = 30_000 * world.rank() as i64;
    let ids = |from: i64| batch([("id", array(Int64Array::from_iter_values(from..from + 10_000)))]);
    let own = Vec::from_iter((start..start + 30_000).step_by(10_000).map(ids));
    let shuffled = RecordBatches::from_local(world, own)?.shuffle(&["id"])?;
    let is_own = |id: &i64| hash_owner(id, world.size()) == world.rank();
    assert!((0..30_000 * world.size() as i64).filter(is_own).eq(local_ids(&shuffled)));
    Ok(())
}

fn batches_become_rows_and_back(world: &Group) -> Result<()> {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Visit {
        kind: String,
        city: String,
        id: u8,
    }
    let from = |first: i64| {
        let first = first + 3 * world.rank() as i64;
        RecordBatches::from_local(world, vec![table(first..first + 1), table(first + 1..first + 3)])
    };
    let rows = from(0)?.to_vector::<Visit>()?;
    let expected = (0..3 * world.size() as i64).map(|id| Visit {
        kind: city(id),
        city: city(id),
        id: id as u8,
    });
    assert_eq!(rows.get_range(..)?, Vec::from_iter(expected));
    let again = RecordBatches::from_rows(&rows)?.to_vector::<(String, String, u8)>()?;
    assert_eq!(again.get(2)?, (city(2), city(2), 2));

    let too_large =
        from(257 - 3 * world.size() as i64)?.to_vector::<Visit>().unwrap_err().to_string();
    let place = format!("row {} of the table: column \"id\"", 3 * world.size());
    assert!(too_large.starts_with(&place), "{too_large}");

    let indexed =
        batch(["a", "__index_level_0__"].map(|name| (name, array(Int64Array::from(vec![7])))));
    assert_eq!(
        RecordBatches::from_local(world, vec![indexed])?.to_vector::<Vec<u8>>()?.get(0)?,
        [7]
    );

    let none =
        RecordBatches::from_rows(&pcontainers::PVector::<Visit>::from_local(world, Vec::new())?)?;
    assert_eq!((none.schema().fields().len(), none.local_len()), (3, 0));
    world.fence()
}

testkit::everywhere!(
    batches_become_rows_and_back,
    batches_come_back_with_their_types_and_evenly,
    parts_with_different_schemas_get_one,
    a_shuffle_brings_each_key_to_its_owner_in_order,
    equal_keys_of_different_types_meet,
);
testkit::everywhere!(slow: a_shuffle_of_many_rows_loses_none);
