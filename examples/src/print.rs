//! Printing from any rank, and long results. A line from rank 0 needs only [`Group::println_once`].

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use armi::{Group, Result};

/// Like `eprintln!`, in one write. If Open MPI 5's `mpirun` reads half a line from standard error, it
/// may put that in front of what the process prints next on standard output.
///
/// It does not panic if nobody reads the line, as after `2>&1 | head`.
#[macro_export]
macro_rules! say {
    ($($format:tt)*) => {{
        let line = format!($($format)*) + "\n";
        _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }};
}

/// Like `println!`, with the outcome of [`print_with`].
#[macro_export]
macro_rules! show {
    ($($format:tt)*) => {
        $crate::print_with(|out| writeln!(out, $($format)*))
    };
}

/// Lets `print` write to standard output, and returns whether anyone still reads it. A reader such
/// as `head` leaves when it has seen enough, and that is no error.
pub fn print_with(print: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<bool> {
    let mut out = BufWriter::new(io::stdout().lock());
    match print(&mut out).and_then(|()| out.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(armi::Error::wrap(error)),
    }
}

/// Whether a file's name stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Prints rank 0's `summary`, on standard error if `--output -` has taken standard output.
pub fn print_summary(world: &Group, output: Option<&Path>, summary: &str) -> Result<()> {
    if output.is_some_and(is_dash) {
        world.eprintln_once(summary)
    } else {
        world.println_once(summary)
    }
}
