//! The runs of calls that make up the body of a message.

use crate::error::{Error, ErrorKind};

pub(crate) const RUN_HEADER: usize = 16;

/// A method code with this bit marks a run for a relay: each call has a label before it.
pub(crate) const FORWARD: u32 = 1 << 31;
/// The code of a run of replies: each is a slot, a length, and bytes.
pub(crate) const REPLIES: u32 = FORWARD - 1;
/// The code of a run that holds the [`Source`] of the runs after it.
pub(crate) const SOURCE: u32 = FORWARD - 2;

pub(crate) const OBJECT_BITS: u32 = 40;
/// As a length: up to the end of the message. This is how a call can exceed 2 GiB.
const THE_REST: u32 = u32::MAX;
/// Other lengths from here on mark a [`single_header`].
const SINGLE: u32 = 1 << 31;
pub(crate) const SINGLE_HEADER: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct RunHeader {
    pub method: u32,
    pub object: u64,
    /// Below 2^24, since a call takes at least a byte and buffers are smaller than that.
    pub count: u32,
}

impl RunHeader {
    #[inline(always)]
    pub fn pack(self, length: usize) -> [u8; RUN_HEADER] {
        let first = u64::from(self.method) | u64::from(short_length(length)) << 32;
        let second = self.object | u64::from(self.count) << OBJECT_BITS;
        bytemuck::cast([first.to_le(), second.to_le()])
    }

    /// The next run's header and bytes, if `body` holds them.
    #[inline(always)]
    pub fn take<'a>(body: &mut &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (header, bytes, rest) = Self::split_single(body).or_else(|| Self::split_whole(body))?;
        *body = rest;
        Some((header, bytes))
    }

    /// The run at the front, and what follows it, if it has a [`single_header`].
    #[inline(always)]
    pub fn split_single(body: &[u8]) -> Option<(Self, &[u8], &[u8])> {
        let (word, rest) = body.split_first_chunk()?;
        let word = u64::from_le_bytes(*word);
        let (method, mark) = (word as u32, (word >> 32) as u32);
        let (bytes, rest) = rest.split_at_checked(usize::from(mark as u8))?;
        let header = Self { method, object: (mark.wrapping_sub(SINGLE) >> 8).into(), count: 1 };
        (SINGLE..THE_REST).contains(&mark).then_some((header, bytes, rest))
    }

    #[inline(always)]
    fn split_whole(body: &[u8]) -> Option<(Self, &[u8], &[u8])> {
        let (words, rest) = body.split_first_chunk::<RUN_HEADER>()?;
        let [first, second] = bytemuck::cast::<_, [u64; 2]>(*words).map(u64::from_le);
        let length = match (first >> 32) as u32 {
            THE_REST => rest.len(),
            SINGLE.. => return None,
            length => length as usize,
        };
        let (bytes, rest) = rest.split_at_checked(length)?;
        let (object, count) = (second & ((1 << OBJECT_BITS) - 1), (second >> OBJECT_BITS) as u32);
        (count > 0).then_some((Self { method: first as u32, object, count }, bytes, rest))
    }
}

/// Half a header, for a run of one short call. Its object and length take the length's place.
#[inline(always)]
pub(crate) fn single_header(
    method: u32,
    object: u64,
    length: usize,
) -> Option<[u8; SINGLE_HEADER]> {
    let fits = object < u64::from(THE_REST - SINGLE) >> 8 && length < 256;
    fits.then(|| {
        (u64::from(method) | (u64::from(SINGLE) | object << 8 | length as u64) << 32).to_le_bytes()
    })
}

/// Whether a run's header has room for this id.
pub(crate) fn is_object_id(id: u64) -> bool {
    id < 1 << OBJECT_BITS
}

#[inline(always)]
pub(crate) fn short_length(length: usize) -> u32 {
    if length < SINGLE as usize { length as u32 } else { THE_REST }
}

/// The bytes after the [`short_length`] at the front of `body`, and what follows them.
#[inline(always)]
pub(crate) fn split_sized(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = body.split_first_chunk()?;
    let length = u32::from_le_bytes(*length);
    match length {
        THE_REST => Some((rest, &[])),
        _ => rest.split_at_checked(length as usize),
    }
}

#[cold]
pub(crate) fn malformed(why: &str) -> Error {
    Error::new(ErrorKind::Transport, format_args!("a message is malformed: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_cannot_reach_past_its_message() {
        let header = RunHeader { method: 7, object: (1 << OBJECT_BITS) - 1, count: 3 };
        let bytes = [&header.pack(4)[..], &[1, 2, 3, 4]].concat();
        let (taken, calls) = RunHeader::take(&mut &bytes[..]).unwrap();
        assert_eq!(
            (taken.method, taken.object, taken.count, calls),
            (7, header.object, 3, &[1, 2, 3, 4][..])
        );
        assert!(RunHeader::take(&mut &bytes[..19]).is_none());
    }

    #[test]
    fn a_single_header_holds_what_fits() {
        let largest = (1 << 23) - 2;
        let bytes = [&single_header(7, largest, 255).unwrap()[..], &[9; 255]].concat();
        let (taken, call) = RunHeader::take(&mut &bytes[..]).unwrap();
        assert_eq!((taken.method, taken.object, taken.count, call), (7, largest, 1, &[9; 255][..]));
        assert!(single_header(7, largest + 1, 255).is_none() && single_header(7, 0, 256).is_none());
    }
}
