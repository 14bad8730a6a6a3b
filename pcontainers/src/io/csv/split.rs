//! Finds each location's rows, although a quoted field may hold newlines.
//!
//! At the start of a line there are only two states: between rows, or inside quotes. No location can
//! tell from its own bytes which one its share starts in, so it works out how the share would end
//! from each of the two. These maps compose, and a scan of them gives every location its true state,
//! with no guess. A row then belongs to the share that holds its first line: a location passes over
//! the rest of a row that is open at its start, and reads on past its end to finish its last.

use std::io;
use std::ops::Range;

use armi::{Group, Result};
use memchr::{memchr, memrchr2};

use super::row::{Row, Syntax};
use crate::io::input::Input;
use crate::io::outcome::Fault;

/// What a share is like, given the state at its start.
struct Course {
    in_quotes: bool,
    first_row: Option<u64>,
}

/// Collective: the range in which this location's rows start, for a table that starts at `body`.
#[track_caller]
pub(super) fn own_rows(
    group: &Group,
    input: &Input,
    body: u64,
    syntax: Syntax,
) -> Result<Range<u64>> {
    if group.size() == 1 {
        return Ok(body..input.len);
    }
    let outcome = input
        .own_lines(group, body..input.len)
        .and_then(|lines| Ok((follow(input, lines.clone(), syntax)?, lines.end)));
    let (courses, end) = input.settle(group, outcome.map_err(Fault::from))?;
    let ends_in_quotes = courses.each_ref().map(|course| course.in_quotes);
    let compose = |first: [bool; 2], then: [bool; 2]| first.map(|state| then[usize::from(state)]);
    let in_quotes = group.exclusive_scan(ends_in_quotes, compose)?.is_some_and(|before| before[0]);
    Ok(courses[usize::from(in_quotes)].first_row.unwrap_or(end)..end)
}

/// Follows `lines` from outside quotes, and from inside.
fn follow(input: &Input, lines: Range<u64>, syntax: Syntax) -> io::Result<[Course; 2]> {
    let mut courses = [
        Course { in_quotes: false, first_row: Some(lines.start) },
        Course { in_quotes: true, first_row: None },
    ];
    let mut reader = input.read(lines)?;
    let mut row = Row::default();
    loop {
        // Only a line with a quote can change the state.
        let text = reader.peek()?;
        let quote = memchr(b'"', text).unwrap_or(text.len());
        let plain = memrchr2(b'\n', b'\r', &text[..quote]).map_or(0, |ending| ending + 1);
        reader.consume(plain);
        let Some(line) = reader.next_line()? else { return Ok(courses) };
        let mut after = |in_quotes: bool| {
            row.restart(in_quotes);
            if in_quotes || !syntax.is_comment(line.text) {
                row.push_line(&line, syntax);
            }
            row.open
        };
        let [a, b] = courses.each_ref().map(|course| course.in_quotes);
        courses[0].in_quotes = after(a);
        courses[1].in_quotes = if a == b { courses[0].in_quotes } else { after(b) };
        if !courses[1].in_quotes {
            courses[1].first_row.get_or_insert(reader.offset());
        }
    }
}
