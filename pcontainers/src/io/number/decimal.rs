//! A number that keeps its spelling.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Number;
use super::digits::{Digits, not_a_number};
use super::sealed::Text;

/// A number in decimal notation, kept as it was written and ordered by its exact value.
///
/// It may have any number of digits, a fraction and an exponent, or be `inf` or `-inf`, but not NaN.
/// Different spellings of one value are different decimals, next to each other in the order.
///
/// ```
/// use pcontainers::io::Decimal;
///
/// let [a, b]: [Decimal; 2] = ["9007199254740992.50".parse()?, "9007199254740993".parse()?];
/// assert!(a < b && a.to_f64() == b.to_f64());
/// assert_eq!(a.as_str(), "9007199254740992.50");
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct Decimal {
    /// Rounding keeps the order, so this decides nearly every comparison.
    nearest: f64,
    text: CompactString,
}

impl Decimal {
    /// The number as it was written. Local.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The nearest `f64`. Local.
    pub fn to_f64(&self) -> f64 {
        self.nearest
    }

    fn compare_exactly(&self, other: &Self) -> Ordering {
        if self.text == other.text {
            return Ordering::Equal;
        }
        let by_value = match (Digits::parse(&self.text), Digits::parse(&other.text)) {
            (Some(a), Some(b)) => a.compare(&b),
            // Only an infinity has no digits. It lies beyond the numbers that round to it.
            (a, b) if self.nearest > 0.0 => a.is_none().cmp(&b.is_none()),
            (a, b) => b.is_none().cmp(&a.is_none()),
        };
        by_value.then_with(|| self.text.cmp(&other.text))
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if self.nearest == other.nearest {
            return self.compare_exactly(other);
        }
        if self.nearest < other.nearest { Ordering::Less } else { Ordering::Greater }
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl Number for Decimal {}

impl Text for Decimal {
    const IS_INTEGER: bool = false;

    #[inline]
    fn parse_start(text: &[u8]) -> Option<(Self, usize)> {
        // A longer one might have an exponent that `Digits` cannot hold.
        let (nearest, len) = f64::parse_start(text).filter(|&(_, len)| len <= 38)?;
        Some((Decimal { nearest, text: CompactString::from_utf8(&text[..len]).ok()? }, len))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let is_infinity = |value: f64| value.is_infinite() && text.ends_with(char::is_alphabetic);
        match text.parse() {
            Ok(nearest) if is_infinity(nearest) || Digits::parse(text).is_some() => {
                Ok(Decimal { nearest, text: text.into() })
            }
            _ => Err(not_a_number(text)),
        }
    }

    fn negated(&self) -> Option<Self> {
        let text = match self.text.strip_prefix('-') {
            Some(unsigned) => unsigned.into(),
            None => format_compact!("-{}", self.text.trim_start_matches('+')),
        };
        Some(Decimal { nearest: -self.nearest, text })
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.text.as_bytes());
    }
}

impl FromStr for Decimal {
    type Err = armi::Error;

    fn from_str(text: &str) -> armi::Result<Self> {
        Self::parse(text).map_err(|cause| armi::Error::new(armi::ErrorKind::Parse, cause))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = CompactString::deserialize(deserializer)?;
        match Self::parse_start(text.as_bytes()) {
            Some((decimal, len)) if len == text.len() => Ok(decimal),
            _ => Self::parse(&text).map_err(de::Error::custom),
        }
    }
}
