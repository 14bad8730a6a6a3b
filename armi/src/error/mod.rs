//! The one error type.

mod convert;
mod origin;
mod stored;

use std::fmt::{self, Debug, Display};
use std::io;

use serde::{Deserialize, Serialize};

pub use convert::AnyError;
use origin::Origin;

/// A result whose error is armi's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where. An error can be sent in a call. Its methods are local, and do not wait.
///
/// `?` converts std's errors of input, output and parsing, and the error then names that line.
/// [`Error::wrap`] converts an error of any other type, and [`Error::other`] makes one from a text:
///
/// ```
/// fn byte(text: &str) -> armi::Result<u8> {
///     let number: i64 = text.parse()?;
///     u8::try_from(number).map_err(armi::Error::other)
/// }
/// assert_eq!(byte("x").unwrap_err().kind(), armi::ErrorKind::Parse);
/// assert_eq!(byte("256").unwrap_err().kind(), armi::ErrorKind::Other);
/// ```
///
/// Its `Debug` reads like its `Display`, and adds the chain of causes if there is one, as `{:#}` does.
/// So a `main` that returns the error prints the chain. The causes are kept as text, which
/// [`source`](std::error::Error::source) gives alike on every rank.
///
/// Equality ignores the causes, the [`io_kind`](Self::io_kind) and the line of a `?`. Calls and armi's
/// own files keep those three, and other serde formats, such as JSON, leave them out.
#[derive(Clone)]
#[non_exhaustive]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    rank: Option<usize>,
    lost: Vec<usize>,
    is_common: bool,
    origin: Origin,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Input or output failed.
    Io,
    /// Text did not parse.
    Parse,
    /// A value could not be packed or unpacked.
    Codec,
    /// A matrix is singular, or a number is not finite.
    Numeric,
    /// A setting is bad, or the job was launched in a way that cannot work.
    Setup,
    /// The program broke a rule of the API.
    Misuse,
    /// Members disagree on a collective.
    Mismatch,
    /// Every location waits, and nothing can wake any of them.
    Deadlock,
    /// A location panicked.
    Panic,
    /// A location died or went silent.
    Lost,
    /// A limit on memory or on simulated time was passed.
    Limit,
    /// MPI reported a failure.
    Transport,
    /// Made by [`Error::other`].
    Other,
}

impl Error {
    /// An error of the given kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            rank: None,
            lost: Vec::new(),
            is_common: false,
            origin: Origin::default(),
        }))
    }

    /// Makes an error of kind [`ErrorKind::Other`], for a failure of the program's own.
    #[cold]
    pub fn other(message: impl Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// Makes an error of kind [`ErrorKind::Misuse`] that names the caller's source line. In a library function that
    /// has `#[track_caller]`, that is the line of the library's user.
    #[cold]
    #[track_caller]
    pub fn misuse(message: impl Display) -> Self {
        Self::misuse_at(std::panic::Location::caller(), message)
    }

    #[cold]
    pub(crate) fn misuse_at(site: Site, message: impl Display) -> Self {
        Self::new(ErrorKind::Misuse, format_args!("{message}, at {site}"))
    }

    #[cold]
    pub(crate) fn lost(ranks: Vec<usize>) -> Self {
        let mut error = Self::new(ErrorKind::Lost, format_args!("lost {}", Ranks(&ranks)));
        error.0.lost = ranks;
        error
    }

    pub(crate) fn because(mut self, why: &str) -> Self {
        self.0.message = format!("{}: {why}", self.0.message);
        self
    }

    /// Marks an error that every member returns alike, such as a bad line of a file, so that its
    /// text names no rank.
    #[must_use]
    pub fn on_every_member(mut self) -> Self {
        self.0.is_common = true;
        self
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The text alone, without the rank, the causes or the line of a `?`.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The kind of the [`io::Error`] that this error came from, if there was one.
    ///
    /// ```
    /// let error = armi::Error::from(std::fs::read("no such file").unwrap_err());
    /// assert_eq!(error.io_kind(), Some(std::io::ErrorKind::NotFound));
    /// ```
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.origin.io_kind
    }

    /// For an error that ended a run, the world rank on which it arose.
    pub fn rank(&self) -> Option<usize> {
        self.0.rank
    }

    /// For an error of kind [`ErrorKind::Lost`], the world ranks known to be lost.
    pub fn lost_ranks(&self) -> &[usize] {
        &self.0.lost
    }

    pub(crate) fn on_rank(mut self, rank: usize) -> Self {
        self.0.rank.get_or_insert(rank);
        self
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        let Details { kind, message, rank, lost, is_common, origin: _ } = &*self.0;
        let other = &other.0;
        (kind, message, rank, lost, is_common)
            == (&other.kind, &other.message, &other.rank, &other.lost, &other.is_common)
    }
}

impl Eq for Error {}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, message, rank, is_common, origin, .. } = &*self.0;
        // These kinds name their ranks themselves; who noticed first is beside the point.
        let shared = matches!(kind, ErrorKind::Deadlock | ErrorKind::Mismatch | ErrorKind::Lost);
        if let Some(rank) = rank.filter(|_| !shared && !is_common) {
            write!(f, "rank {rank}: ")?;
        }
        f.write_str(message)?;
        if f.alternate() {
            origin.causes().try_for_each(|cause| write!(f, ": {cause}"))?;
        }
        origin.line.as_ref().map_or(Ok(()), |line| write!(f, ", at {line}"))
    }
}

impl Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // In one piece, since a launcher may put another rank's output between two writes.
        f.write_str(&format!("{self:#}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.origin.source()
    }
}

/// A line of the user's source.
pub(crate) type Site = &'static std::panic::Location<'static>;

/// Sorted ranks, shown as `rank 3` or `ranks 0-2, 5`.
pub(crate) struct Ranks<'a>(pub &'a [usize]);

impl Display for Ranks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SPANS: usize = 16;
        f.write_str(if self.0.len() == 1 { "rank " } else { "ranks " })?;
        for (index, span) in self.0.chunk_by(|a, b| a + 1 == *b).enumerate() {
            if index == MOST_SPANS {
                return write!(f, ", ... ({} in all)", self.0.len());
            }
            write!(f, "{}{}", if index > 0 { ", " } else { "" }, span[0])?;
            if let [_, .., last] = span {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_fold_into_spans() {
        assert_eq!(Ranks(&[3]).to_string(), "rank 3");
        assert_eq!(Ranks(&[0, 1, 2, 5, 7, 8]).to_string(), "ranks 0-2, 5, 7-8");
        let evens: Vec<usize> = (0..500).map(|i| 2 * i).collect();
        assert!(Ranks(&evens).to_string().ends_with("30, ... (500 in all)"));
    }
}
