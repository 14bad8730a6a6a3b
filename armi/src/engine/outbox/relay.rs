//! Sorts the calls that a relay has been sent by their callees, so that it passes on whole runs.

use crate::engine::messages::{Label, malformed};
use crate::error::Result;

/// A row's buffer is freed if one run has made it larger than this.
const LARGEST_KEPT: usize = 16 << 10;

#[derive(Default)]
struct Row {
    count: u32,
    calls: Vec<u8>,
}

/// A relay's callees lie in its own column of the grid, so a row names each.
#[derive(Default)]
pub(crate) struct Sorter {
    rows: Vec<Row>,
    filled: Vec<usize>,
}

impl Sorter {
    /// Gives `pass_on` each row that has any of the `count` labelled calls in `bytes`, with their
    /// number and their bytes, in the order in which they came. After an error, drop the sorter.
    #[inline]
    pub fn sort(
        &mut self,
        rows: usize,
        count: u32,
        mut bytes: &[u8],
        mut pass_on: impl FnMut(usize, u32, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let miscounted = || malformed("a run to relay does not have its count of calls");
        if count == 1 {
            // It may be long, and someone may be waiting for it.
            let (row, call) = take(&mut bytes, rows)?;
            return if bytes.is_empty() { pass_on(row, 1, call) } else { Err(miscounted()) };
        }
        self.fill(rows, bytes)?;
        if self.filled.iter().map(|&row| self.rows[row].count).sum::<u32>() != count {
            return Err(miscounted());
        }
        for row in self.filled.drain(..) {
            let Row { count, calls } = &mut self.rows[row];
            pass_on(row, std::mem::take(count), calls)?;
            calls.clear();
            calls.shrink_to(LARGEST_KEPT);
        }
        Ok(())
    }

    fn fill(&mut self, rows: usize, mut bytes: &[u8]) -> Result<()> {
        if self.rows.len() < rows {
            self.rows.resize_with(rows, Row::default);
        }
        while !bytes.is_empty() {
            let (index, call) = take(&mut bytes, rows)?;
            let row = &mut self.rows[index];
            if row.count == 0 {
                self.filled.push(index);
            }
            row.count += 1;
            row.calls.extend_from_slice(call);
            bytes = match call.len() {
                4 => fill_alike::<4>(&mut self.rows, bytes),
                8 => fill_alike::<8>(&mut self.rows, bytes),
                12 => fill_alike::<12>(&mut self.rows, bytes),
                16 => fill_alike::<16>(&mut self.rows, bytes),
                20 => fill_alike::<20>(&mut self.rows, bytes),
                24 => fill_alike::<24>(&mut self.rows, bytes),
                _ => bytes,
            };
        }
        Ok(())
    }
}

#[inline(always)]
fn take<'a>(bytes: &mut &'a [u8], rows: usize) -> Result<(usize, &'a [u8])> {
    let call = Label::take(bytes).filter(|(row, _)| *row < rows);
    call.ok_or_else(|| malformed("a call to relay is cut short, or is for no member"))
}

/// Sorts the calls of `N` bytes at the front that go to rows which have some, and returns the rest.
/// With the length known, the next call is found without waiting for this one's label.
#[inline(never)]
fn fill_alike<'a, const N: usize>(rows: &mut [Row], mut bytes: &'a [u8]) -> &'a [u8] {
    while let Some((row, call, rest)) = Label::split_known::<N>(bytes)
        && let Some(row) = rows.get_mut(row).filter(|row| row.count > 0)
    {
        row.count += 1;
        row.calls.extend_from_slice(call);
        bytes = rest;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use testkit::Dice;

    use super::*;

    #[test]
    fn each_row_gets_its_calls_in_order() {
        let mut sorter = Sorter::default();
        for seed in 0..200 {
            let mut dice = Dice::new(seed);
            let (rows, count, usual) = (1 + dice.below(9), 1 + dice.size(7), 1 + dice.below(25));
            let (mut bytes, mut expected) = (Vec::new(), vec![(0, Vec::new()); rows]);
            for number in 0..count {
                let length = if dice.one_in(20) { 1 + dice.size(17) } else { usual };
                let (row, call) = (dice.below(rows), vec![number as u8; length]);
                bytes.extend_from_slice(&Label::new(row, length));
                bytes.extend_from_slice(&call);
                expected[row].0 += 1;
                expected[row].1.extend(call);
            }
            let mut found = vec![(0, Vec::new()); rows];
            let sorted = sorter.sort(rows, count as u32, &bytes, |row, count, calls| {
                found[row] = (count, calls.to_vec());
                Ok(())
            });
            assert!(sorted.is_ok() && found == expected, "seed {seed}");
        }
    }
}
