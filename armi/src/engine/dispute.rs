//! Puts into words how two members disagree on a collective.

use serde::{Deserialize, Serialize};

use super::{Location, Operation};
use crate::error::{Error, ErrorKind};

/// One member's side of a disagreement.
#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    rank: usize,
    operation: String,
    site: String,
    /// The type and line of each recent registration.
    objects: Vec<(String, String)>,
}

impl Location {
    pub(super) fn describe_collective(&self) -> Option<Description> {
        let group = self.group(self.inside()?.group)?;
        let Operation { name, site, root, object, value_type, .. } = self.operation()?;
        let value = value_type.map(|name| format!(" of `{name}`")).unwrap_or_default();
        let root = root.map(|root| format!(" with root {root}")).unwrap_or_default();
        let object =
            object.map(|object| format!(" (the group's object {object})")).unwrap_or_default();
        let objects = group
            .objects
            .borrow()
            .recent
            .iter()
            .map(|r| (r.type_name.to_owned(), r.site.to_string()))
            .collect();
        Some(Description {
            rank: self.rank,
            operation: format!("{name}{value}{object}{root}"),
            site: site.to_string(),
            objects,
        })
    }

    pub(super) fn settle_dispute(&self, theirs: &Description) {
        // We are inside the collective, since it cannot end without the one who disputes it.
        let Some(ours) = self.describe_collective() else { return };
        let mut sides = [&ours, theirs];
        sides.sort_by_key(|side| side.rank);
        let first_difference = (0..sides[0].objects.len().max(sides[1].objects.len()))
            .find(|&i| {
                sides[0].objects.get(i).map(|o| &o.0) != sides[1].objects.get(i).map(|o| &o.0)
            })
            .filter(|_| ours.operation == theirs.operation);
        let [first, second] = sides.map(|Description { rank, operation, site, objects }| {
            match first_difference.map(|i| objects.get(i)) {
                Some(Some((name, site))) => format!("rank {rank} registered a `{name}` at {site}"),
                Some(None) => {
                    format!("rank {rank} reached {operation} at {site} without that registration")
                }
                None => format!("rank {rank} is in {operation} at {site}"),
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
        self.fail(Error::new(
            ErrorKind::Mismatch,
            format_args!("members disagree on a collective: {first}, but {second}{hint}"),
        ));
    }
}
