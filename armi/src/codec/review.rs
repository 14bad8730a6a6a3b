//! The slow path after a value has been unpacked: is it the one that was packed?

use super::replay::{Ending, Replay};
use super::variants::{Search, Verdict};
use super::{Name, lossy};
use crate::error::{Error, Result};

/// Packs the unpacked value again, as often as asked.
pub(super) struct Repacker<'a> {
    repack: &'a dyn Fn(&mut Replay<'_>) -> Result<()>,
    bytes: &'a [u8],
    /// Some `Serialize` take the contents out of their value, which must then be unpacked anew.
    has_spoilt_value: bool,
}

impl<'a> Repacker<'a> {
    pub fn new(repack: &'a dyn Fn(&mut Replay<'_>) -> Result<()>, bytes: &'a [u8]) -> Self {
        Self { repack, bytes, has_spoilt_value: false }
    }

    pub fn replay(&mut self, limit: usize, lists_variants: bool) -> Replay<'a> {
        let mut first = Replay::new(self.bytes, limit, lists_variants);
        first.run(self.repack);
        self.has_spoilt_value |= first.ending() == Ending::Panicked || {
            let mut second = Replay::new(self.bytes, limit, false);
            second.run(self.repack);
            !second.is_like(&first)
        };
        first
    }
}

/// Judges one pass of a `Deserialize` over `length` bytes, and looks for a loss in it if its type is
/// given. Returns the search for another pass, or `None` if this pass stands.
#[cold]
pub(super) fn review(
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
