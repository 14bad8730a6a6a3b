//! Which method's unordered calls have which lanes.
//!
//! A *way* is a further set of a group's lanes, for the unordered calls of one method on one object.
//! Ways are given out anew after each flush, when all lanes are empty.

use super::lane::Key;
use crate::engine::messages::Method;

/// Past this many, unordered calls take the ordered lanes, which also keeps their promise.
const MOST_WAYS: usize = 16;
const HINTS: usize = 512;

#[derive(Clone, Copy)]
struct Way {
    key: Key,
    method: Method,
    first_lane: usize,
}

pub(super) enum Found {
    /// The place of the way's first lane.
    At(usize),
    /// There is room for another way, which would be the group's with this number.
    Vacant(usize),
    Full,
}

pub(super) struct Ways {
    ways: [Way; MOST_WAYS],
    count: usize,
    /// By a hash, where a way's first lane may be. The hot path checks the lane that it finds.
    hints: [u32; HINTS],
}

#[inline(always)]
fn hash(of_key: u32, method: Method) -> usize {
    (of_key as usize).wrapping_add(method.code() >> 4) % HINTS
}

impl Ways {
    pub const NONE: Self = Self {
        ways: [Way { key: Key::SLOW, method: Method::REPLIES, first_lane: 0 }; MOST_WAYS],
        count: 0,
        hints: [0; HINTS],
    };

    #[inline(always)]
    pub fn hint(&self, hash_of_key: u32, method: Method) -> usize {
        self.hints[hash(hash_of_key, method)] as usize
    }

    #[inline]
    pub fn find(&mut self, key: Key, method: Method) -> Found {
        let ways = &self.ways[..self.count];
        match ways.iter().find(|way| way.key == key && way.method == method) {
            Some(way) => {
                self.hints[hash(key.hash(), method)] = way.first_lane as u32;
                Found::At(way.first_lane)
            }
            None if self.count == MOST_WAYS || key == Key::SLOW => Found::Full,
            None => Found::Vacant(ways.iter().filter(|way| way.key.has_owner_of(key)).count()),
        }
    }

    /// After `find` has found room.
    pub fn add(&mut self, key: Key, method: Method, first_lane: usize) {
        self.ways[self.count] = Way { key, method, first_lane };
        self.count += 1;
    }

    pub fn clear(&mut self) {
        self.count = 0;
    }
}
