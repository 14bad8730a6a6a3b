//! The quick way through rows that are plainly written. Their fields are not copied.
//!
//! It answers `None` for anything out of the ordinary, and the row is then read again by
//! [`Row`](super::row::Row). So it need not take every good row, but must read those that it takes
//! just as `Row` does.

use super::marks::Marks;
use super::row::Cell;
use super::syntax::Syntax;

pub(super) struct QuickRows<'a> {
    /// Whole rows. The last byte is a newline.
    text: &'a [u8],
    syntax: Syntax,
    marks: Marks<'a, 4>,
}

impl<'a> QuickRows<'a> {
    pub fn new(text: &'a [u8], syntax: Syntax) -> Self {
        QuickRows { text, syntax, marks: Marks::new(text, [syntax.separator, b'"', b'\n', b'\r']) }
    }

    /// Must be called before a row that does not follow the one that was split last.
    pub fn seek(&mut self, start: usize) {
        self.marks.seek(start);
    }

    /// Fills `cells` from the row at `start` if it has just so many, and returns where it ends.
    #[inline]
    pub fn split(&mut self, mut start: usize, cells: &mut [Cell]) -> Option<usize> {
        let text = self.text;
        if matches!(text.get(start)?, b'#' | b' ' | b'\t' | b'\n' | b'\r') {
            return None;
        }
        let (last, others) = cells.split_last_mut()?;
        for cell in others {
            let after = self.cell(start, cell)?;
            if text[after] != self.syntax.separator {
                return None;
            }
            start = after + 1;
        }
        let after = self.cell(start, last)?;
        match text[after..] {
            [b'\n', ..] => Some(after + 1),
            [b'\r', b'\n', ..] => Some(self.marks.next()? + 1),
            _ => None,
        }
    }

    /// Finds the cell at `start`, and returns the offset of the mark after it.
    #[inline(always)]
    fn cell(&mut self, start: usize, cell: &mut Cell) -> Option<usize> {
        let end = self.marks.next()?;
        *cell = Cell { start, end, is_quoted: false };
        match self.text[start..end] {
            [] if self.text[end] == b'"' => return self.quoted_cell(start + 1, cell),
            [..=b' ', ..] | [.., ..=b' '] => self.trim(cell),
            _ => {}
        }
        Some(end)
    }

    #[inline]
    fn quoted_cell(&mut self, start: usize, cell: &mut Cell) -> Option<usize> {
        let text = self.text;
        let end = self.marks.find(|&mark| text[mark] == b'"')?;
        *cell = Cell { start, end, is_quoted: true };
        // An apostrophe may guard a formula.
        self.marks.next().filter(|&after| after == end + 1 && text[start] != b'\'')
    }

    fn trim(&self, cell: &mut Cell) {
        cell.start = cell.end - self.syntax.trim_start(&self.text[cell.start..cell.end]).len();
        cell.end = cell.start + self.syntax.trim_end(&self.text[cell.start..cell.end]).len();
    }
}

#[cfg(test)]
mod tests {
    use testkit::Dice;

    use super::super::row::Row;
    use super::*;
    use crate::io::reader::Reader;

    #[test]
    fn the_quick_ways_agree_with_the_careful_one() -> std::io::Result<()> {
        let pieces = ["\"", "\"", ",", ",", "\n", "\n", "\r", " ", "\t", "#", "a", "'=b", "#N/A"];
        let mut taken = 0;
        for seed in 0..6000 {
            let mut dice = Dice::new(seed);
            let text = String::from_iter((0..dice.below(50)).map(|_| dice.pick(&pieces))) + "\n";
            let (comments, trim) = (dice.below(4) > 0, dice.below(4) > 0);
            let separator = dice.pick(b",,,\t ");
            let syntax =
                Syntax { separator, comments, trim, guard_formulas: true, most_fields: 99 };
            let mut quick = QuickRows::new(text.as_bytes(), syntax);
            let (mut reader, mut row, mut open) =
                (Reader::new(text.as_bytes(), 0).step(64), Row::default(), false);
            while row.read(&mut reader, u64::MAX, syntax)? {
                open = row.is_open() && !row.is_comment;
                for width in 1..4 {
                    let mut cells = vec![Cell::default(); width];
                    quick.seek(row.offset as usize);
                    let Some(end) = quick.split(row.offset as usize, &mut cells) else { continue };
                    let fields = cells.iter().map(|cell| &text.as_bytes()[cell.start..cell.end]);
                    assert!(fields.eq(row.fields()) && end as u64 == reader.offset(), "{text:?}");
                    assert!(!row.is_comment && row.flaw().is_none(), "{text:?}");
                    taken += 1;
                }
            }
            assert_eq!(syntax.ends_in_quotes(text.as_bytes(), false), open, "{text:?}");
            let line_by_line = |open, line: &str| syntax.ends_in_quotes(line.as_bytes(), open);
            assert_eq!(text.split_inclusive('\n').fold(false, line_by_line), open, "{text:?}");
        }
        assert!(taken > 3000, "{taken}");
        Ok(())
    }
}
