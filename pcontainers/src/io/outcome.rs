//! Turns what went wrong on one location into the same error on all of them.

use std::fmt::Display;
use std::io;
use std::path::Path;

use armi::{Error, ErrorKind, Group, Result, Wire};
use serde::{Deserialize, Serialize};

/// What stopped one location in a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fault {
    /// Where the line at fault starts. Its number is worked out only if the fault is reported.
    pub offset: Option<u64>,
    pub kind: ErrorKind,
    pub cause: String,
    /// The error that the cause is the text of, if there was one.
    pub source: Option<Error>,
}

impl Fault {
    pub fn at(offset: u64, cause: impl Display) -> Self {
        Fault {
            offset: Some(offset),
            kind: ErrorKind::Parse,
            cause: cause.to_string(),
            source: None,
        }
    }

    /// An error that a user's closure has returned for the record at `offset`.
    pub fn of(offset: u64, error: Error) -> Self {
        Fault { offset: Some(offset), ..Fault::from(error) }
    }

    /// Whether the record is to blame, so that it may be skipped. A full disk or a lost rank is not.
    pub fn is_bad_record(&self) -> bool {
        matches!(self.kind, ErrorKind::Parse | ErrorKind::Numeric | ErrorKind::Other)
    }

    pub fn in_file(cause: impl Display) -> Self {
        Fault { offset: None, kind: ErrorKind::Parse, cause: cause.to_string(), source: None }
    }

    /// The error that names the fault's `place`, such as a path and a line.
    pub fn into_error(self, place: impl Display) -> Error {
        let error = Error::new(self.kind, format_args!("{place}: {}", self.cause));
        match self.source {
            Some(source) => error.with_source(source),
            None => error,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let is_limit = error.kind() == io::ErrorKind::FileTooLarge;
        Fault {
            kind: if is_limit { ErrorKind::Limit } else { ErrorKind::Io },
            ..Fault::from(Error::wrap(error))
        }
    }
}

impl From<Error> for Fault {
    #[cold]
    fn from(error: Error) -> Self {
        let (kind, cause) = (error.kind(), error.message().to_owned());
        Fault { offset: None, kind, cause, source: Some(error) }
    }
}

/// A cause, after the path that it concerns.
pub(crate) fn about(path: &Path, cause: impl Display) -> String {
    format!("{}: {cause}", path.display())
}

/// A failure of the file system at `path`, which keeps its [`io::ErrorKind`].
pub(crate) fn io_failure(path: &Path, error: io::Error) -> Error {
    Error::new(ErrorKind::Io, about(path, &error)).with_source(error)
}

/// What is wrong with the file at `path`, where the file system has not failed.
pub(crate) fn unfit(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, about(path, cause))
}

/// An error that all members return alike, so that it does not name whichever was first.
pub(crate) fn on_every_member(kind: ErrorKind, message: String) -> Error {
    Error::new(kind, message).on_every_member()
}

/// A user's text as an error shows it: in quotes, escaped and short.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Collective: [`Group::first_error`], for a failure of the file system.
#[track_caller]
pub(crate) fn everywhere<T>(group: &Group, outcome: Result<T>) -> Result<T> {
    Ok(everywhere_with_vote(group, outcome, true)?.0)
}

/// Collective: as [`everywhere`], and in the same step finds out whether all members vote yes.
#[track_caller]
pub(super) fn everywhere_with_vote<T>(
    group: &Group,
    outcome: Result<T>,
    vote: bool,
) -> Result<(T, bool)> {
    let all = count_votes(group, outcome.as_ref().map(|_| vote).map_err(Error::clone))?;
    Ok((outcome?, all))
}

/// Collective: whether all members vote yes, or else the first error. Not generic, so that it is compiled once.
#[track_caller]
fn count_votes(group: &Group, own: Result<bool>) -> Result<bool> {
    group.all_reduce(own, |a, b| Ok(a? & b?))?.or_else(|error| {
        // A member that leaves at a loss takes its draft along. Then the loss is the cause, and
        // since that member never comes here, the barrier says so.
        group.barrier()?;
        Err(error.on_every_member())
    })
}

/// Collective: checks that all members mean one path, and gives them what rank 0 finds out there.
#[track_caller]
pub(super) fn ask_root<V: Wire>(
    group: &Group,
    path: &Path,
    look: impl FnOnce() -> Result<V>,
) -> Result<V> {
    group.agree("the file's path", path.to_string_lossy().into_owned())?;
    from_root(group, look)
}

/// Collective: what rank 0 finds out, or else its error.
#[track_caller]
pub(super) fn from_root<V: Wire>(group: &Group, look: impl FnOnce() -> Result<V>) -> Result<V> {
    group.broadcast(0, (group.rank() == 0).then(look))?.map_err(Error::on_every_member)
}
