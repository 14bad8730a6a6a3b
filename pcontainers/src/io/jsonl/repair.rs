//! The careful way through a line that serde_json has refused.
//!
//! Python writes two things that it does not take: `NaN`, and `12.0` in a column of integers that
//! has a gap. Such a line is parsed again with those respelled. Any other gets an error that names
//! the field.

use std::ops::Range;

use serde_json::error::Category;

use crate::io::outcome::quoted;

pub(super) const NOT_TEXT: &str = "this is not UTF-8 text: save the file as UTF-8";

/// Where the strings, bare words and punctuation marks of a line are.
fn tokens(line: &str) -> impl Iterator<Item = Range<usize>> {
    const PUNCTUATION: &[u8] = b"{}[],:";
    let (bytes, mut end) = (line.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let mut rest = bytes[start + 1..].iter();
        let mut is_escaped = false;
        let more = match bytes[start] {
            b'"' => rest
                .position(|&byte| {
                    let was_escaped = is_escaped;
                    is_escaped = byte == b'\\' && !was_escaped;
                    byte == b'"' && !was_escaped
                })
                .map(|quote| quote + 1),
            byte if PUNCTUATION.contains(&byte) => Some(0),
            _ => rest.position(|byte| byte.is_ascii_whitespace() || PUNCTUATION.contains(byte)),
        };
        end = more.map_or(bytes.len(), |more| start + 1 + more);
        Some(start..end)
    })
}

/// `None` if there is nothing to respell.
pub(super) fn respelled(line: &str) -> Option<String> {
    let (mut text, mut copied) = (String::new(), 0);
    for token in tokens(line) {
        let spelling = match &line[token.clone()] {
            "NaN" => "null",
            word => match word.strip_suffix(".0") {
                Some(whole) if whole.parse::<i128>().is_ok() && whole != "-0" => whole,
                _ => continue,
            },
        };
        text.extend([&line[copied..token.start], spelling]);
        copied = token.end;
    }
    (copied > 0).then(|| text + &line[copied..])
}

/// The keys and indices that lead to the last value that starts before `end`.
fn field_before(line: &str, end: usize) -> String {
    enum Level<'a> {
        Object(Option<&'a str>),
        Array(usize),
    }
    let mut levels = Vec::new();
    for token in tokens(line).take_while(|token| token.start < end) {
        match (&line[token], levels.last_mut()) {
            ("{", _) => levels.push(Level::Object(None)),
            ("[", _) => levels.push(Level::Array(0)),
            ("}" | "]", _) => _ = levels.pop(),
            (",", Some(Level::Object(key))) => *key = None,
            (",", Some(Level::Array(index))) => *index += 1,
            (text, Some(Level::Object(key @ None))) => *key = Some(text.trim_matches('"')),
            _ => {}
        }
    }
    let step = |level: &Level<'_>| match level {
        Level::Object(key) => key.map_or(String::new(), |key| format!(".{key}")),
        Level::Array(index) => format!("[{index}]"),
    };
    levels.iter().map(step).collect::<String>().trim_start_matches('.').to_owned()
}

pub(super) fn explain(line: &str, error: &serde_json::Error) -> String {
    const LONGEST_CAUSE: usize = 300;
    // To serde_json, each line is line 1.
    let message = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    let cause = message.strip_suffix(&place).unwrap_or(&message);
    let cause = format!("{cause:.LONGEST_CAUSE$}");

    let (trimmed, field) = (line.trim(), field_before(line, error.column()));
    let is_array_of_records = trimmed.starts_with("[{") && matches!(&*field, "" | "[0]");
    if matches!(trimmed, "[" | "{") || is_array_of_records {
        return "this is one JSON document, but JSON lines has a whole record on each line: write \
                it with `lines=True` in pandas, or convert it with `jq -c '.[]'`"
            .to_owned();
    }
    match error.classify() {
        Category::Data if field.is_empty() => cause,
        Category::Data => format!("field {}: {cause}", quoted(&field)),
        Category::Eof => {
            format!("{} is cut short: a record must be on one line", quoted(trimmed))
        }
        _ if line.contains('\0') => NOT_TEXT.to_owned(),
        _ => format!("{} is not JSON: {cause} at character {}", quoted(trimmed), error.column()),
    }
}
