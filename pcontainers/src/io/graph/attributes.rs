//! The dictionary that NetworkX writes after an edge: `0 1 {'weight': 2.5, 'colour': 'red'}`.

use crate::io::fields;

/// A line's two vertices, and the text between its braces.
pub(super) fn split(line: &str) -> Option<([&str; 2], &str)> {
    let (ends, dictionary) = line.trim().strip_suffix('}')?.split_once('{')?;
    Some((fields::split(ends).try_into().ok()?, dictionary))
}

/// The text of the attribute `name`.
pub(super) fn value<'a>(dictionary: &'a str, name: &str) -> Option<&'a str> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    let ends_entry = |c: char| {
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '\'' | '"') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            (None, _) => return c == ',' && depth == 0_i64,
        }
        false
    };
    let value = dictionary.split(ends_entry).find_map(|entry| {
        let after = entry.trim_start().strip_prefix(['\'', '"'])?.strip_prefix(name)?;
        after.strip_prefix(['\'', '"'])?.trim_start().strip_prefix(':')
    })?;
    // NumPy 2 shows its numbers as `np.float64(2.5)`, and one that was read from CSV may be text.
    let value = value.trim();
    let number = value.strip_prefix("np.").and_then(|call| call.strip_suffix(')')?.split_once('('));
    Some(number.map_or(value, |(_, number)| number).trim_matches(['\'', '"']))
}
