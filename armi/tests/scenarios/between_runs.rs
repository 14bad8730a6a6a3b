//! A process that ends between two runs, while the others wait for it in the second.

use armi::{Error, Result, Runtime};

/// The last process returns `ending` from `main`.
fn last_process_ends(ending: Result<()>) -> Result<()> {
    let is_last = Runtime::from_env()?.run(|world| Ok(world.rank() == world.size() - 1))?;
    if is_last.contains(&true) { ending } else { armi::run(|world| world.barrier()) }
}

pub fn error() -> Result<()> {
    last_process_ends(Err(Error::other("out of cheese")))
}

pub fn exit() -> Result<()> {
    last_process_ends(Ok(()))
}
