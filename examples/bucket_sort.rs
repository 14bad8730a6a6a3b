//! The bare idea: send each key to its owner with a call of its own, fence, and sort what came.

use armi::{Error, Result};
use armi_examples::random;
use clap::Parser;

/// Sorts random keys by sending them, one call each, to the location that owns their range.
#[derive(Parser)]
struct Options {
    /// How many keys to sort
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    keys: usize,
}

fn main() -> Result<()> {
    let Options { keys } = Options::parse();
    armi::run(|world| {
        let owner = |key: u64| ((u128::from(key) * world.size() as u128) >> 64) as usize;

        let bucket = world.register(Vec::<u64>::new());
        for index in (world.rank()..keys).step_by(world.size()) {
            let key = random(0, index as u64);
            bucket.async_rmi(owner(key), Vec::push, key);
        }
        world.fence()?;
        bucket.local_mut().sort_unstable();

        let sorted = bucket.local();
        let at_home = sorted.iter().filter(|&&key| owner(key) == world.rank()).count();
        if world.all_reduce(at_home, |a, b| a + b)? != keys {
            return Err(Error::other("some keys did not reach their owners"));
        }
        world.println_once(format_args!("sorted {keys} keys on {} locations", world.size()))
    })
}
