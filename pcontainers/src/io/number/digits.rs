//! The exact value of a number in decimal notation.

use std::cmp::Ordering;

use crate::io::outcome::quoted;

/// `0.DIGITS` times ten to `magnitude`. There are no zeros at either end of the digits, so zero has
/// none at all.
pub(in crate::io) struct Digits<'a> {
    negative: bool,
    /// The digits that stood before the point, and those after it.
    digits: [&'a str; 2],
    magnitude: i128,
}

impl<'a> Digits<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let negative = text.starts_with('-');
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i128>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut all = whole.bytes().chain(fraction.bytes()).peekable();
        if all.peek().is_none() || !all.all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let whole = whole.trim_start_matches('0');
        let (shift, digits) = match (whole, fraction.trim_end_matches('0')) {
            ("", fraction) => {
                let digits = fraction.trim_start_matches('0');
                (digits.len() as i128 - fraction.len() as i128, ["", digits])
            }
            (_, "") => (whole.len() as i128, [whole.trim_end_matches('0'), ""]),
            (_, fraction) => (whole.len() as i128, [whole, fraction]),
        };
        Some(Digits { negative, digits, magnitude: exponent.checked_add(shift)? })
    }

    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.digits.into_iter().flat_map(str::bytes)
    }

    fn len(&self) -> i128 {
        (self.digits[0].len() + self.digits[1].len()) as i128
    }

    fn sign(&self) -> i8 {
        if self.len() == 0 { 0 } else { 1 - 2 * i8::from(self.negative) }
    }

    pub fn is_whole(&self) -> bool {
        self.len() == 0 || self.len() <= self.magnitude
    }

    /// The value, if it is whole and fits.
    pub fn to_integer(&self) -> Option<i128> {
        if self.len() == 0 {
            return Some(0);
        }
        let zeros = u32::try_from(self.magnitude.checked_sub(self.len())?).ok()?;
        let digits = self.bytes().try_fold(0i128, |value, byte| {
            value.checked_mul(10)?.checked_add(i128::from(byte - b'0'))
        })?;
        digits.checked_mul(10i128.checked_pow(zeros)?)?.checked_mul(self.sign().into())
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let size =
            || self.magnitude.cmp(&other.magnitude).then_with(|| self.bytes().cmp(other.bytes()));
        self.sign().cmp(&other.sign()).then_with(|| match self.sign() {
            0 => Ordering::Equal,
            1 => size(),
            _ => size().reverse(),
        })
    }
}

/// `12,5` as `12.5`. Not `1,234`, where the comma may as well set off thousands.
pub(in crate::io) fn with_decimal_point(text: &str) -> Option<String> {
    let (whole, fraction) = text.split_once(',')?;
    let digits = whole.trim_start_matches(['+', '-']);
    let may_be_thousands = fraction.len() == 3 && digits.len() <= 3 && !digits.starts_with('0');
    let text = format!("{whole}.{fraction}");
    (!may_be_thousands && Digits::parse(&text).is_some()).then_some(text)
}

pub(in crate::io) fn not_a_number(text: &str) -> String {
    let advice = match text.contains(',') && Digits::parse(&text.replace(',', "")).is_some() {
        true => {
            ": a comma can mean several things, so write a decimal point and no thousands marks"
        }
        false => "",
    };
    format!("{} is not a number{advice}", quoted(text))
}

const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);

/// The word in which each digit of `bytes` has its value.
#[inline(always)]
fn digit_values(bytes: &[u8; 8]) -> u64 {
    u64::from_le_bytes(*bytes) ^ (u64::from(b'0') * EACH_BYTE)
}

/// A bit in each byte that is no digit. A carry can spoil only the bytes after the first of those.
#[inline(always)]
fn above_nine(values: u64) -> u64 {
    (values.wrapping_add(0x76 * EACH_BYTE) | values) & (0x80 * EACH_BYTE)
}

/// The number whose eight digits these are.
#[inline(always)]
fn joined(ones: u64) -> u32 {
    let twos = (ones.wrapping_mul(10) + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100) + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000) + (fours >> 32)) as u32
}

/// The first `len` of `bytes` as a number, if they are from one to eight digits.
#[inline(always)]
pub(in crate::io) fn short_number(bytes: &[u8; 8], len: usize) -> Option<u32> {
    let ones = (1..=8).contains(&len).then(|| digit_values(bytes) << (64 - 8 * len))?;
    (above_nine(ones) == 0).then(|| joined(ones))
}

/// The run of digits at the start of `text`, if it fits, and its length.
#[inline(always)]
pub(super) fn leading_digits(text: &[u8]) -> Option<(u64, usize)> {
    let (mut value, mut len) = (0, 0);
    // Eight bytes at once, so that no branch depends on the length of a short number.
    if let Some(values) = text.first_chunk().map(digit_values) {
        len = above_nine(values).trailing_zeros() as usize / 8;
        value = joined(values.checked_shl(64 - 8 * len as u32)?).into();
        if len < 8 {
            return Some((value, len));
        }
    }
    while let Some(digit @ b'0'..=b'9') = text.get(len) {
        value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
        len += 1;
    }
    (len > 0).then_some((value, len))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_digits_stop_at_any_other_byte() {
        let digits = "18446744073709551615";
        for len in 0..=digits.len() {
            for stop in (0..=255u8).filter(|byte| !byte.is_ascii_digit()) {
                for padding in [0, 9] {
                    let text = [&digits.as_bytes()[..len], &[stop], &vec![b'9'; padding]].concat();
                    let expected = digits[..len].parse().ok().map(|value| (value, len));
                    assert_eq!(leading_digits(&text), expected, "{text:?}");
                }
            }
        }
        assert_eq!(leading_digits(b"18446744073709551616"), None);
        assert_eq!(leading_digits(b"99999999 "), Some((99_999_999, 8)));
    }

    #[test]
    fn a_short_number_is_all_digits() {
        for len in 0..10 {
            for (at, byte) in (0..8).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut bytes = *b"90817263";
                bytes[at] = byte;
                let digits = bytes.get(..len).filter(|text| text.iter().all(u8::is_ascii_digit));
                let expected = digits.and_then(|text| str::from_utf8(text).ok()?.parse().ok());
                assert_eq!(short_number(&bytes, len), expected, "{bytes:?} {len}");
            }
        }
    }

    #[test]
    fn only_a_comma_that_cannot_mark_thousands_is_a_decimal_one() {
        for (text, expected) in [("12,5", "12.5"), ("-0,125", "-0.125"), ("1234,567", "1234.567")] {
            assert_eq!(with_decimal_point(text).as_deref(), Some(expected));
        }
        for text in ["1,234", "-12,345", "1,234,567", "1.234,5", "a,b", "12"] {
            assert_eq!(with_decimal_point(text), None, "{text}");
        }
    }
}
