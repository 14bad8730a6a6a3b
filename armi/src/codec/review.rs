//! The slow path after a value has been unpacked: is it the one that was packed?

use std::any::type_name;

use super::replay::{Ending, Replay};
use super::variants::{Search, Verdict};
use super::{Name, lossy};
use crate::error::{Error, Result};

/// Runs a value's `Serialize` into a replay.
pub(super) type Repack<V> = fn(&V, &mut Replay<'_>);

/// One pass of a `Deserialize` over `bytes`.
pub(super) struct Attempt<'a, V> {
    pub value: &'a Result<V>,
    pub bytes: &'a [u8],
    pub repack: Option<Repack<V>>,
    /// Whether to look for a loss in it.
    pub is_sampled: bool,
}

/// Packs the unpacked value again, as often as asked.
pub(super) struct Repacker<'a> {
    repack: &'a dyn Fn(&mut Replay<'_>),
    bytes: &'a [u8],
    /// Some `Serialize` take the contents out of their value, which must then be unpacked anew.
    has_spoilt_value: bool,
}

impl<'a> Repacker<'a> {
    pub fn replay(&mut self, limit: usize, lists_variants: bool) -> Replay<'a> {
        let mut first = Replay::new(self.bytes, limit, lists_variants);
        (self.repack)(&mut first);
        self.has_spoilt_value |= first.ending() == Ending::Panicked || {
            let mut second = Replay::new(self.bytes, limit, false);
            (self.repack)(&mut second);
            !second.is_like(&first)
        };
        first
    }
}

/// Returns the search for another pass, or `None` if this pass stands.
#[cold]
#[inline(never)]
pub(super) fn review<V>(
    attempt: Attempt<'_, V>,
    search: Option<Box<Search>>,
) -> Result<Option<Box<Search>>> {
    let Attempt { value, bytes, repack, is_sampled } = attempt;
    let repack = value.as_ref().ok().zip(repack);
    let repack = repack.map(|(value, repack)| move |replay: &mut Replay<'_>| repack(value, replay));
    let repacker =
        repack.as_ref().map(|repack| Repacker { repack, bytes, has_spoilt_value: false });
    judge(value.as_ref().err(), bytes.len(), repacker, is_sampled.then(type_name::<V>), search)
}

/// Not generic, so that it is compiled once.
fn judge(
    error: Option<&Error>,
    length: usize,
    mut repacker: Option<Repacker<'_>>,
    sampled_type: Option<Name>,
    mut search: Option<Box<Search>>,
) -> Result<Option<Box<Search>>> {
    if let Some(begun) = &mut search {
        if begun.is_over() {
            return Ok(None);
        }
        match begun.judge(error, length, repacker.as_mut()) {
            Verdict::Keep => {}
            Verdict::Refuse(error) => return Err(error),
            Verdict::Retry => return Ok(search),
        }
    }
    let Some(mut repacker) = repacker else { return Ok(None) };
    if let Some(name) = sampled_type.filter(|_| !repacker.has_spoilt_value) {
        let replay = repacker.replay(lossy::MOST_COMPARED, false);
        if replay.has_changed() {
            lossy::warn_of_change(replay.culprit().unwrap_or(name));
        }
    }
    Ok(repacker.has_spoilt_value.then(|| {
        let mut search = search.unwrap_or_default();
        search.end();
        search
    }))
}
