//! Finds the shared data that a value mentions, by watching it being packed.

use std::cell::RefCell;

use serde::Serialize;

use super::packed::Packed;
use super::state::CellId;
use crate::{Error, ErrorKind, Result, codec};

struct Collector {
    found: Vec<CellId>,
    blanks: bool,
}

thread_local! {
    static COLLECTOR: RefCell<Option<Collector>> = const { RefCell::new(None) };
}

/// Puts back the earlier collector, also if a `Serialize` panics.
struct Restore(Option<Collector>);

impl Drop for Restore {
    fn drop(&mut self) {
        COLLECTOR.set(self.0.take());
    }
}

/// Notes a cell that is being packed, and returns what to write for it.
pub(super) fn note(cell: CellId) -> CellId {
    COLLECTOR.with_borrow_mut(|collector| {
        let Some(collector) = collector else { return cell };
        collector.found.push(cell);
        if collector.blanks { CellId::default() } else { cell }
    })
}

fn collect<B>(blanks: bool, pack: impl FnOnce() -> Result<B>) -> Result<(B, Vec<CellId>)> {
    let _restore = Restore(COLLECTOR.replace(Some(Collector { found: Vec::new(), blanks })));
    let bytes = pack()?;
    Ok((bytes, COLLECTOR.take().map_or_else(Vec::new, |collector| collector.found)))
}

/// The packed value, and the cells that it mentions, in order.
pub(super) fn pack(value: &impl Serialize) -> Result<(Vec<u8>, Vec<CellId>)> {
    collect(false, || codec::to_bytes(value))
}

/// Like [`pack`], with zeros in place of each cell's name, which differs from run to run.
pub(super) fn pack_blanked(value: &impl Serialize) -> Result<(Vec<u8>, Vec<CellId>)> {
    collect(true, || codec::to_bytes(value))
}

/// Packs what `task` returned.
pub(super) fn pack_result(value: &impl Serialize, task: &str) -> Result<Packed> {
    let (bytes, cells) = collect(false, || Packed::of(value))?;
    if cells.is_empty() {
        return Ok(bytes);
    }
    let message = format!(
        "the result of `{task}` holds a `Shared`, which cannot be returned: return the value, or \
         have the waiter make the `Shared` and pass it down"
    );
    Err(Error::new(ErrorKind::Misuse, message))
}
