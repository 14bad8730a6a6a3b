//! The sections of a checkpoint's file that hold the members' parts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use armi::{Group, Plain, Result};
use serde::{Serialize, Serializer};

use super::manifest::{Key, Section};
use crate::saved::{Reader, Writer};

const PIECE: usize = 256 << 10;

pub(super) type Parts = Vec<(Key, Rc<Vec<u8>>)>;

/// A part's key, its length, and its pieces among those of the file.
type Extent = (Key, usize, Range<usize>);

/// Packs as a `Plain<u8>` does.
struct Piece<'a>(&'a [u8]);

impl Serialize for Piece<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// Collective: adds the members' `parts` to a file.
#[track_caller]
pub(super) fn write(file: &mut Writer, parts: &Parts) -> Result<()> {
    file.items::<(Key, usize)>("parts", parts.iter().map(|(key, part)| (key, part.len())))?;
    let pieces = parts.iter().flat_map(|(_, part)| part.chunks(PIECE));
    file.items::<Plain<u8>>("bytes", pieces.map(Piece))
}

/// Collective: checks all parts of a file against their checksums.
#[track_caller]
pub(super) fn verify(file: &Reader) -> Result<()> {
    file.for_each("parts", |_: (Key, usize)| ())?;
    file.for_each("bytes", |_: Plain<u8>| ())
}

/// Collective: this member's parts of the `sections` that a file holds. Rank 0 alone reads their
/// list, and asks `reader_of` which member gets the part of a section that a rank wrote.
#[track_caller]
pub(super) fn read(
    all: &Group,
    file: &Reader,
    sections: &[&Section],
    reader_of: impl Fn(&Section, usize) -> usize,
) -> Result<Parts> {
    let (is_root, pieces, mut listed) = (all.rank() == 0, file.count("bytes")?, Vec::new());
    file.for_each_in("parts", is_root.then_some(0..file.count("parts")?), |it| listed.push(it))?;
    let shares = is_root.then(|| match share_out(all, listed, pieces, sections, reader_of) {
        Some(shares) => shares.into_iter().map(Some).collect(),
        None => vec![None; all.size()],
    });
    let Some(own) = all.scatter(0, shares)? else {
        return Err(file.error("it lacks parts of the checkpoint"));
    };
    // No length is believed before its bytes have come.
    let mut parts = vec![Vec::new(); own.len()];
    let ranges = own.iter().map(|(.., pieces)| pieces.clone());
    let mut owners = ranges.clone().enumerate().flat_map(|(at, pieces)| pieces.map(move |_| at));
    file.for_each_in("bytes", ranges, |piece: Plain<u8>| {
        parts[owners.next().expect("a piece that was asked for")].extend_from_slice(&piece);
    })?;
    let is_wrong = own.iter().zip(&parts).any(|((_, len, _), bytes)| bytes.len() != *len);
    if all.all_reduce(is_wrong, |a, b| a || b)? {
        return Err(file.error("a part of the checkpoint has another length than is listed"));
    }
    parts.iter_mut().for_each(Vec::shrink_to_fit);
    Ok(own.iter().map(|(key, ..)| *key).zip(parts.into_iter().map(Rc::new)).collect())
}

/// What each member reads. `None` if the list does not fit the sections, or the number of pieces.
fn share_out(
    all: &Group,
    listed: Vec<(Key, usize)>,
    pieces: usize,
    sections: &[&Section],
    reader_of: impl Fn(&Section, usize) -> usize,
) -> Option<Vec<Vec<Extent>>> {
    if sections.iter().map(|section| section.parts).sum::<usize>() != listed.len() {
        return None;
    }
    let keys = sections.iter().flat_map(|&section| section.keys().map(move |key| (key, section)));
    let mut missing = BTreeMap::from_iter(keys);
    let (mut shares, mut next) = (vec![Vec::new(); all.size()], 0_usize);
    for (key, len) in listed {
        let range = next..next.checked_add(len.div_ceil(PIECE))?;
        next = range.end;
        if let Some(section) = missing.remove(&key) {
            shares[reader_of(section, key.1)].push((key, len, range));
        }
    }
    (missing.is_empty() && next == pieces).then_some(shares)
}
