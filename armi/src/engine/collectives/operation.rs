//! Which collective a member calls, and a hash of that for members to compare.

use std::any::{TypeId, type_name};

use crate::engine::hash::hash_of;
use crate::error::Site;

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(in crate::engine) name: &'static str,
    pub(in crate::engine) site: Site,
    pub(in crate::engine) root: Option<usize>,
    pub(in crate::engine) object: Option<u64>,
    pub(in crate::engine) value_type: Option<&'static str>,
    /// Of all the above but the site. Built up as they are set, it is mostly a constant.
    pub(in crate::engine) hash: u64,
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
    pub(in crate::engine) fn has_result(&self) -> bool {
        self.value_type.is_some() && self.object.is_none() || self.name == "split"
    }

    #[inline(always)]
    pub fn rooted(self, root: usize) -> Self {
        Self { root: Some(root), hash: hash_of((self.hash, root)), ..self }
    }
}
