//! Computes the aggregates of each group.

use std::collections::HashMap;

use armi::{Group, Result};
use pcontainers::FixedState;

use super::aggregate::Aggregate;
use super::{Key, Rows};
use crate::combine::joined;
use crate::standard::by_key::entry::{copy_of, entries, hash_of, pack, put_entry, tag_of, unpack};
use crate::standard::by_key::{
    Combiner, Grouped, Sample, Shuffle, distinct_keys, map_keys, same_key,
};

/// Collective. The value of `f` for each key that this member owns.
#[track_caller]
pub(super) fn summarize<I: Iterator, K: Key, A: Aggregate<I::Item>, U>(
    rows: Rows<I>,
    key: impl Fn(&I::Item) -> K,
    aggregate: &A,
    mut f: impl FnMut(K::Owned, A::Output) -> U,
) -> Result<Vec<U>> {
    let (origin, rows) = rows.split();
    let group = origin.group();
    aggregate.check(group)?;
    let combiner =
        Combiner::new(Shuffle::for_items(group, &rows)?, same_key::<K::Owned>, usize::MAX);
    let (empty, add) = (|| aggregate.empty(), |state: &mut _, row| aggregate.add(state, &row));
    let shuffle = if A::GROWS {
        let rows = Vec::from_iter(rows);
        let sample = Sample::draw(group, rows.len(), &mut |row| hash_of(&key(&rows[row])))?;
        let (hot_tags, mut hot) = (sample.hot_tags(group, sample.total()), HashMap::default());
        let others = rows.into_iter().filter_map(|row| {
            let key = key(&row);
            if hot_tags.is_empty() || hot_tags.binary_search(&tag_of(hash_of(&key))).is_err() {
                return Some((key, row));
            }
            add(hot.entry(key).or_insert_with(empty), row);
            None
        });
        let mut shuffle = combiner.combine(others, empty, add);
        send_shrunk(group, hot, aggregate, &mut shuffle)?;
        shuffle
    } else {
        combiner.combine(rows.map(|row| (key(&row), row)), empty, add)
    };
    let buckets = shuffle.finish()?;
    origin.check()?;
    Ok(map_keys(buckets, same_key::<K::Owned>, |grouped, key, results| {
        let mut states = grouped.values(key).map(unpack);
        let mut state = states.next().expect("a key has a value");
        states.for_each(|later| aggregate.merge(&mut state, later));
        results.push(f(unpack(grouped.key(key)), aggregate.finish(state)));
    }))
}

/// Collective. Has the members shrink their states of the hot keys together, and sends what is left.
#[track_caller]
fn send_shrunk<R, K: Key, A: Aggregate<R>>(
    group: &Group,
    hot: HashMap<K, A::State, FixedState>,
    aggregate: &A,
    shuffle: &mut Shuffle,
) -> Result<()> {
    let (same, mut own_keys, mut own_states) = (same_key::<K::Owned>, Vec::new(), Vec::new());
    for (key, state) in hot {
        let hash = hash_of(&key);
        put_entry(
            &mut own_keys,
            tag_of(hash),
            |bytes| pack(bytes, &key),
            |bytes| pack(bytes, &hash),
        );
        own_states.push(state);
    }
    let all_keys = group.all_reduce(own_keys.clone(), |a, b| distinct_keys(&joined(a, b), same))?;
    let all_keys = Grouped::new(entries(&all_keys), 0, same);
    if all_keys.len() == 0 {
        return Ok(());
    }
    let mut states = Vec::from_iter((0..all_keys.len()).map(|_| aggregate.empty()));
    for (own, state) in entries(&own_keys).zip(own_states) {
        states[all_keys.find(own.tag, own.key).expect("every member's keys are there")] = state;
    }
    aggregate.shrink(group, states.iter_mut().collect())?;
    for (key, state) in states.iter().enumerate() {
        let hash = unpack(all_keys.values(key).next().expect("a key has a value"));
        shuffle.send(hash, copy_of(all_keys.key(key)), |bytes| pack(bytes, state));
    }
    Ok(())
}
