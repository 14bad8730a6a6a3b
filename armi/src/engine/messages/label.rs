//! What a relay is told of each call: the callee's row in the grid, and the call's length.

use std::ops::Deref;

use super::runs::{short_length, split_sized};

/// As a length: a [`short_length`] follows.
const LONG: u16 = u16::MAX;

pub(crate) struct Label {
    bytes: [u8; Self::LONGEST],
    length: usize,
}

impl Label {
    pub const LONGEST: usize = 8;

    /// A grid has at most 2^16 rows, since ranks have 32 bits.
    pub fn new(row: usize, length: usize) -> Self {
        let short = Self::short(row, length).map(u32::from_le_bytes);
        let words = [short.unwrap_or(row as u32 | u32::from(LONG) << 16), short_length(length)];
        let length = if short.is_some() { 4 } else { Self::LONGEST };
        Self { bytes: bytemuck::cast(words.map(u32::to_le)), length }
    }

    /// The usual form, if the call's length fits it.
    #[inline(always)]
    pub fn short(row: usize, length: usize) -> Option<[u8; 4]> {
        (length < LONG.into()).then(|| ((row | length << 16) as u32).to_le_bytes())
    }

    /// The row and the call at the front of `bytes`, if they hold them.
    #[inline(always)]
    pub fn take<'a>(bytes: &mut &'a [u8]) -> Option<(usize, &'a [u8])> {
        let (row, length, rest) = split(bytes)?;
        let (call, rest) = match length {
            LONG => split_sized(rest)?,
            _ => rest.split_at_checked(length.into())?,
        };
        *bytes = rest;
        Some((row, call))
    }

    /// The row, the call and what follows, if the call has `N` bytes.
    #[inline(always)]
    pub fn split_known<const N: usize>(bytes: &[u8]) -> Option<(usize, &[u8; N], &[u8])> {
        let (row, length, rest) = split(bytes)?;
        let (call, rest) = rest.split_first_chunk()?;
        (usize::from(length) == N).then_some((row, call, rest))
    }
}

#[inline(always)]
fn split(bytes: &[u8]) -> Option<(usize, u16, &[u8])> {
    let (word, rest) = bytes.split_first_chunk()?;
    let word = u32::from_le_bytes(*word);
    Some(((word as u16).into(), (word >> 16) as u16, rest))
}

impl Deref for Label {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}
