//! Rust's own number types as text.

use std::fmt::Debug;
use std::io::Write;

use super::Number;
use super::digits::{Digits, leading_digits, not_a_number};
use super::sealed::Text;
use crate::io::outcome::quoted;

/// `Debug`, unlike `Display`, gives a very large or small float an exponent.
fn write_debug(number: impl Debug, out: &mut Vec<u8>) {
    write!(out, "{number:?}").expect("a vector takes any bytes");
}

fn parse_integer<T: TryFrom<i128> + Debug>(text: &str, min: T, max: T) -> Result<T, String> {
    let digits = Digits::parse(text).ok_or_else(|| not_a_number(text))?;
    if !digits.is_whole() {
        return Err(format!("{} is not a whole number", quoted(text)));
    }
    let value = digits.to_integer().and_then(|value| T::try_from(value).ok());
    value.ok_or_else(|| format!("{} is not between {min:?} and {max:?}", quoted(text)))
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {}

        impl Text for $type {
            const IS_INTEGER: bool = true;

            #[inline(always)]
            fn parse_start(text: &[u8]) -> Option<(Self, usize)> {
                let negative = Self::MIN != 0 && text.first() == Some(&b'-');
                let (size, len) = leading_digits(&text[usize::from(negative)..])?;
                let value = if negative { -i128::from(size) } else { i128::from(size) };
                Some((value.try_into().ok()?, usize::from(negative) + len))
            }

            fn parse(text: &str) -> Result<Self, String> {
                parse_integer(text, Self::MIN, Self::MAX)
            }

            fn negated(&self) -> Option<Self> {
                self.checked_neg()
            }

            fn write(&self, out: &mut Vec<u8>) {
                write_debug(self, out);
            }
        }
    )*};
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Number for $type {}

        impl Text for $type {
            const IS_INTEGER: bool = false;

            #[inline(always)]
            fn parse_start(text: &[u8]) -> Option<(Self, usize)> {
                let parsed = fast_float2::parse_partial::<Self, _>(text).ok();
                parsed.filter(|(value, _)| value.is_finite())
            }

            fn parse(text: &str) -> Result<Self, String> {
                // Fortran writes the exponent of a double after a D.
                let value = text.parse::<Self>().or_else(|_| text.replace(['d', 'D'], "e").parse());
                let value = value.map_err(|_| not_a_number(text))?;
                if value.is_infinite() && text.contains(|c: char| c.is_ascii_digit()) {
                    return Err(format!("{} is too large for {}", quoted(text), stringify!($type)));
                }
                Ok(value)
            }

            fn negated(&self) -> Option<Self> {
                Some(-self)
            }

            fn write(&self, out: &mut Vec<u8>) {
                write_debug(self, out);
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
floats!(f32, f64);
