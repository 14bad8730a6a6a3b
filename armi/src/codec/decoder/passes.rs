//! Unpacks a whole value: in one pass on the hot path, and in more if a review asks for them.
//!
//! The passes reach the value through [`Unpacked`], so they are compiled once for all types.

use std::any::type_name;
use std::mem::ManuallyDrop;

use serde::Deserialize;

use super::{CAREFUL, Decoder};
use crate::codec::replay::{Repack, Replay};
use crate::codec::review::{Repacker, review};
use crate::codec::variants::Search;
use crate::codec::{Name, lossy, type_hash};
use crate::error::Result;

impl<'de, const MODE: u8> Decoder<'de, MODE> {
    /// Unpacks a whole value. It takes one pass, unless an enum in it turns out to skip variants.
    #[inline(always)]
    pub(in crate::codec) fn value<V: Deserialize<'de>>(
        &mut self,
        repack: Option<Repack<V>>,
    ) -> Result<V> {
        if const { MODE == CAREFUL } {
            return self.careful_value(repack);
        }
        let (rest, items_left) = (self.rest, self.items_left);
        let mut first = None;
        if !self.warns_of_losses {
            let value = V::deserialize(&mut *self);
            if self.search.is_none() {
                return value;
            }
            first = Some(Box::new(self.end_pass(value)));
        }
        let last = leave_hot_path(rest, items_left, self.warns_of_losses, repack, first);
        (self.rest, self.items_left) = (last.rest, last.items_left);
        last.value
    }

    /// Like [`value`](Self::value), without a copy of the `Deserialize` for the hot path.
    #[inline]
    pub(in crate::codec) fn careful_value<V: Deserialize<'de>>(
        &mut self,
        repack: Option<Repack<V>>,
    ) -> Result<V> {
        let mut slot = Slot { value: None, repack };
        let last = make_passes(self.rest, self.items_left, self.warns_of_losses, &mut slot, None);
        (self.rest, self.items_left) = (last.rest, last.items_left);
        slot.into_value(last.value)
    }

    #[inline(always)]
    fn end_pass<V>(&mut self, value: Result<V>) -> Pass<'de, V> {
        Pass { value, rest: self.rest, items_left: self.items_left, search: self.search.take() }
    }
}

/// What a `Deserialize` gave, and where it left its decoder. It crosses to and from the hot path in
/// a box, so that neither the value nor the decoder need lie in memory there.
struct Pass<'de, V> {
    value: Result<V>,
    rest: &'de [u8],
    items_left: usize,
    search: Option<Box<Search>>,
}

/// Holds the value of the latest pass.
struct Slot<V> {
    value: Option<V>,
    repack: Option<Repack<V>>,
}

impl<V> Slot<V> {
    #[inline(always)]
    fn into_value(self, outcome: Result<()>) -> Result<V> {
        outcome?;
        Ok(self.value.expect("a pass that succeeds leaves a value"))
    }
}

/// A [`Slot`] of any type.
trait Unpacked<'de> {
    /// Replaces the value by the one at the decoder.
    fn unpack(&mut self, decoder: &mut Decoder<'de, CAREFUL>) -> Result<()>;
    fn repack(&self, replay: &mut Replay<'_>) -> Result<()>;
    fn kind(&self) -> Kind;
}

struct Kind {
    name: Name,
    hash: u64,
    can_repack: bool,
}

impl<'de, V: Deserialize<'de>> Unpacked<'de> for Slot<V> {
    fn unpack(&mut self, decoder: &mut Decoder<'de, CAREFUL>) -> Result<()> {
        self.value = None;
        // A decoder of its own can stay in registers through a long sequence.
        let mut own = Decoder { search: ManuallyDrop::new(decoder.search.take()), ..*decoder };
        let value = V::deserialize(&mut own);
        *decoder = own;
        self.value = Some(value?);
        Ok(())
    }

    fn repack(&self, replay: &mut Replay<'_>) -> Result<()> {
        match (&self.value, self.repack) {
            (Some(value), Some(repack)) => repack(value, replay),
            _ => Ok(()),
        }
    }

    fn kind(&self) -> Kind {
        Kind { name: type_name::<V>(), hash: type_hash::<V>(), can_repack: self.repack.is_some() }
    }
}

#[cold]
#[inline(never)]
fn leave_hot_path<'de, V: Deserialize<'de>>(
    rest: &'de [u8],
    items_left: usize,
    warns_of_losses: bool,
    repack: Option<Repack<V>>,
    first: Option<Box<Pass<'de, V>>>,
) -> Box<Pass<'de, V>> {
    let mut slot = Slot { value: None, repack };
    let first = first.map(|first| {
        let Pass { value, rest, items_left, search } = *first;
        Pass { value: value.map(|value| slot.value = Some(value)), rest, items_left, search }
    });
    let Pass { value, rest, items_left, search } =
        make_passes(rest, items_left, warns_of_losses, &mut slot, first);
    Box::new(Pass { value: slot.into_value(value), rest, items_left, search })
}

/// Makes passes over the value at `rest` until one stands. The `first` may have been made.
fn make_passes<'de>(
    rest: &'de [u8],
    items_left: usize,
    warns_of_losses: bool,
    slot: &mut dyn Unpacked<'de>,
    first: Option<Pass<'de, ()>>,
) -> Pass<'de, ()> {
    let Kind { name, hash, can_repack } = slot.kind();
    let make_pass = |slot: &mut dyn Unpacked<'de>, search| {
        let search = ManuallyDrop::new(search);
        let mut decoder =
            Decoder { rest, depth: 0, items_left, can_repack, warns_of_losses, search };
        let outcome = slot.unpack(&mut decoder);
        decoder.end_pass(outcome)
    };
    let mut pass = first.unwrap_or_else(|| make_pass(slot, None));
    loop {
        let bytes = &rest[..rest.len() - pass.rest.len()];
        let is_sampled = warns_of_losses && lossy::sample(hash, bytes.len());
        if pass.search.is_none() && !is_sampled {
            return pass;
        }
        let repack = |replay: &mut Replay<'_>| slot.repack(replay);
        let repacker = (can_repack && pass.value.is_ok()).then(|| Repacker::new(&repack, bytes));
        let (error, sampled_type) = (pass.value.as_ref().err(), is_sampled.then_some(name));
        match review(error, bytes.len(), repacker, sampled_type, pass.search.take()) {
            Ok(None) => return pass,
            Ok(search) => pass = make_pass(slot, search),
            Err(error) => return Pass { value: Err(error), ..pass },
        }
    }
}
