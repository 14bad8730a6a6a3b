//! What the executor runs.

use armi::survey::Move;
use armi::{Group, Result};
use pcontainers::snapshot::{Checkpoint, Restore};

/// An iterative computation that can go back to a checkpoint. The [module](super) has an example.
///
/// The methods that return a `Result` are collective over the *workers*, and may wait. The workers are the
/// group that [`start`](Self::start) or [`restore`](Self::restore) was last given. When a location is lost,
/// these methods get an error, which they pass on with `?`. The other methods are local, and must not wait.
///
/// Any method may run again after a loss. So everything that the steps change belongs in the state.
pub trait Application {
    /// The distributed objects that one group of workers works on. They are dropped after a loss.
    type State;
    /// What each worker has at the end.
    type Output;

    /// Makes the state before the first step.
    fn start(&mut self, workers: &Group) -> Result<Self::State>;

    /// Takes one step. The first is `iteration` 0.
    fn step(&mut self, state: &mut Self::State, iteration: u64) -> Result<()>;

    /// Whether to stop, now that `iterations` steps are done. All workers must give the same answer.
    fn is_finished(&mut self, state: &Self::State, iterations: u64) -> Result<bool>;

    /// Adds the state to a checkpoint.
    fn checkpoint(&mut self, state: &Self::State, to: &mut Checkpoint<'_>) -> Result<()>;

    /// Makes the state from a checkpoint, on the workers `from.group()`.
    fn restore(&mut self, from: &Restore<'_>) -> Result<Self::State>;

    /// Takes the result out of the last state. Do any collective work on the result here, such as writing a
    /// file: once this has returned, the executor no longer recovers from a loss for you.
    fn finish(&mut self, state: Self::State) -> Result<Self::Output>;

    /// Lets the application change its workers after each step, for example to leave out one that has become
    /// slow. Return the world ranks of the new workers, or `None` to keep the present ones. All workers must
    /// give the same answer. The state moves through a checkpoint, and a rank that is left out becomes an idle
    /// spare.
    fn review(&mut self, _state: &Self::State, _iterations: u64) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }

    /// Estimates how many steps remain when `iterations` are done, for a [contract](super::Executor::contract).
    /// By default, as many remain as are done. Local.
    fn steps_left(&self, iterations: u64) -> u64 {
        iterations
    }

    /// The bytes that each worker needs if there are so many workers, its checkpoints included. A contract
    /// never moves the work to ranks that lack this memory. Local.
    fn memory(&self, _workers: usize) -> u64 {
        0
    }

    /// Tells every worker that the contract is about to move the work, and why. The ranks in the advice are
    /// ranks in the group of all survivors.
    fn on_move(&mut self, _workers: &Group, _advice: &Move<()>) {}

    /// Tells every survivor, idle or not, that all have agreed on the loss of these world ranks.
    fn on_loss(&mut self, _survivors: &Group, _lost: &[usize]) {}

    /// Tells every worker the iteration with which it goes on. This happens after a loss, after a move, and
    /// when a run resumes from a folder.
    fn on_resume(&mut self, _workers: &Group, _iteration: u64) {}
}
