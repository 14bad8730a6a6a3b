//! Where an error came from: its causes, the kind of an I/O error among them, and the line of a `?`.
//!
//! All of it is plain data. So it reads the same on every rank, and keeps an `Error` `Clone` and
//! `UnwindSafe` whatever the types of the causes were.

use std::error::Error as StdError;
use std::{fmt, io, iter};

/// A `source` may lead in a circle.
pub(super) const MOST_CAUSES: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Origin {
    cause: Option<Box<Cause>>,
    pub io_kind: Option<io::ErrorKind>,
    pub line: Option<String>,
}

#[derive(Clone)]
struct Cause {
    text: String,
    next: Option<Box<Cause>>,
}

impl Origin {
    /// The outermost first.
    pub fn causes(&self) -> impl Iterator<Item = &str> {
        iter::successors(self.cause.as_deref(), |cause| cause.next.as_deref())
            .map(|cause| cause.text.as_str())
    }

    pub fn set_causes(&mut self, mut texts: Vec<String>) {
        texts.truncate(MOST_CAUSES);
        self.cause =
            texts.into_iter().rfold(None, |next, text| Some(Box::new(Cause { text, next })));
    }

    pub fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.cause.as_deref()?)
    }

    pub fn is_empty(&self) -> bool {
        self.cause.is_none() && self.io_kind.is_none() && self.line.is_none()
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl StdError for Cause {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.next.as_deref()?)
    }
}
