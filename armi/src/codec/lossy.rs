//! Warnings about types that do not come back as they were packed.
//!
//! Such a value changes only when it travels, so a result depends on the number of locations. That
//! can be deliberate, which is why it is no error. Each process warns once for each type.

use std::cell::Cell;
use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::{Name, is_derived};

/// How many bytes at the front of a value are compared.
pub(super) const MOST_COMPARED: usize = 256 << 10;

/// A thread checks about this many bytes of each type, and from then on one part in `SHARE`.
const FIRST_BYTES: i64 = 32 << 10;
const SHARE: i64 = 64;
/// What checking a value costs beside its bytes.
const OVERHEAD: i64 = 64;
const TYPES_PER_THREAD: usize = 64;

thread_local! {
    static IS_ASKED_FOR: Cell<bool> = const { Cell::new(false) };
    /// The hash of a type, and how many more of its bytes may be checked.
    static BUDGETS: [Cell<(u64, i64)>; TYPES_PER_THREAD] =
        const { [const { Cell::new((0, 0)) }; TYPES_PER_THREAD] };
}

/// Turns the warnings on in a release build, as the simulator does for its locations.
pub(crate) fn warn_of_losses_on_this_thread() {
    IS_ASKED_FOR.set(true);
}

#[inline(always)]
pub(super) fn warns_here() -> bool {
    cfg!(debug_assertions) || IS_ASKED_FOR.get()
}

/// Whether to check this value of `length` bytes.
#[cold]
#[inline(never)]
pub(super) fn sample(type_hash: u64, length: usize) -> bool {
    BUDGETS.with(|budgets| {
        let entry = &budgets[type_hash as usize % TYPES_PER_THREAD];
        let (owner, budget) = entry.get();
        let budget = if owner == type_hash { budget } else { FIRST_BYTES };
        let cost = length.min(MOST_COMPARED) as i64 + OVERHEAD;
        entry.set((type_hash, if budget > 0 { budget - cost } else { budget + cost / SHARE }));
        budget > 0
    })
}

pub(super) fn warn_of_change(name: Name) {
    warn_once(
        name,
        "changes each time that it is packed and unpacked, so results can depend on the number of \
         locations. Unless that is meant, make its Deserialize the inverse of its Serialize: give \
         each `deserialize_with` a matching `serialize_with`, or convert the data after reading it",
    );
}

#[cold]
#[inline(never)]
pub(super) fn warn_of_skipped_fields(name: Name, visitor: Name) {
    // A Deserialize written by hand may well work the other fields out.
    if is_derived(visitor) {
        warn_once(
            name,
            "has a field that serde skips. The field is reset only in the values that travel, so \
             results can depend on the number of locations. Unless that is meant, remove its \
             `#[serde(skip)]`, or work the field out on arrival with `#[serde(from = \"..\")]`",
        );
    }
}

fn warn_once(name: Name, warning: &str) {
    static WARNED: Mutex<BTreeSet<Name>> = Mutex::new(BTreeSet::new());
    if WARNED.lock().insert(name) {
        // In one piece, so that the lines of several processes do not mix.
        let line = format!("armi: warning: `{name}` {warning}.\n");
        eprint!("{line}");
    }
}

/// The room that the unpacked fields of a struct take. Serde does not tell of a skipped field, but
/// the struct's size gives it away, unless it fits into the padding.
pub(super) struct FieldSizes {
    alignment: usize,
    /// As Rust lays fields out, with no gaps between them.
    reordered: usize,
    /// As `repr(C)` does.
    in_order: usize,
}

impl FieldSizes {
    #[inline(always)]
    pub fn of<Struct>() -> Self {
        Self { alignment: align_of::<Struct>(), reordered: 0, in_order: 0 }
    }

    #[inline(always)]
    pub fn add<Field>(&mut self) {
        let alignment = align_of::<Field>().min(self.alignment);
        self.reordered += size_of::<Field>();
        self.in_order = round_up(self.in_order, alignment) + size_of::<Field>();
    }

    #[inline(always)]
    pub fn leave_room_in<Struct>(&self) -> bool {
        size_of::<Struct>() > round_up(self.reordered, align_of::<Struct>())
            && size_of::<Struct>() != round_up(self.in_order, align_of::<Struct>())
    }
}

/// Unlike `next_multiple_of`, this never divides.
#[inline(always)]
fn round_up(size: usize, power_of_two: usize) -> usize {
    (size + power_of_two - 1) & !(power_of_two - 1)
}
