//! Splits a line of names into its cells.

use std::borrow::Cow;

use crate::io::fields::Separator;
use crate::io::outcome::quoted;

/// Leaves a line in one piece.
pub(super) const WHOLE_LINE: Separator = Separator::Mark('\n');

/// Whether a line starts with the mark of a comment. A hashtag does too.
pub(super) fn may_be_comment(line: &str) -> bool {
    line.trim_ascii_start().starts_with(['#', '%'])
}

/// Whether a line can only be a comment, since no name follows its marks at once.
pub(super) fn is_comment(line: &str) -> bool {
    may_be_comment(line) && {
        let after = line.trim_ascii_start().trim_start_matches(['#', '%']);
        after.is_empty() || after.starts_with([' ', '\t'])
    }
}

/// The cells, without their padding and quotes. Between blanks, a `#` alone starts a comment.
pub(super) fn split(line: &str, separator: Separator) -> Result<Vec<Cow<'_, str>>, String> {
    let (mut cells, mut rest) = (Vec::with_capacity(4), line);
    let is_end = |byte: u8| match separator {
        Separator::Blanks => matches!(byte, b' ' | b'\t'),
        Separator::Mark(mark) => char::from(byte) == mark,
    };
    let is_padding = |c: char| c == ' ' || c == '\t' && separator != Separator::Mark('\t');
    loop {
        rest = rest.trim_start_matches(is_padding);
        if separator == Separator::Blanks && (rest.is_empty() || rest.starts_with("# ")) {
            return Ok(cells);
        }
        let (name, after) = match rest.strip_prefix('"') {
            Some(inside) => {
                let (name, after) = up_to_quote(inside)
                    .ok_or_else(|| format!("a quote is not closed in {}", quoted(line.trim())))?;
                (Some(name), after)
            }
            None => (None, rest),
        };
        let end = after.bytes().position(is_end);
        let plain = after[..end.unwrap_or(after.len())].trim_end_matches(is_padding);
        cells.push(match name {
            None => plain.into(),
            Some(name) if plain.is_empty() => name,
            Some(_) => {
                return Err(format!("text follows a closing quote in {}", quoted(line.trim())));
            }
        });
        let Some(end) = end else { return Ok(cells) };
        rest = &after[end + 1..];
    }
}

/// The text before the first quote that is not doubled, and that after it.
fn up_to_quote(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut end = text.find('"')?;
    while text[end + 1..].starts_with('"') {
        end += 2 + text[end + 2..].find('"')?;
    }
    let name = &text[..end];
    Some((
        if name.contains('"') { name.replace("\"\"", "\"").into() } else { name.into() },
        &text[end + 1..],
    ))
}
