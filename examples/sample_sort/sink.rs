//! Writes sorted batches as text or as a NumPy array.

use std::fmt::Display;
use std::io::Write;
use std::ops::ControlFlow;

use armi::Result;
use pcontainers::io::{LineBuffer, NpyOutput, Output};

use crate::element::Element;

/// An output for batches of type `B`. Both steps are collective.
pub trait Sink<B> {
    /// Breaks if nobody reads the output any more, as when it is piped into `head`.
    fn write(&mut self, batch: B) -> Result<ControlFlow<()>>;

    fn close(self) -> Result<()>;
}

impl Sink<LineBuffer> for Output {
    fn write(&mut self, lines: LineBuffer) -> Result<ControlFlow<()>> {
        self.append(lines.blocks())?;
        Ok(break_if(self.is_closed()))
    }

    fn close(self) -> Result<()> {
        self.finish()
    }
}

impl<T: Display> Sink<Vec<T>> for Output {
    fn write(&mut self, numbers: Vec<T>) -> Result<ControlFlow<()>> {
        let (mut lines, mut line) = (LineBuffer::new(), Vec::new());
        for number in numbers {
            line.clear();
            write!(line, "{number}")?;
            lines.push(&line);
        }
        self.write(lines)
    }

    fn close(self) -> Result<()> {
        self.finish()
    }
}

impl<T: Element> Sink<Vec<T::Key>> for NpyOutput<T> {
    fn write(&mut self, keys: Vec<T::Key>) -> Result<ControlFlow<()>> {
        self.append(&Vec::from_iter(keys.into_iter().map(T::from_key)))?;
        Ok(break_if(self.is_closed()))
    }

    fn close(self) -> Result<()> {
        self.finish()
    }
}

fn break_if(is_closed: bool) -> ControlFlow<()> {
    if is_closed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}
