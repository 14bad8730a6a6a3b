//! Warnings of the readers.

use std::fmt::Display;
use std::io::Write;

/// Prints in one piece, so that the lines of several processes do not mix.
pub(crate) fn warn(warning: impl Display) {
    _ = std::io::stderr().write_all(format!("armi: warning: {warning}\n").as_bytes());
}
