//! The vertex from which a search starts.

use armi::{Error, Group, Result};
use pcontainers::graph::{Slot, Topology};

/// The source's slot on its owner, and `None` elsewhere. Collective; an error is the same on every
/// member.
#[track_caller]
pub(super) fn find(group: &Group, topology: &Topology, source: u64) -> Result<Option<Slot>> {
    group.agree("the source of a search", source)?;
    let slot = topology.owned_slot(source);
    if !group.all_reduce(slot.is_some(), |a, b| a || b)? {
        return Err(missing(source, topology.vertex_count()));
    }
    Ok(slot)
}

#[track_caller]
pub(super) fn missing(source: u64, vertices: usize) -> Error {
    Error::misuse(format!("the source {source} is not among the {vertices} vertices of the graph"))
}
