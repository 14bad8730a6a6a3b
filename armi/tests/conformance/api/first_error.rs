//! Agreeing on the first error of any member.

use armi::{Group, Result};

fn all_get_the_error_of_the_lowest_rank_or_keep_their_values(world: &Group) -> Result<()> {
    let rank = world.rank();
    for lowest in 0..=world.size() {
        let outcome = if rank < lowest { Ok(rank) } else { Err(rank) };
        let expected = if lowest == world.size() { Ok(rank) } else { Err(lowest) };
        assert_eq!(world.first_error(outcome)?, expected);
    }
    Ok(())
}

testkit::everywhere!(all_get_the_error_of_the_lowest_rank_or_keep_their_values);
