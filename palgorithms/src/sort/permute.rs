//! Puts items into an order that is given by their indices, without a second array of them.

use crate::memory::{make_room, prefetch};

/// The places that are worked on in turn, so that each one's next access has time to reach the cache.
const CURSORS: usize = 16;
const DROPPED: usize = usize::MAX;

/// Puts the items that have one of these distinct `indices` first, in that order.
///
/// The others follow, unless they have a destructor. Those are dropped in the order in which they lie. That is
/// usually the order of what they own on the heap, and freeing that in any other order is several times slower.
pub(super) fn select<T>(items: &mut Vec<T>, indices: &[u64]) {
    let mut destinations = destinations(items.len(), indices);
    if std::mem::needs_drop::<T>() && indices.len() < items.len() {
        let mut each = destinations.iter();
        items.retain(|_| each.next() != Some(&DROPPED));
        destinations.retain(|&destination| destination != DROPPED);
    }
    scatter(items, &mut destinations);
}

/// Orders `items` as their `indices` are, which has each once.
pub(super) fn reorder<T>(items: &mut [T], indices: &[u64]) {
    scatter(items, &mut destinations(items.len(), indices));
}

fn destinations(len: usize, indices: &[u64]) -> Vec<usize> {
    let mut destinations = Vec::new();
    make_room(&mut destinations, len);
    destinations.resize(len, DROPPED);
    for (destination, &index) in indices.iter().enumerate() {
        destinations[index as usize] = destination;
    }
    destinations
}

/// Each swap takes one item from a cursor's place to its destination, where it stays.
fn scatter<T>(items: &mut [T], destinations: &mut [usize]) {
    let mut cursors: Vec<usize> = (0..items.len().min(CURSORS)).collect();
    let mut unvisited = cursors.len()..items.len();
    let moves = |destinations: &[usize], at: usize| ![at, DROPPED].contains(&destinations[at]);
    while !cursors.is_empty() {
        cursors.retain_mut(|place| {
            if moves(destinations, *place) {
                let destination = destinations[*place];
                swap(items, *place, destination);
                destinations.swap(*place, destination);
            }
            if !moves(destinations, *place) {
                let Some(next) = unvisited.find(|&next| moves(destinations, next)) else {
                    return false;
                };
                *place = next;
            }
            prefetch(&items[destinations[*place]]);
            prefetch(&destinations[destinations[*place]]);
            true
        });
    }
}

/// Unlike `slice::swap`, this knows that the two do not overlap, and so needs no third copy.
#[inline]
fn swap<T>(items: &mut [T], a: usize, b: usize) {
    let [a, b] = items.get_disjoint_mut([a, b]).expect("the places differ");
    std::mem::swap(a, b);
}
