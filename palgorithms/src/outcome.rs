//! Makes one member's error that of all.

use armi::{Error, Group, Result};

/// Collective: if any member's `outcome` is an error, all get that of the lowest rank. The message names
/// that rank, since the cause may be local to it, such as a full disk.
#[track_caller]
pub(crate) fn everywhere<T>(group: &Group, outcome: Result<T>) -> Result<T> {
    let describe = |error: Error| match group.size() {
        1 => (error.kind(), error.to_string()),
        _ => (error.kind(), format!("{error}, on rank {}", group.world_rank(group.rank()))),
    };
    let outcome = group.first_error(outcome.map_err(describe))?;
    outcome.map_err(|(kind, message)| Error::new(kind, message).on_every_member())
}
