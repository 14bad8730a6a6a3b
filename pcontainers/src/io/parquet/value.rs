//! One value of a [`Column`], and what it converts to.

use std::fmt;

use arrow_array::temporal_conversions::{time64ns_to_time, timestamp_s_to_datetime};
use arrow_schema::{DataType, TimeUnit};

use super::column::Column;
use crate::io::number::Digits;
use crate::io::outcome::quoted;

pub const NANOSECONDS_A_SECOND: i128 = 1_000_000_000;
/// The fields by which serde stores a [`std::time::SystemTime`].
pub const SYSTEM_TIME_FIELDS: [&str; 2] = ["secs_since_epoch", "nanos_since_epoch"];

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// Above `i64::MAX`.
    LargeInt(u64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Decimal(&'a str),
    /// From the name of a folder, such as `year=2024`. It is text or a number, as the reader asks.
    Label(&'a str),
    /// A timestamp, date, time of day or duration, in the unit of its type.
    Time(&'a DataType, i64),
    /// The items, and the start and the end of this list among them.
    List(&'a Column<'a>, usize, usize),
    /// The keys and the values, and the start and the end of this map among them.
    Map(&'a [Column<'a>; 2], usize, usize),
    /// The fields, and this struct's row in them.
    Struct(&'a [Column<'a>], usize),
    Unsupported(&'a DataType),
}

impl Value<'_> {
    /// The number, if it is whole. pandas stores integers as floats when some are missing.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Value::Int(number) | Value::Time(_, number) => Some(number.into()),
            Value::LargeInt(number) => Some(number.into()),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e38 => {
                Some(number as i128)
            }
            Value::Decimal(text) | Value::Label(text) => Digits::parse(text)?.to_integer(),
            _ => None,
        }
    }

    /// The nearest `f64` to a number.
    pub fn to_float(self) -> Option<f64> {
        match self {
            Value::Float(number) => Some(number),
            Value::Int(number) => Some(number as f64),
            Value::LargeInt(number) => Some(number as f64),
            Value::Decimal(text) | Value::Label(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// A time, since 1970 or since midnight, or the length of a duration.
    pub fn to_nanoseconds(self) -> Option<i128> {
        match self {
            Value::Time(kind, ticks) => Some(i128::from(ticks) * nanoseconds_a_tick(kind)?),
            Value::Struct([seconds, rest], row)
                if [seconds.name, rest.name] == SYSTEM_TIME_FIELDS =>
            {
                let seconds = seconds.value(row).to_integer()?;
                seconds
                    .checked_mul(NANOSECONDS_A_SECOND)?
                    .checked_add(rest.value(row).to_integer()?)
            }
            _ => None,
        }
    }

    /// A timestamp, date or time of day as ISO 8601 spells it. One with a time zone is in UTC.
    pub fn to_iso_8601(self) -> Option<String> {
        let (Value::Time(kind, _), Some(all)) = (self, self.to_nanoseconds()) else { return None };
        let seconds = all.div_euclid(NANOSECONDS_A_SECOND).try_into().ok()?;
        let date = timestamp_s_to_datetime(seconds)?.date();
        let time = time64ns_to_time(all.rem_euclid(86_400 * NANOSECONDS_A_SECOND) as i64)?;
        match kind {
            DataType::Timestamp(_, None) => Some(format!("{date}T{time}")),
            DataType::Timestamp(_, Some(_)) => Some(format!("{date}T{time}Z")),
            DataType::Date32 | DataType::Date64 => Some(date.to_string()),
            DataType::Time32(_) | DataType::Time64(_) => Some(time.to_string()),
            _ => None,
        }
    }
}

/// The unit of a type of times.
pub fn nanoseconds_a_tick(kind: &DataType) -> Option<i128> {
    let unit = match kind {
        DataType::Date32 => return Some(86_400 * NANOSECONDS_A_SECOND),
        DataType::Date64 => &TimeUnit::Millisecond,
        DataType::Timestamp(unit, _)
        | DataType::Time32(unit)
        | DataType::Time64(unit)
        | DataType::Duration(unit) => unit,
        _ => return None,
    };
    Some(match unit {
        TimeUnit::Second => NANOSECONDS_A_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    })
}

/// As an error shows it.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Value::Null => f.write_str("null"),
            Value::Bool(value) => value.fmt(f),
            Value::Int(number) => number.fmt(f),
            Value::LargeInt(number) => number.fmt(f),
            Value::Float(number) => write!(f, "{number:?}"),
            Value::Decimal(text) => f.write_str(text),
            Value::Text(text) | Value::Label(text) => f.write_str(&quoted(text)),
            Value::Bytes(_) => f.write_str("binary data"),
            Value::List(_, start, end) => write!(f, "a list of {}", end - start),
            Value::Map(..) => f.write_str("a map"),
            Value::Struct(fields, _) => write!(f, "a struct of {} fields", fields.len()),
            Value::Time(kind, ticks) => write!(f, "the {kind} {ticks}"),
            Value::Unsupported(kind) => write!(f, "a value of the unsupported type {kind}"),
        }
    }
}
