//! Numbers, booleans and nulls in a field, as people and spreadsheets spell them.

use std::borrow::Cow;
use std::str::FromStr;

use crate::io::number::{Digits, Number, not_a_number, with_decimal_point};
use crate::io::outcome::quoted;

/// How R, databases, Python and spreadsheets write a missing value.
const NULL_WORDS: [&str; 9] = ["", "NA", "\\N", "NULL", "null", "None", "N/A", "n/a", "<NA>"];

/// The settings that concern one field, and what has been found out about the types that are read.
///
/// `NA` is a null in an `Option<f64>`, but a country in an `Option<String>`. Serde does not tell what
/// an option holds before it is too late to answer `None`. So the word is offered to the type once. If
/// that refuses it, the word is a null for that type from then on, and the row is read again.
pub(super) struct Spelling {
    pub decimal_comma: bool,
    null: Option<String>,
    /// The names of the options' types, each with a word that it has refused.
    refused: Vec<(&'static str, &'static str)>,
}

pub(super) enum Presence {
    Null,
    Value,
    /// One of the words for a null, which the type may take as a value.
    Doubtful(&'static str),
}

impl Spelling {
    pub fn new(decimal_comma: bool, null: Option<String>) -> Self {
        Spelling { decimal_comma, null, refused: Vec::new() }
    }

    /// What `field` is to the option whose type has this name.
    pub fn presence(&self, field: &[u8], is_quoted: bool, option: &'static str) -> Presence {
        let is_null = match &self.null {
            Some(null) => !is_quoted && field == null.as_bytes(),
            None => field.is_empty(),
        };
        if is_null {
            return Presence::Null;
        }
        if field.len() > 4 || field.first().is_some_and(u8::is_ascii_digit) {
            return Presence::Value;
        }
        match NULL_WORDS.into_iter().find(|word| word.as_bytes() == field) {
            Some(word) if self.refused.contains(&(option, word)) => Presence::Null,
            Some(word) => Presence::Doubtful(word),
            None => Presence::Value,
        }
    }

    pub fn learn_null(&mut self, option: &'static str, word: &'static str) {
        self.refused.push((option, word));
    }

    pub fn nulls_learnt(&self) -> usize {
        self.refused.len()
    }
}

pub(super) fn boolean(field: &str) -> Result<bool, String> {
    let spelled = |words: [&str; 4]| words.iter().any(|w| field.trim().eq_ignore_ascii_case(w));
    match (spelled(["true", "t", "1", "yes"]), spelled(["false", "f", "0", "no"])) {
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
