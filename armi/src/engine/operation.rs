//! Which collective a member calls, and a hash of that for members to compare.

use std::any::{TypeId, type_name};
use std::hash::{Hash, Hasher};

use crate::error::Site;

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(super) name: &'static str,
    pub(super) site: Site,
    pub(super) root: Option<usize>,
    pub(super) object: Option<u64>,
    pub(super) value_type: Option<&'static str>,
    /// Of all the above but the site. Built up as they are set, it is mostly a constant.
    pub(super) hash: u64,
}

impl Operation {
    #[track_caller]
    #[inline(always)]
    pub fn new(name: &'static str) -> Self {
        Self::at(name, std::panic::Location::caller())
    }

    #[inline(always)]
    pub fn at(name: &'static str, site: Site) -> Self {
        Self { name, site, root: None, object: None, value_type: None, hash: hash_of(name) }
    }

    #[inline(always)]
    pub fn of<V: 'static>(self) -> Self {
        let hash = hash_of((self.hash, TypeId::of::<V>()));
        Self { value_type: Some(type_name::<V>()), hash, ..self }
    }

    #[inline(always)]
    pub fn on_object<T: 'static>(self, object: u64) -> Self {
        Self { object: Some(object), hash: hash_of((self.hash, object)), ..self }.of::<T>()
    }

    /// Whether its result would be wrong if it were matched with another call of its kind.
    #[inline(always)]
    pub(super) fn has_result(&self) -> bool {
        self.value_type.is_some() && self.object.is_none() || self.name == "split"
    }

    #[inline(always)]
    pub fn rooted(self, root: usize) -> Self {
        Self { root: Some(root), hash: hash_of((self.hash, root)), ..self }
    }
}

/// A quick hash that is the same in every process of one build.
#[inline(always)]
pub(super) fn hash_of(value: impl Hash) -> u64 {
    struct Chained(u64);
    impl Hasher for Chained {
        #[inline(always)]
        fn write(&mut self, bytes: &[u8]) {
            for chunk in bytes.chunks(8) {
                let mut word = [0; 8];
                word[..chunk.len()].copy_from_slice(chunk);
                self.write_u64(u64::from_ne_bytes(word));
            }
        }

        #[inline(always)]
        fn write_u64(&mut self, word: u64) {
            let product = u128::from(self.0 ^ word ^ 0x5851_f42d_4c95_7f2d) * 0x9e37_79b9_7f4a_7c15;
            self.0 = product as u64 ^ (product >> 64) as u64;
        }

        #[inline(always)]
        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut hasher = Chained(0);
    value.hash(&mut hasher);
    hasher.finish()
}
