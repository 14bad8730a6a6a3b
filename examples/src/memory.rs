//! Refuses a generated problem that cannot fit, before the system ends the job for it.

use armi::{Error, Group, Result};

/// An error unless the members together have the `bytes` of free memory that `what` needs at least.
/// Collective; waits.
#[track_caller]
pub fn check_memory(group: &Group, what: &str, bytes: u64) -> Result<()> {
    let there = group.all_reduce(group.free_memory(), u64::saturating_add)?;
    if bytes <= there {
        return Ok(());
    }
    let [needed, there] = [bytes, there].map(indicatif::HumanBytes);
    Err(Error::other(format!(
        "{what} needs at least {needed}, but the locations have {there} free"
    )))
}
