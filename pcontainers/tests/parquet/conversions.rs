//! Which Rust types a column can be read as.

use std::fmt::Debug;
use std::time::{Duration, SystemTime};

use armi::{Result, Runtime, Wire};
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_buffer::i256;
use pcontainers::io::Decimal;

use crate::{all_rows, array, batch, file};

/// The only row of a file that has only this column.
fn read<T: Wire + Clone + Send>(column: &ArrayRef) -> Result<T> {
    let folder = tempfile::tempdir()?;
    let rows = Runtime::threads(1).run(|world| {
        let path = file(world, folder.path().join("x"), &batch([("value", column.clone())]))?;
        Ok(all_rows::<T>(world, path))
    });
    Ok(rows?.remove(0)?.remove(0))
}

#[track_caller]
fn assert_unfit<T: Wire + Clone + Send + Debug>(column: &ArrayRef, cause: &str) {
    let message = read::<T>(column).expect_err(cause).to_string();
    assert!(message.contains(": row 1: ") && message.contains(cause), "{message}");
}

#[test]
fn a_number_is_read_as_any_type_that_holds_it() -> Result<()> {
    let (whole, broken) = (Float64Array::from(vec![300.0]), Float64Array::from(vec![0.5]));
    assert_eq!(read::<u16>(&array(whole.clone()))?, 300);
    assert_unfit::<u8>(&array(whole), "300");
    assert_unfit::<i64>(&array(broken), "column \"value\": 0.5 where i64 is expected");
    assert_eq!(read::<f64>(&array(Int8Array::from(vec![-3])))?, -3.0);
    assert_unfit::<i64>(&array(UInt64Array::from(vec![u64::MAX])), "18446744073709551615");
    assert_unfit::<u32>(&array(StringArray::from(vec!["7"])), "\"7\" where u32 is expected");
    assert_unfit::<f64>(&array(Float64Array::from(vec![None])), "an Option can hold it");
    Ok(())
}

#[test]
fn a_decimal_is_read_exactly() -> Result<()> {
    let cents =
        |cents| array(Decimal128Array::from(vec![cents]).with_precision_and_scale(9, 2).unwrap());
    assert_eq!(read::<Decimal>(&cents(-5))?.as_str(), "-0.05");
    assert_eq!(read::<f64>(&cents(115))?, 1.15);
    assert_eq!(read::<i32>(&cents(1200))?, 12);
    assert_unfit::<i32>(&cents(1201), "12.01");
    let digits = "123456789012345678901234567890123456789012345";
    let huge = Decimal256Array::from(vec![i256::from_string(digits)])
        .with_precision_and_scale(50, 0)
        .unwrap();
    assert_eq!(read::<String>(&array(huge))?, digits);
    Ok(())
}

#[test]
fn a_time_is_read_as_a_number_as_text_or_as_a_type_of_std() -> Result<()> {
    let zoned = array(TimestampMillisecondArray::from(vec![1500]).with_timezone("Europe/Vienna"));
    assert_eq!(read::<i64>(&zoned)?, 1500);
    assert_eq!(read::<String>(&zoned)?, "1970-01-01T00:00:01.500Z");
    assert_eq!(read::<SystemTime>(&zoned)?, SystemTime::UNIX_EPOCH + Duration::from_millis(1500));
    let early = array(TimestampNanosecondArray::from(vec![-1]));
    assert_eq!(read::<String>(&early)?, "1969-12-31T23:59:59.999999999");
    assert_unfit::<SystemTime>(&early, "before 1970");
    assert_eq!(read::<String>(&array(Date32Array::from(vec![19782])))?, "2024-02-29");
    assert_eq!(read::<String>(&array(Time32MillisecondArray::from(vec![61_000])))?, "00:01:01");
    let span = array(DurationMicrosecondArray::from(vec![2_000_001]));
    assert_eq!(read::<Duration>(&span)?, Duration::from_micros(2_000_001));
    Ok(())
}

#[test]
fn text_and_lists_are_read_however_they_are_stored() -> Result<()> {
    assert_eq!(read::<String>(&array(DictionaryArray::<Int8Type>::from_iter(["é"])))?, "é");
    assert_eq!(read::<String>(&array(LargeStringArray::from(vec!["é"])))?, "é");
    assert_eq!(read::<String>(&array(BinaryArray::from_vec(vec!["é".as_bytes()])))?, "é");
    let bytes = array(FixedSizeBinaryArray::try_from_iter([[255, 0]].into_iter()).unwrap());
    assert_eq!(read::<Vec<u8>>(&bytes)?, [255, 0]);
    assert_unfit::<String>(&bytes, "expected a string");
    let items = [Some([Some(1), Some(2), Some(3)])];
    let three = array(FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(items, 3));
    assert_eq!(read::<[f32; 3]>(&three)?, [1.0, 2.0, 3.0]);
    assert_unfit::<[f32; 2]>(&three, "invalid length 3");
    Ok(())
}
