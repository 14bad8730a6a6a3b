//! Collectives whose lines differ between the members.

use armi::{Group, Result};

/// The odd ranks make two calls of each kind in the other order, three times over.
pub fn opposite_orders(world: &Group) -> Result<()> {
    let count = || world.all_reduce(1_u64, |a, b| a + b);
    let bytes = || world.all_reduce(1000_u64, |a, b| a + b);
    let left = || world.register(0_u64);
    let right = || world.register(1_u64);
    for _ in 0..3 {
        if world.rank().is_multiple_of(2) {
            drop((count()?, bytes()?, left(), right()));
        } else {
            drop((bytes()?, count()?, right(), left()));
        }
        world.fence()?;
    }
    Ok(())
}

/// Each rank in turn is the root, and has lines of its own for that.
pub fn lines_of_their_own(world: &Group) -> Result<()> {
    for root in 0..world.size() {
        let _common = world.register(0);
        if world.rank() == root {
            world.broadcast(root, Some(7))?;
            world.barrier()?;
            drop(world.register(1));
        } else {
            world.broadcast::<i32>(root, None)?;
            world.barrier()?;
            drop(world.register(2));
        }
        world.fence()?;
    }
    Ok(())
}
