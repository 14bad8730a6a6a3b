//! Finds the shared data that a value mentions, by watching it being packed.

use std::cell::RefCell;

use serde::Serialize;

use super::packed::Packed;
use super::state::CellId;
use crate::{Error, ErrorKind, Result, codec};

struct Watch {
    found: Vec<CellId>,
    blanks: bool,
}

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Puts back the earlier watch, also if a `Serialize` panics.
struct Restore(Option<Watch>);

impl Drop for Restore {
    fn drop(&mut self) {
        WATCH.set(self.0.take());
    }
}

/// Notes a cell that is being packed, and returns what to write for it.
pub(super) fn note(cell: CellId) -> CellId {
    WATCH.with_borrow_mut(|watch| {
        let Some(watch) = watch else { return cell };
        watch.found.push(cell);
        if watch.blanks { CellId::default() } else { cell }
    })
}

fn watch<B>(blanks: bool, pack: impl FnOnce() -> Result<B>) -> Result<(B, Vec<CellId>)> {
    let _restore = Restore(WATCH.replace(Some(Watch { found: Vec::new(), blanks })));
    let bytes = pack()?;
    Ok((bytes, WATCH.take().map_or_else(Vec::new, |watch| watch.found)))
}

/// The packed value, and the cells that it mentions, in order.
pub(super) fn pack(value: &impl Serialize) -> Result<(Vec<u8>, Vec<CellId>)> {
    watch(false, || codec::to_bytes(value))
}

/// Like [`pack`], with zeros in place of each cell's name, which differs from run to run.
pub(super) fn pack_blanked(value: &impl Serialize) -> Result<(Vec<u8>, Vec<CellId>)> {
    watch(true, || codec::to_bytes(value))
}

/// Packs what `task` returned.
pub(super) fn pack_result(value: &impl Serialize, task: &str) -> Result<Packed> {
    let (bytes, cells) = watch(false, || Packed::of(value))?;
    if cells.is_empty() {
        return Ok(bytes);
    }
    let message = format!(
        "the result of `{task}` holds a `Shared`, which cannot be returned: return the value, or \
         have the waiter make the `Shared` and pass it down"
    );
    Err(Error::new(ErrorKind::Misuse, message))
}
