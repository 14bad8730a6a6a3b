//! Makes one member's error that of all.

use armi::{Error, Group, Result};

/// Collective: if any member's `outcome` is an error, all get that of the lowest rank. The message names
/// that rank, since the cause may be local to it, such as a full disk.
#[track_caller]
pub(crate) fn everywhere<T>(group: &Group, outcome: Result<T>) -> Result<T> {
    share_error(group, outcome.as_ref().map(drop).map_err(Error::clone))?;
    outcome
}

/// Not generic, so that a user's program need not compile it.
#[track_caller]
fn share_error(group: &Group, outcome: Result<()>) -> Result<()> {
    let describe = |error: Error| {
        let message = match group.size() {
            1 => error.to_string(),
            _ => format!("{error}, on rank {}", group.world_rank(group.rank())),
        };
        Error::new(error.kind(), message).with_source(error).on_every_member()
    };
    group.first_error(outcome.map_err(describe))?
}
