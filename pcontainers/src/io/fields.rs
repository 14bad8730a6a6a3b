//! The careful way through a line of numbers: its fields, as people separate them.

use super::number::{Number, with_decimal_point};

/// What may separate fields beside blanks. Commas come last, since they also stand in numbers.
pub(super) const MARKS: [char; 3] = [';', '|', ','];

/// What stands between the fields of a line.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Blanks,
    Mark(char),
}

impl Separator {
    /// Whatever follows the first field. A comma in a line with other separators is a decimal one.
    pub fn of(line: &str) -> Self {
        let is_mark = |c| MARKS.contains(&c);
        let after = line.trim_start_matches(|c: char| !c.is_whitespace() && !is_mark(c));
        match after.trim_start().chars().next() {
            Some(mark) if is_mark(mark) => Separator::Mark(mark),
            _ => Separator::Blanks,
        }
    }

    /// Those between which a cell may be empty or hold spaces, the surest first.
    pub fn of_tables() -> impl Iterator<Item = Self> {
        ['\t'].into_iter().chain(MARKS).map(Separator::Mark)
    }

    /// The [`cells`](Self::cells), without the empty ones at the end.
    pub fn split(self, line: &str) -> Vec<&str> {
        let mut fields = self.cells(line);
        fields.truncate(filled(&fields));
        fields
    }

    /// The fields, without padding or quotes.
    pub fn cells(self, line: &str) -> Vec<&str> {
        match self {
            // A no-break space sets off thousands, and must not make two numbers of one.
            Separator::Blanks => line.split_ascii_whitespace().map(unquoted).collect(),
            Separator::Mark(mark) => {
                // A quote without a partner is only a character.
                let (has_pairs, mut inside) = (line.matches('"').count().is_multiple_of(2), false);
                let separates = |c| {
                    inside ^= c == '"' && has_pairs;
                    c == mark && !inside
                };
                line.split(separates).map(unquoted).collect()
            }
        }
    }
}

/// How many cells there are up to the last that is not empty.
pub(super) fn filled(cells: &[&str]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

pub(super) fn split(line: &str) -> Vec<&str> {
    Separator::of(line).split(line)
}

pub(super) fn unquoted(field: &str) -> &str {
    let field = field.trim();
    field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(field, str::trim)
}

/// The number in a field, which an error calls `what`.
pub(super) fn number<T: Number>(what: &str, field: &str) -> Result<T, String> {
    T::parse(with_decimal_point(field).as_deref().unwrap_or(field))
        .map_err(|cause| format!("the {what} {cause}"))
}

pub(super) fn is_number(field: &str) -> bool {
    number::<f64>("", field).is_ok()
}

/// Whether a field is meant as a number, be it a bad one.
pub(super) fn looks_numeric(field: &str) -> bool {
    field.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit())
}

/// Whether a line's first cell is a spreadsheet's error, such as `#DIV/0!`. That is a bad value, and
/// must not pass for a comment.
pub(super) fn starts_with_failed_cell(line: &[u8]) -> bool {
    let [b'#', rest @ ..] = line else { return false };
    let cell = rest.split(|byte| b",;|\t".contains(byte)).next().unwrap_or(rest);
    match cell.trim_ascii_end() {
        b"N/A" | b"NV" => true,
        [name @ .., b'!' | b'?'] => {
            name.len() >= 3 && name.iter().all(|c| c.is_ascii_uppercase() || b"/0".contains(c))
        }
        _ => false,
    }
}

/// A column's name without regard to case, spaces and punctuation.
pub(super) fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
