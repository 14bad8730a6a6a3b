//! Unpacks a whole value: in one pass on the hot path, and in more if a review asks for them.

use std::mem::ManuallyDrop;

use serde::Deserialize;

use super::{CAREFUL, Decoder};
use crate::codec::review::{Attempt, Repack, review};
use crate::codec::variants::Search;
use crate::codec::{lossy, type_hash};
use crate::error::Result;

impl<'de, const MODE: u8> Decoder<'de, MODE> {
    /// Unpacks a whole value. It takes one pass, unless an enum in it turns out to skip variants.
    #[inline(always)]
    pub(in crate::codec) fn value<V: Deserialize<'de>>(
        &mut self,
        repack: Option<Repack<V>>,
    ) -> Result<V> {
        self.can_repack = repack.is_some();
        let (rest, items_left) = (self.rest, self.items_left);
        let mut first = None;
        if MODE == CAREFUL || !self.warns_of_losses {
            let value = V::deserialize(&mut *self);
            let is_sampled = MODE == CAREFUL && self.sample::<V>(rest);
            if self.search.is_none() && !is_sampled {
                return value;
            }
            first = Some(self.end_pass(value, is_sampled));
        }
        let last = Decoder::make_passes(rest, items_left, repack, self.warns_of_losses, first);
        (self.rest, self.items_left) = (last.rest, last.items_left);
        last.value
    }

    /// Whether to look for a loss in the value that began at `start`.
    #[inline(always)]
    fn sample<V>(&self, start: &[u8]) -> bool {
        self.warns_of_losses && lossy::sample(type_hash::<V>(), start.len() - self.rest.len())
    }

    #[inline(always)]
    fn end_pass<V>(&mut self, value: Result<V>, is_sampled: bool) -> Box<Pass<'de, V>> {
        Box::new(Pass {
            value,
            rest: self.rest,
            items_left: self.items_left,
            search: self.search.take(),
            is_sampled,
        })
    }
}

/// What a `Deserialize` gave, and where it left its decoder. It crosses to and from the slow paths
/// in a box, so that neither the value nor the decoder need lie in memory on the hot path.
struct Pass<'de, V> {
    value: Result<V>,
    rest: &'de [u8],
    items_left: usize,
    search: Option<Box<Search>>,
    is_sampled: bool,
}

impl<'de> Decoder<'de, CAREFUL> {
    /// Makes passes over the value at `rest` until one stands. The `first` may have been made.
    #[cold]
    #[inline(never)]
    fn make_passes<V: Deserialize<'de>>(
        rest: &'de [u8],
        items_left: usize,
        repack: Option<Repack<V>>,
        warns_of_losses: bool,
        first: Option<Box<Pass<'de, V>>>,
    ) -> Box<Pass<'de, V>> {
        let make_pass = |search| {
            let (can_repack, search) = (repack.is_some(), ManuallyDrop::new(search));
            let mut decoder =
                Self { rest, depth: 0, items_left, can_repack, warns_of_losses, search };
            let value = V::deserialize(&mut decoder);
            decoder.end_pass(value, decoder.sample::<V>(rest))
        };
        let mut pass = first.unwrap_or_else(|| make_pass(None));
        loop {
            let bytes = &rest[..rest.len() - pass.rest.len()];
            let is_sampled = pass.is_sampled;
            if pass.search.is_none() && !is_sampled {
                return pass;
            }
            let attempt = Attempt { value: &pass.value, bytes, repack, is_sampled };
            match review(attempt, pass.search.take()) {
                Ok(None) => return pass,
                Ok(search) => {
                    drop(pass);
                    pass = make_pass(search);
                }
                Err(error) => {
                    pass.value = Err(error);
                    return pass;
                }
            }
        }
    }
}
