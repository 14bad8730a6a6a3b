//! Turns the fields of a row into a value.

use csv::{ByteRecord, DeserializeError, DeserializeErrorKind as Kind};
use serde::de::DeserializeOwned;

use crate::io::number::{Digits, not_a_number, with_decimal_point};
use crate::io::outcome::quoted;

/// `names` has one for each field, if columns go by name.
pub(super) fn decode<T: DeserializeOwned>(
    fields: &ByteRecord,
    names: Option<&ByteRecord>,
    decimal_comma: bool,
) -> Result<T, String> {
    // Only serde knows which fields are numbers, and says so by failing on them. So a field is
    // respelled after it has failed, and text is never touched.
    let mut respelled: Option<ByteRecord> = None;
    loop {
        let current = respelled.as_ref().unwrap_or(fields);
        let error = match current.deserialize(names).map_err(csv::Error::into_kind) {
            Ok(value) => return Ok(value),
            Err(csv::ErrorKind::Deserialize { err, .. }) => err,
            Err(other) => return Err(format!("{other:?}")),
        };
        let Some((column, field)) = field_at_fault(&error, current) else {
            return Err(error.kind().to_string());
        };
        let field = String::from_utf8_lossy(field);
        let Some(plain) = respell(&field, error.kind(), decimal_comma).filter(|p| *p != field)
        else {
            let name = names.and_then(|names| names.get(column)).map(String::from_utf8_lossy);
            let name = name.map_or(String::new(), |name| format!(" ({})", name.escape_debug()));
            let field = String::from_utf8_lossy(&fields[column]);
            return Err(format!("column {}{name}: {}", column + 1, cause(&field, error.kind())));
        };
        let replace = |(at, old)| if at == column { plain.as_bytes() } else { old };
        respelled = Some(current.iter().enumerate().map(replace).collect());
    }
}

fn field_at_fault<'a>(error: &DeserializeError, row: &'a ByteRecord) -> Option<(usize, &'a [u8])> {
    let column = error.field()? as usize;
    Some((column, row.get(column)?))
}

/// The field as Rust would spell it.
fn respell(field: &str, kind: &Kind, decimal_comma: bool) -> Option<String> {
    let field = field.trim();
    let number = || match decimal_comma {
        true => field.replacen(',', ".", 1),
        false => with_decimal_point(field).unwrap_or_else(|| field.to_owned()),
    };
    match kind {
        Kind::ParseBool(_) => Some(field.to_lowercase()),
        Kind::ParseFloat(_) => Some(number()),
        Kind::ParseInt(_) => Some(Digits::parse(&number())?.to_integer()?.to_string()),
        _ => None,
    }
}

fn cause(field: &str, kind: &Kind) -> String {
    let is_whole = Digits::parse(field.trim()).map(|digits| digits.is_whole());
    match (kind, is_whole) {
        (Kind::InvalidUtf8(_), _) => "this is not UTF-8 text: save the file as UTF-8".to_owned(),
        (Kind::ParseBool(_), _) => format!("{} is neither true nor false", quoted(field)),
        (Kind::ParseInt(_), Some(true)) => format!("{} is out of its type's range", quoted(field)),
        (Kind::ParseInt(_), Some(false)) => format!("{} is not a whole number", quoted(field)),
        (Kind::ParseFloat(_), _) if field.matches(',').count() == 1 && !field.contains('.') => {
            format!("{}, or set `Csv::decimal_comma`", not_a_number(field))
        }
        (Kind::ParseInt(_) | Kind::ParseFloat(_), _) => not_a_number(field),
        _ => format!("{}: {kind}", quoted(field)),
    }
}
