//! What a location is told of its machine.

use armi::{Group, Result};

/// Prints the first location's memory and free memory, in bytes.
pub fn memory(world: &Group) -> Result<()> {
    super::report(world, format_args!("{} {}", world.memory(), world.free_memory()))
}
