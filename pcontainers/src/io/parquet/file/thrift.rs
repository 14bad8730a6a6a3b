//! Skims Thrift's compact encoding, in which footers and page headers are stored.
//!
//! The `parquet` crate believes some of the sizes that a file claims, and a failed allocation or a
//! full stack ends the process. So those sizes are read here first, with no allocation at all.

use std::io::{self, Read};

use super::past_limit;

const MAX_LIST_LEN: u64 = 1 << 20;
const MAX_NESTING: u32 = 16;

/// The types of a field that callers look for.
pub const I32: u8 = 5;
pub const BINARY: u8 = 8;
pub const LIST: u8 = 9;
pub const STRUCT: u8 = 12;

pub struct Thrift<R> {
    input: R,
    position: u64,
    nesting: u32,
}

impl<R: Read> Thrift<R> {
    pub fn new(input: R) -> Self {
        Thrift { input, position: 0, nesting: 0 }
    }

    /// How many bytes have been read.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.input.read_exact(&mut byte)?;
        self.position += 1;
        Ok(byte[0])
    }

    pub fn unsigned(&mut self) -> io::Result<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(io::Error::other("a number is too long"))
    }

    /// A field of type [`I32`] that must not be negative.
    pub fn size(&mut self) -> io::Result<u64> {
        match self.unsigned()? {
            zigzag if zigzag % 2 == 0 && zigzag <= u32::MAX.into() => Ok(zigzag / 2),
            _ => Err(io::Error::other("a size is negative or too large")),
        }
    }

    pub fn skip_bytes(&mut self, len: u64) -> io::Result<()> {
        if io::copy(&mut self.input.by_ref().take(len), &mut io::sink())? < len {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.position += len;
        Ok(())
    }

    /// Passes over a field of type [`BINARY`], and returns its length.
    pub fn binary(&mut self) -> io::Result<u64> {
        let len = self.unsigned()?;
        self.skip_bytes(len).map(|()| len)
    }

    /// Starts a field of type [`LIST`], and returns the type and the number of its elements.
    pub fn list(&mut self) -> io::Result<(u8, u64)> {
        let header = self.byte()?;
        let len = if header >> 4 == 15 { self.unsigned()? } else { (header >> 4).into() };
        if len > MAX_LIST_LEN {
            let cause = format!("a list has {len} entries, and the limit is {MAX_LIST_LEN}");
            return Err(past_limit(cause));
        }
        Ok((header & 15, len))
    }

    /// Reads a struct. `field` is given each field's number and type, and must read or skip it.
    pub fn fields(
        &mut self,
        field: &mut dyn FnMut(&mut Self, u64, u8) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut number = 0;
        loop {
            let header = self.byte()?;
            number = match header >> 4 {
                _ if header & 15 == 0 => return Ok(()),
                0 => self.size()?,
                step => number + u64::from(step),
            };
            field(self, number, header & 15)?;
        }
    }

    pub fn skip(&mut self, kind: u8) -> io::Result<()> {
        self.nesting += 1;
        let skipped = match kind {
            _ if self.nesting > MAX_NESTING => Err(io::Error::other("it is nested too deeply")),
            // A boolean field's value is its type.
            1 | 2 => Ok(()),
            3 => self.skip_bytes(1),
            4..=6 => self.unsigned().map(drop),
            7 => self.skip_bytes(8),
            BINARY => self.binary().map(drop),
            LIST => match self.list()? {
                (1 | 2, booleans) => self.skip_bytes(booleans),
                (kind, len) => (0..len).try_for_each(|_| self.skip(kind)),
            },
            STRUCT => self.fields(&mut |thrift, _, kind| thrift.skip(kind)),
            _ => Err(io::Error::other("a field has an unknown type")),
        };
        self.nesting -= 1;
        skipped
    }
}
