//! Printing from one member, and from all in rank order.
//!
//! A launcher merges the output of its processes in any order, and even in the middle of a line. So
//! the first member does all the printing, and writes each text in one piece.

use std::fmt::Display;
use std::io::{self, Write};

use super::Group;
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
enum Stream {
    Output,
    Error,
}

impl Stream {
    fn write(self, text: &str) -> Result<()> {
        let write = |out: &mut dyn Write| out.write_all(text.as_bytes()).and_then(|()| out.flush());
        let (name, written) = match self {
            Self::Output => ("output", write(&mut io::stdout().lock())),
            Self::Error => ("error", write(&mut io::stderr().lock())),
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                let message = format!("cannot write to standard {name}: {error}");
                Err(Error::new(ErrorKind::Io, message).with_source(error))
            }
            _ => Ok(()),
        }
    }
}

impl Group {
    /// Prints `text` and a newline on standard output if this is rank 0, and does nothing on the other
    /// members. Local; does not wait.
    ///
    /// Unlike `println!`, it does not panic when nobody reads the output any more, as after `| head`:
    /// the text is then dropped. Any other failure, such as a full disk, is an error on rank 0.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// let total = world.all_reduce(world.rank(), |a, b| a + b)?;
    /// world.println_once(format_args!("the ranks add up to {total}"))?;
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    pub fn println_once(&self, text: impl Display) -> Result<()> {
        self.write_once(Stream::Output, &text)
    }

    /// Like [`println_once`](Self::println_once), on standard error. Local; does not wait.
    pub fn eprintln_once(&self, text: impl Display) -> Result<()> {
        self.write_once(Stream::Error, &text)
    }

    /// Prints every member's `text` on standard output, as whole lines in rank order. Collective; waits.
    ///
    /// A text may have several lines, and gets a newline unless it ends with one. An empty text prints
    /// nothing. Rank 0 collects all texts in its memory and prints them, and treats a closed pipe or a
    /// failure as [`println_once`](Self::println_once) does.
    ///
    /// ```
    /// # armi::Runtime::threads(3).run(|world| {
    /// world.println_in_order(format_args!("rank {} is on node {}", world.rank(), world.node()))?;
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn println_in_order(&self, text: impl Display) -> Result<()> {
        let _operation = crate::operation("println_in_order");
        self.write_in_order(Stream::Output, text.to_string())
    }

    /// Like [`println_in_order`](Self::println_in_order), on standard error. Collective; waits.
    #[track_caller]
    pub fn eprintln_in_order(&self, text: impl Display) -> Result<()> {
        let _operation = crate::operation("eprintln_in_order");
        self.write_in_order(Stream::Error, text.to_string())
    }

    fn write_once(&self, stream: Stream, text: &dyn Display) -> Result<()> {
        if self.rank() == 0 { stream.write(&format!("{text}\n")) } else { Ok(()) }
    }

    #[track_caller]
    fn write_in_order(&self, stream: Stream, mut text: String) -> Result<()> {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let all = self.reduce(0, text, |first, next| first + &next)?;
        all.map_or(Ok(()), |all| stream.write(&all))
    }
}
