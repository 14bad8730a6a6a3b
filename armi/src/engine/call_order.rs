//! Warns when members make the same collective calls in different orders.
//!
//! Calls of one kind and type match whatever their lines, and that is legal: the root of a broadcast
//! often has a line of its own. But when two members both use the same lines, and in another order,
//! each gets the wrong values without an error. Only the simulator and debug builds look for this.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::operation::hash_of;
use super::piece::Registration;
use crate::error::Site;

fn hash_of_line(site: Site) -> u64 {
    hash_of((site.file(), site.line(), site.column()))
}

/// Stands for a line of the program in the steps of a collective.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct LineTag(pub u16);

impl LineTag {
    pub const BITS: u32 = 15;

    pub fn of(site: Site) -> Self {
        Self((hash_of_line(site) >> (u64::BITS - Self::BITS)) as u16)
    }
}

/// The lines that we and one partner have used, when they differed, for one kind of collective.
#[derive(Default)]
struct Lines {
    ours: BTreeMap<LineTag, Site>,
    theirs: BTreeSet<LineTag>,
}

/// By group, partner, and the hash of the operation.
#[derive(Default)]
pub(super) struct CallOrder(BTreeMap<(u64, usize, u64), Lines>);

impl CallOrder {
    /// Notes that our line met another. If each of us has been at the other's before, returns theirs.
    pub fn note(&mut self, key: (u64, usize, u64), ours: Site, theirs: LineTag) -> Option<Site> {
        let lines = self.0.entry(key).or_default();
        lines.ours.insert(LineTag::of(ours), ours);
        lines.theirs.insert(theirs);
        lines.ours.get(&theirs).copied().filter(|_| lines.theirs.contains(&LineTag::of(ours)))
    }
}

/// Hashes of the lines of some registrations.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Digests {
    in_any_order: u32,
    in_order: u32,
}

impl Digests {
    /// `None` for too few to have an order.
    pub fn of(registrations: &[Registration]) -> Option<Self> {
        let lines = || registrations.iter().map(|registration| hash_of_line(registration.site));
        (registrations.len() > 1).then(|| Self {
            in_any_order: lines().fold(0, u64::wrapping_add) as u32,
            in_order: lines().fold(0, |digest, line| hash_of((digest, line))) as u32,
        })
    }

    pub fn is_reordering_of(self, other: Self) -> bool {
        self.in_any_order == other.in_any_order && self.in_order != other.in_order
    }
}

/// Prints the warning, unless this process has done so for these lines.
pub(super) fn warn(what: &str, lines: impl IntoIterator<Item = Site>) {
    static WARNED: Mutex<BTreeSet<BTreeSet<Site>>> = Mutex::new(BTreeSet::new());
    let lines = BTreeSet::from_iter(lines);
    let list = Vec::from_iter(lines.iter().map(|site| site.to_string())).join(" and ");
    if WARNED.lock().insert(lines) {
        eprintln!(
            "armi: warning: members {what} at {list} in different orders. They are matched by order and not by line, so their values are mixed up. Every member must use the same order."
        );
    }
}
