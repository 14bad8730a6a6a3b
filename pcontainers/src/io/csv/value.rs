//! Numbers and booleans in a field, as people and spreadsheets spell them.

use std::borrow::Cow;
use std::str::FromStr;

use crate::io::number::{Digits, Number, not_a_number, with_decimal_point};
use crate::io::outcome::quoted;

pub(super) fn boolean(field: &str) -> Result<bool, String> {
    let spelled = |word| field.trim().eq_ignore_ascii_case(word);
    match (spelled("true"), spelled("false")) {
        (false, false) => Err(format!("{} is neither true nor false", quoted(field))),
        (is_true, _) => Ok(is_true),
    }
}

fn with_point(field: &str, decimal_comma: bool) -> Cow<'_, str> {
    let field = field.trim();
    match decimal_comma {
        true => field.replacen(',', ".", 1).into(),
        false => with_decimal_point(field).map_or(field.into(), Cow::Owned),
    }
}

pub(super) fn integer<T: FromStr + TryFrom<i128>>(
    field: &str,
    decimal_comma: bool,
) -> Result<T, String> {
    field.parse().or_else(|_| {
        let text = with_point(field, decimal_comma);
        let digits = Digits::parse(&text).ok_or_else(|| not_a_number(field))?;
        if !digits.is_whole() {
            return Err(format!("{} is not a whole number", quoted(field)));
        }
        let value = digits.to_integer().and_then(|value| T::try_from(value).ok());
        value.ok_or_else(|| format!("{} is out of its type's range", quoted(field)))
    })
}

pub(super) fn float<T: Number>(field: &str, decimal_comma: bool) -> Result<T, String> {
    T::parse(&with_point(field, decimal_comma)).map_err(|cause| {
        let may_be_decimal = field.matches(',').count() == 1 && !field.contains('.');
        if may_be_decimal && !decimal_comma {
            cause + ", or set `Csv::decimal_comma`"
        } else {
            cause
        }
    })
}
