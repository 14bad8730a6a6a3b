//! Warns when members make the same collective calls in different orders.
//!
//! Calls of one kind and type match whatever their lines, and that is legal: the root of a broadcast
//! often has a line of its own. But when two members both use the same lines, and in another order,
//! each gets the wrong values without an error. Only the simulator and debug builds look for this.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;

use super::operation::Operation;
use crate::engine::dispatch::Registration;
use crate::engine::hash::hash_of;
use crate::engine::messages::{Digests, LineTag};
use crate::error::Site;

fn hash_of_line(site: Site) -> u64 {
    hash_of((site.file(), site.line(), site.column()))
}

pub(crate) fn line_tag(site: Site) -> LineTag {
    LineTag((hash_of_line(site) >> (u64::BITS - LineTag::BITS)) as u16)
}

/// The lines that we and one partner have used, when they differed, for one kind of collective.
#[derive(Default)]
struct Lines {
    ours: BTreeMap<LineTag, Site>,
    theirs: BTreeSet<LineTag>,
}

/// By group, partner, and the hash of the operation.
#[derive(Default)]
pub(crate) struct CallOrder(BTreeMap<(u64, usize, u64), Lines>);

impl CallOrder {
    /// Notes that our line met another, and warns if each of us has been at the other's before.
    pub fn note(&mut self, group: u64, partner: usize, ours: Operation, theirs: LineTag) {
        let lines = self.0.entry((group, partner, ours.hash)).or_default();
        lines.ours.insert(line_tag(ours.site), ours.site);
        lines.theirs.insert(theirs);
        if let Some(&other) = lines.ours.get(&theirs)
            && lines.theirs.contains(&line_tag(ours.site))
        {
            warn(&format!("call the `{}`", ours.name), [ours.site, other]);
        }
    }
}

/// `None` for too few to have an order.
pub(crate) fn digests(registrations: &[Registration]) -> Option<Digests> {
    let lines = || registrations.iter().map(|registration| hash_of_line(registration.site));
    (registrations.len() > 1).then(|| Digests {
        in_any_order: lines().fold(0, u64::wrapping_add) as u32,
        in_order: lines().fold(0, |digest, line| hash_of((digest, line))) as u32,
    })
}

/// Warns if another member has made the same registrations in another order.
pub(crate) fn compare_registrations(ours: &[Registration], theirs: Digests) {
    if let Some(own) = digests(ours)
        && own.in_any_order == theirs.in_any_order
        && own.in_order != theirs.in_order
    {
        // Objects of different types in another order are an error, so the culprits have twins.
        let twins = ours.iter().filter(|one| {
            ours.iter().any(|other| other.type_name == one.type_name && other.site != one.site)
        });
        warn("make the objects or containers", twins.map(|twin| twin.site));
    }
}

/// Prints the warning, unless this process has done so for these lines.
fn warn(what: &str, lines: impl IntoIterator<Item = Site>) {
    static WARNED: Mutex<BTreeSet<BTreeSet<Site>>> = Mutex::new(BTreeSet::new());
    let lines = BTreeSet::from_iter(lines);
    let list = Vec::from_iter(lines.iter().map(|site| site.to_string())).join(" and ");
    if WARNED.lock().insert(lines) {
        eprintln!(
            "armi: warning: members {what} at {list} in different orders. They are matched by order and not by line, so their values are mixed up. Every member must use the same order."
        );
    }
}
