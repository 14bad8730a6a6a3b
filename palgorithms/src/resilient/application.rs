//! What the executor runs.

use armi::survey::Move;
use armi::{Group, Result};
use pcontainers::snapshot::{Checkpoint, Restore};

/// An iterative computation that can go back to a checkpoint.
///
/// The methods that return a `Result` are collective over the *workers*: the group that
/// [`start`](Self::start) or [`restore`](Self::restore) was last given. They pass a loss on with `?`.
/// The others are local, and must not wait.
/// Any of them may run again after a loss, so all that steps change belongs in the state.
pub trait Application {
    /// The distributed objects of one group of workers. A loss drops them.
    type State;
    /// What each worker has at the end.
    type Output;

    /// Makes the state before the first step.
    fn start(&mut self, workers: &Group) -> Result<Self::State>;

    /// Takes one step. The first is `iteration` 0.
    fn step(&mut self, state: &mut Self::State, iteration: u64) -> Result<()>;

    /// Whether to stop after so many steps. All workers must answer alike.
    fn is_finished(&mut self, state: &Self::State, iterations: u64) -> Result<bool>;

    /// Adds the state to a checkpoint.
    fn checkpoint(&mut self, state: &Self::State, to: &mut Checkpoint<'_>) -> Result<()>;

    /// Makes the state again, on `from.group()`.
    fn restore(&mut self, from: &Restore<'_>) -> Result<Self::State>;

    /// Takes the result out of the last state. Collective work on it, such as writing a file, is
    /// safe from losses only here.
    fn finish(&mut self, state: Self::State) -> Result<Self::Output>;

    /// Asked after each step: the world ranks of other workers to go on with, say without one that
    /// has become slow. All workers must answer alike. The state moves there through a checkpoint,
    /// and whoever is left out idles as a spare.
    fn review(&mut self, _state: &Self::State, _iterations: u64) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }

    /// For a [contract](super::Executor::contract): about how many steps remain after so many. By
    /// default as many again. Local.
    fn steps_left(&self, iterations: u64) -> u64 {
        iterations
    }

    /// For a contract: the bytes that each of so many workers needs, its checkpoints included. No
    /// move goes where they do not fit. Local.
    fn memory(&self, _workers: usize) -> u64 {
        0
    }

    /// Tells every worker that the contract moves the work, and why. The ranks are those of the
    /// survivors.
    fn on_move(&mut self, _workers: &Group, _advice: &Move<()>) {}

    /// Tells every survivor, idle or not, that all have agreed on the loss of these world ranks.
    fn on_loss(&mut self, _survivors: &Group, _lost: &[usize]) {}

    /// Tells every worker that it goes on with this iteration: after a loss or a move, or from a
    /// folder.
    fn on_resume(&mut self, _workers: &Group, _iteration: u64) {}
}
