//! Puts a deadlock into words.

use std::fmt::Write;
use std::rc::{Rc, Weak};

use crate::engine::messages::Echo;
use crate::error::{Error, ErrorKind, Ranks};

const MOST_LINES: usize = 24;

/// Gives a library's own lines for a report.
pub(crate) type Explain = dyn Fn() -> Vec<String>;

#[derive(Default)]
pub(crate) struct Explanations(Vec<Weak<Explain>>);

impl Explanations {
    pub fn add(&mut self, explain: Weak<Explain>) {
        self.0.retain(|earlier| earlier.strong_count() > 0);
        self.0.push(explain);
    }

    pub fn live(&self) -> Vec<Rc<Explain>> {
        self.0.iter().filter_map(Weak::upgrade).collect()
    }
}

/// `who` is all that were asked, such as "every location".
pub(crate) fn report(who: &str, echo: &Echo) -> Error {
    let mut report = format!("deadlock: {who} waits, and nothing is in flight");
    for lines in [&echo.waits, &echo.notes] {
        let mut lines = Vec::from_iter(lines.clone());
        lines.iter_mut().for_each(|(_, ranks)| ranks.sort_unstable());
        lines.sort_by_key(|(_, ranks)| ranks[0]);
        for (line, ranks) in lines.iter().take(MOST_LINES) {
            _ = write!(report, "\n  {}: {line}", Ranks(ranks));
        }
        if lines.len() > MOST_LINES {
            _ = write!(report, "\n  and {} more like these", lines.len() - MOST_LINES);
        }
    }
    if echo.waits.len() > 1 && echo.notes.is_empty() && !echo.has_own_wait {
        report += "\nif these calls are collective, every member must make them in the same order: is one of them \
                   under a condition, or in a loop, that depends on the rank?";
    }
    Error::new(ErrorKind::Deadlock, report)
}
