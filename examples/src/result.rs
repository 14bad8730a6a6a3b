//! Printing the result of a resilient run.

use armi::{Group, Result};

/// Has the first of the `survivors` run `print`, and fails if it is lost before the others know that
/// it is done. The run would survive that loss, and succeed with its result cut short. Collective
/// over all survivors of the run; waits.
pub fn print_result(survivors: &Group, print: impl FnOnce() -> Result<()>) -> Result<()> {
    // A rank that dies as a recovery ends may have another group than the rest, and take itself for the first.
    survivors.recover()?;
    if survivors.rank() == 0 {
        print()?;
    }
    survivors.recover()?;
    if survivors.is_lost(0) {
        return Err(survivors.loss_of(0, "it was printing the result, which may be incomplete"));
    }
    Ok(())
}
