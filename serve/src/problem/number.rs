//! A float in JSON, which has no NaN and no infinity of its own.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) enum Number {
    NaN,
    Infinity,
    #[serde(rename = "-Infinity")]
    MinusInfinity,
    #[serde(untagged)]
    Finite(f64),
}

impl From<f64> for Number {
    fn from(number: f64) -> Self {
        match number {
            f64::INFINITY => Self::Infinity,
            f64::NEG_INFINITY => Self::MinusInfinity,
            _ if number.is_nan() => Self::NaN,
            _ => Self::Finite(number),
        }
    }
}

impl From<Number> for f64 {
    fn from(number: Number) -> Self {
        match number {
            Number::NaN => f64::NAN,
            Number::Infinity => f64::INFINITY,
            Number::MinusInfinity => f64::NEG_INFINITY,
            Number::Finite(number) => number,
        }
    }
}
