//! The part of a join that knows the types of the rows.

use std::vec;

use armi::{Error, Group, Result, Wire};
use pcontainers::PVector;

use super::portable::unpacked;
use super::{Key, Portable, Rows, Table};
use crate::memory::make_room;
use crate::standard::by_key::arena::Dwindling;
use crate::standard::by_key::entry::{hash_of, pack};
use crate::standard::by_key::join::{Join, Kind, Matches, Side, Source};
use crate::standard::by_key::same_key;

/// This member's rows of one side, and how to get their keys.
pub(super) struct KeyedRows<R, F> {
    group: Group,
    rows: Vec<R>,
    key: F,
}

impl<R, K: Key, F: Fn(&R) -> K> KeyedRows<R, F> {
    #[track_caller]
    pub fn new(table: impl Table<Row = R>, key: F) -> Result<Self> {
        let (group, rows) = table.into_rows().into_vec()?;
        Ok(KeyedRows { group, rows, key })
    }

    #[inline]
    fn pack_key(&self, row: usize, bytes: &mut Vec<u8>) -> u64 {
        let key = (self.key)(&self.rows[row]);
        pack(bytes, &key);
        hash_of(&key)
    }
}

type PackRow<'a> = &'a dyn Fn(usize, &mut Vec<u8>);

#[track_caller]
fn exchange<L, R, K: Key, M: Key>(
    kind: Kind,
    (left, pack_left): (&KeyedRows<L, impl Fn(&L) -> K>, PackRow<'_>),
    (right, pack_right): (&KeyedRows<R, impl Fn(&R) -> M>, PackRow<'_>),
) -> Result<Matches> {
    let (size, other_size) = (left.group.size(), right.group.size());
    if size != other_size {
        let message =
            format!("the sides of a join are on groups of {size} and {other_size} locations");
        return Err(Error::misuse(message));
    }
    Join {
        group: &left.group,
        kind,
        left: Side {
            len: left.rows.len(),
            pack_key: &|row, bytes| left.pack_key(row, bytes),
            pack_row: pack_left,
        },
        right: Side {
            len: right.rows.len(),
            pack_key: &|row, bytes| right.pack_key(row, bytes),
            pack_row: pack_right,
        },
        same: same_key::<K::Owned>,
    }
    .exchange()
}

/// Collective. What `make` gives for the pairs of a join.
#[track_caller]
pub(super) fn pairs<L: Portable, R: Portable, K: Key, M: Key, U: Wire>(
    kind: Kind,
    left: KeyedRows<L, impl Fn(&L) -> K>,
    mut right: KeyedRows<R, impl Fn(&R) -> M>,
    mut make: impl FnMut(Option<L::Ref<'_>>, Option<R::Ref<'_>>) -> Option<U>,
) -> Result<PVector<U>> {
    let matches = exchange(
        kind,
        (&left, &|row, bytes| pack(bytes, &left.rows[row])),
        (&right, &|row, bytes| pack(bytes, &right.rows[row])),
    )?;
    if !matches.has_own_right_rows() {
        right.rows = Vec::new();
    }
    let left_copies = Vec::from_iter(matches.left_copies().map(unpacked::<L>));
    let right_copies = Vec::from_iter(matches.right_copies().map(unpacked::<R>));
    let (mut left_rows, mut right_rows) = (Dwindling::new(left.rows), Dwindling::new(right.rows));
    let mut results = matches.room_for_pairs();
    matches.emit(&mut |left_source, right_source| {
        let (mut left_slot, mut right_slot) = (None, None);
        let left = lend(left_source, &mut left_rows, &left_copies, &mut left_slot);
        let right = lend(right_source, &mut right_rows, &right_copies, &mut right_slot);
        if let Some(result) = make(left, right) {
            make_room(&mut results, 1);
            results.push(result);
        }
    });
    results.shrink_to_fit();
    PVector::from_local(&left.group, results)
}

/// A packed row is unpacked into `slot`.
#[inline(always)]
fn lend<'a, 'packed, P: Portable>(
    source: Option<Source<'packed>>,
    own: &'a mut Dwindling<P>,
    copies: &'a [P::Unpacked<'_>],
    slot: &'a mut Option<P::Unpacked<'packed>>,
) -> Option<P::Ref<'a>> {
    Some(match source? {
        Source::Own(row) => own.advance_to(row).lend(),
        Source::Copy(copy) => P::lend_unpacked(&copies[copy]),
        Source::Packed(bytes) => P::lend_unpacked(slot.insert(unpacked::<P>(bytes))),
    })
}

/// Collective. The left rows that have a match, or those that have none.
#[track_caller]
pub(super) fn keep_if_matched<L, R, K: Key, M: Key>(
    wanted: bool,
    left: KeyedRows<L, impl Fn(&L) -> K>,
    right: KeyedRows<R, impl Fn(&R) -> M>,
) -> Result<Rows<vec::IntoIter<L>>> {
    let matches = exchange(Kind::FirstMatch, (&left, &|_, _| {}), (&right, &|_, _| {}))?;
    let mut is_matched = Vec::with_capacity(left.rows.len());
    matches.emit(&mut |_, right| is_matched.push(right.is_some()));
    let (mut rows, mut is_matched) = (left.rows, is_matched.into_iter());
    rows.retain(|_| is_matched.next() == Some(wanted));
    Ok(Rows::new(&left.group, rows))
}
