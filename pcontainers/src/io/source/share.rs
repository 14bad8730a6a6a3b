//! Which locations read which bytes.
//!
//! The parts are laid end to end as they are stored, and cut evenly. A cut that falls into an archive
//! moves to the archive's start or end if that is near. If not, there is no cut, and the locations on
//! both sides have one share together. So many small archives are dealt out whole and by size, a
//! large one is unpacked for as many locations as its size is worth, and shares are in rank order.

use std::ops::Range;

use super::parts::{Kind, Part};

/// A cut moves by at most this fraction of a location's bytes, so cuts never pass each other.
const LEEWAY: u64 = 3;

/// A stretch of one part. It is all of an archive or a pipe.
#[derive(Clone)]
pub(super) struct Piece {
    pub part: usize,
    pub range: Range<u64>,
}

pub(super) struct Share {
    /// The locations that have it. The first of them reads it.
    pub ranks: Range<usize>,
    pub pieces: Vec<Piece>,
    /// Whether any share of the group is had by several locations.
    pub any_is_joint: bool,
}

impl Share {
    pub fn of(parts: &[Part], rank: usize, size: usize) -> Self {
        if parts.iter().any(|part| part.kind == Kind::Pipe) {
            let whole = |(part, found): (usize, &Part)| Piece { part, range: 0..found.len };
            let pieces = parts.iter().enumerate().map(whole).collect();
            return Share { ranks: 0..size, pieces, any_is_joint: size > 1 };
        }
        let mut starts = vec![0];
        parts.iter().for_each(|part| starts.push(starts[starts.len() - 1] + part.len));
        let total = starts[parts.len()];
        let cut_before = |rank: usize| {
            let even = (u128::from(total) * rank as u128 / size as u128) as u64;
            let part = starts.partition_point(|&start| start <= even) - 1;
            if parts.get(part).is_none_or(|part| part.kind == Kind::Plain) {
                return Some(even);
            }
            let ends = [starts[part], starts[part + 1]].into_iter();
            let nearest = ends.min_by_key(|end| end.abs_diff(even));
            nearest.filter(|end| end.abs_diff(even) <= total / size as u64 / LEEWAY)
        };
        let cut = |rank| Some((rank, cut_before(rank)?));
        let (first, start) = (1..=rank).rev().find_map(cut).unwrap_or((0, 0));
        let (next, end) = (rank + 1..size).find_map(cut).unwrap_or((size, total));
        let pieces = parts.iter().zip(&starts).enumerate().map(|(part, (found, &part_start))| {
            let inside = |offset: u64| offset.saturating_sub(part_start).min(found.len);
            Piece { part, range: inside(start)..inside(end) }
        });
        Share {
            ranks: first..next,
            pieces: pieces.filter(|piece| !piece.range.is_empty()).collect(),
            any_is_joint: (1..size).any(|rank| cut_before(rank).is_none()),
        }
    }
}
