//! An output that has no parts, such as a pipe. Rank 0 writes to it for all.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use armi::{Group, Object, Result};

use super::draft::cannot_write;
use super::outcome::everywhere_with_vote;

const STANDARD_OUTPUT: [&str; 4] = ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"];
const STANDARD_ERROR: [&str; 3] = ["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"];

pub(super) fn is_standard_output(path: &Path) -> bool {
    STANDARD_OUTPUT.iter().any(|name| path == Path::new(name))
}

/// Only rank 0 has one. After an error it takes no more bytes.
type Stream = Option<io::Result<Box<dyn Write>>>;

pub(super) struct Sink {
    path: PathBuf,
    stream: Object<Stream>,
    is_closed: bool,
}

impl Sink {
    /// Collective.
    #[track_caller]
    pub fn open(group: &Group, path: &Path) -> Self {
        let stream = group.register((group.rank() == 0).then(|| open(path)));
        Sink { path: path.to_owned(), stream, is_closed: false }
    }

    /// Whether the reader of standard output has gone. The same on all members.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Collective: writes the members' `parts`, one location at a time.
    #[track_caller]
    pub fn append(&mut self, group: &Group, parts: &[&dyn AsRef<[u8]>]) -> Result<()> {
        if self.is_closed {
            return Ok(());
        }
        for turn in 0..group.size() {
            if turn == group.rank() {
                for piece in parts.iter().flat_map(|part| part.as_ref().chunks(1 << 20)) {
                    self.stream.slice_rmi(0, write, (), piece);
                }
            }
            self.stream.fence()?;
        }
        let outcome = match &*self.stream.local() {
            // A reader such as `head` has all that it wants.
            Some(Err(error))
                if error.kind() == io::ErrorKind::BrokenPipe && is_standard_output(&self.path) =>
            {
                Ok(false)
            }
            Some(Err(error)) => {
                Err(cannot_write(&self.path, io::Error::new(error.kind(), error.to_string())))
            }
            _ => Ok(true),
        };
        let is_open = outcome == Ok(true);
        self.is_closed = !everywhere_with_vote(group, outcome, is_open)?.1;
        Ok(())
    }
}

/// The standard streams are not opened again by their paths. If the shell has sent them to a file,
/// that would give an offset of its own, and later output would overwrite this.
fn open(path: &Path) -> io::Result<Box<dyn Write>> {
    if is_standard_output(path) {
        Ok(Box::new(io::stdout()))
    } else if STANDARD_ERROR.iter().any(|name| path == Path::new(name)) {
        Ok(Box::new(io::stderr()))
    } else {
        Ok(Box::new(OpenOptions::new().append(true).open(path)?))
    }
}

fn write(stream: &mut Stream, (): (), bytes: &[u8]) {
    if let Some(Ok(writer)) = stream
        && let Err(error) = writer.write_all(bytes).and_then(|()| writer.flush())
    {
        *stream = Some(Err(error));
    }
}
