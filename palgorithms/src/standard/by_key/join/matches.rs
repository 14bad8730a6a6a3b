//! Makes the pairs of a join, from what has been exchanged.

use std::cell::Cell;

use super::broadcast::Broadcast;
use super::fetch::{Fetched, Reader, Segment};
use super::{Kind, Route};
use crate::standard::by_key::arena::{Dwindling, large_vec};
use crate::standard::by_key::entry::take_field;

const MANY_ROWS: usize = 1 << 16;

/// Where one row of a pair is.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// Among this member's own rows of its side, which come in their order.
    Own(usize),
    /// Among the copies of its side that every member has.
    Copy(usize),
    Packed(&'a [u8]),
}

/// Takes a left and a right row, of which one may be missing.
pub(super) type Emit<'a> = &'a mut dyn FnMut(Option<Source<'_>>, Option<Source<'_>>);

/// All that this member needs to make its pairs. [`Join::exchange`](super::Join::exchange) fills it.
#[derive(Default)]
pub(crate) struct Matches {
    pub(super) kind: Kind,
    pub(super) segment_len: usize,
    /// They are taken out to be read, so that they can be freed.
    pub(super) left_routes: Cell<Vec<Route>>,
    pub(super) left_len: usize,
    /// Empty unless some right rows stay.
    pub(super) right_routes: Vec<Route>,
    pub(super) left_copies: Broadcast,
    pub(super) right_copies: Broadcast,
    pub(super) fetched: Fetched,
}

impl Matches {
    /// The packed left rows that [`Source::Copy`] counts.
    pub fn left_copies(&self) -> impl Iterator<Item = &[u8]> {
        self.left_copies.rows()
    }

    /// The packed right rows that [`Source::Copy`] counts.
    pub fn right_copies(&self) -> impl Iterator<Item = &[u8]> {
        self.right_copies.rows()
    }

    /// An empty vector for the results, to be shrunk when they are all there.
    pub fn room_for_pairs<U>(&self) -> Vec<U> {
        if self.left_len + self.right_routes.len() >= MANY_ROWS { large_vec() } else { Vec::new() }
    }

    /// Whether [`Source::Own`] may name a right row.
    pub fn has_own_right_rows(&self) -> bool {
        !self.right_routes.is_empty()
    }

    /// Emits this member's part of the join. It can be called only once. Local.
    pub fn emit(&self, emit: Emit<'_>) {
        let mut segments = self.fetched.segments.take().into_iter();
        let (copies, keeps) = (&self.right_copies, self.kind.keeps_left());
        let mut routes = Dwindling::new(self.left_routes.take());
        for start in (0..self.left_len).step_by(self.segment_len) {
            let segment: Segment = segments.next().unwrap_or_default();
            let rows = start..self.left_len.min(start + self.segment_len);
            let rows = rows.map(|row| (row, *routes.advance_to(row)));
            self.emit_staying(rows, segment.readers(), copies, keeps, emit);
        }
        copies.emit_others(emit);

        let swapped: Emit<'_> = &mut |right, left| emit(left, right);
        let (copies, keeps) = (&self.left_copies, self.kind.keeps_right());
        let rows = self.right_routes.iter().copied().enumerate();
        self.emit_staying(rows, Vec::new(), copies, keeps, swapped);
        copies.emit_others(swapped);

        let mut unmatched = &self.fetched.unmatched[..];
        while !unmatched.is_empty() {
            emit(None, Some(Source::Packed(take_field(&mut unmatched))));
        }
    }

    /// `emit` takes the side that has stayed first.
    fn emit_staying(
        &self,
        rows: impl Iterator<Item = (usize, Route)>,
        mut readers: Vec<Reader<'_>>,
        copies: &Broadcast,
        keeps_unmatched: bool,
        emit: Emit<'_>,
    ) {
        for (row, route) in rows {
            let own = Some(Source::Own(row));
            let is_done = match route {
                Route::Fetched(stream) => {
                    readers[stream as usize].next(|other| emit(own, Some(Source::Packed(other))))
                }
                Route::Copied(key) => {
                    for copy in copies.copies_of(key as usize).take(self.kind.most_matches()) {
                        emit(own, Some(Source::Copy(copy)));
                    }
                    true
                }
                Route::Unmatched => false,
                Route::Elsewhere => true,
            };
            if !is_done && keeps_unmatched {
                emit(own, None);
            }
        }
    }
}
