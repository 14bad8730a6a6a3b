//! Puts into words how two members disagree on a collective.

use super::operation::Operation;
use crate::engine::dispatch::Registration;
use crate::engine::membership::GroupInfo;
use crate::engine::messages::MismatchReport;
use crate::engine::user_call::UserCall;
use crate::error::{Error, ErrorKind};

/// This member's side. `recent` are its registrations since the group's last fence.
pub(crate) fn own_side(
    group: &GroupInfo,
    operation: Operation,
    within: Option<UserCall>,
    recent: &[Registration],
) -> MismatchReport {
    let Operation { name, site, root, object, value_type, .. } = operation;
    let value = value_type.map(|name| format!(" of `{name}`")).unwrap_or_default();
    let root = root.map(|root| format!(" with root {root}")).unwrap_or_default();
    let object = object.map(|object| format!(" (the group's object {object})")).unwrap_or_default();
    let made = |object: &Registration| match object.within {
        Some(call) => format!("in {call}"),
        None => format!("at {}", object.site),
    };
    MismatchReport {
        group: group.id(),
        rank: group.world_rank(group.rank()),
        operation: format!("{name}{value}{object}{root}"),
        within: within.map(|call| call.name.to_owned()),
        site: within.map_or(site, |call| call.site).to_string(),
        objects: recent.iter().map(|it| (it.type_name.to_owned(), made(it))).collect(),
    }
}

pub(crate) fn mismatch(ours: &MismatchReport, theirs: &MismatchReport) -> Error {
    let mut sides = [ours, theirs];
    sides.sort_by_key(|side| side.rank);
    let first_difference = (0..sides[0].objects.len().max(sides[1].objects.len()))
        .find(|&i| sides[0].objects.get(i).map(|o| &o.0) != sides[1].objects.get(i).map(|o| &o.0))
        .filter(|_| ours.operation == theirs.operation);
    let [first, second] =
        sides.map(|MismatchReport { rank, operation, within, site, objects, .. }| {
            let called = match within {
                // Only the collective inside can tell two calls of one operation apart.
                Some(name)
                    if ours.within == theirs.within && ours.operation != theirs.operation =>
                {
                    format!("{name} at {site}, in its {operation}")
                }
                Some(name) => format!("{name} at {site}"),
                None => format!("{operation} at {site}"),
            };
            match first_difference.map(|i| objects.get(i)) {
                Some(Some((name, made))) => format!("rank {rank} registered a `{name}` {made}"),
                Some(None) => format!("rank {rank} reached {called} without that registration"),
                None => format!("rank {rank} is in {called}"),
            }
        });
    let hint = match first_difference {
        Some(_) => {
            "\nmaking an object or a container is collective: every member must make the same ones in the same order"
        }
        None if ours.operation == theirs.operation => ", after registering other objects",
        None => {
            "\nevery member must make the same collective calls in the same order: is one of these under a condition, or in a loop, that depends on the rank?"
        }
    };
    Error::new(
        ErrorKind::Mismatch,
        format_args!("members disagree on a collective: {first}, but {second}{hint}"),
    )
}
