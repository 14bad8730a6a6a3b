//! The exact number of different values.

use armi::{Group, Result};
use serde::{Deserialize, Serialize};

use super::Aggregate;
use crate::standard::by_key::entry::{
    copy_of, entries, hash_of, pack, put_entry, put_number, tag_of, take_number,
};
use crate::standard::by_key::{Grouped, SameKey, Shuffle, distinct_keys, same_key};
use crate::table::Key;

/// Fewer bytes than this are not worth a search for repeated values.
const LEAST_BYTES: usize = 4 << 10;

/// The aggregate that [`GroupBy::count_distinct`](crate::table::GroupBy::count_distinct) adds.
#[derive(Debug)]
pub struct CountDistinct<G>(pub(in crate::table) G);

/// Packed values in one allocation, which is far smaller than a hash set for each group. Repeated
/// values are removed whenever it has doubled.
#[derive(Default, Serialize, Deserialize)]
pub struct DistinctState {
    entries: Vec<u8>,
    /// The length of `entries` when they last had no repeats.
    distinct_len: usize,
    /// How many values were counted and dropped. No other state of the group has one of them.
    counted: u64,
}

impl DistinctState {
    #[inline]
    fn limit_repeats(&mut self, same: SameKey) {
        if self.entries.len() >= 2 * self.distinct_len + LEAST_BYTES {
            self.entries = distinct_keys(&self.entries, same);
            self.distinct_len = self.entries.len();
        }
    }

    fn count(&self, same: SameKey) -> u64 {
        self.counted + Grouped::new(entries(&self.entries), 0, same).len() as u64
    }
}

impl<R, V: Key, G: Fn(&R) -> V> Aggregate<R> for CountDistinct<G> {
    type State = DistinctState;
    type Output = u64;

    const GROWS: bool = true;

    fn empty(&self) -> DistinctState {
        DistinctState::default()
    }

    fn add(&self, values: &mut DistinctState, row: &R) {
        let value = self.0(row);
        if !V::is_missing(value.lend()) {
            let tag = tag_of(hash_of(&value));
            put_entry(&mut values.entries, tag, |bytes| pack(bytes, &value), |_| {});
            values.limit_repeats(same_key::<V::Owned>);
        }
    }

    fn merge(&self, values: &mut DistinctState, later: DistinctState) {
        values.entries.extend(later.entries);
        values.counted += later.counted;
        values.limit_repeats(same_key::<V::Owned>);
    }

    fn finish(&self, values: DistinctState) -> u64 {
        values.count(same_key::<V::Owned>)
    }

    fn shrink(&self, group: &Group, states: Vec<&mut DistinctState>) -> Result<()> {
        count_in_shares(group, states, same_key::<V::Owned>)
    }
}

/// Collective. Equal values meet on the member that their tag chooses, and are counted there.
#[track_caller]
fn count_in_shares(
    group: &Group,
    mut states: Vec<&mut DistinctState>,
    same: SameKey,
) -> Result<()> {
    let mut shuffle = Shuffle::new(group, 1);
    for (number, values) in states.iter_mut().enumerate() {
        // One value may have most of the rows, and so it must be sent only once.
        for value in entries(&distinct_keys(&std::mem::take(*values).entries, same)) {
            let to = (u64::from(value.tag) * group.size() as u64) >> u32::BITS;
            shuffle.write(to as usize, |bytes| {
                put_entry(bytes, value.tag, copy_of(value.key), |bytes| put_number(bytes, number));
            });
        }
    }
    for mut value in shuffle.finish()?[0].entries() {
        let values = &mut states[take_number(&mut value.value)];
        put_entry(&mut values.entries, value.tag, copy_of(value.key), |_| {});
    }
    for values in states {
        *values = DistinctState { counted: values.count(same), ..DistinctState::default() };
    }
    Ok(())
}
