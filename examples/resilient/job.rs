//! What the three algorithms share, as an application for the executor.

use std::marker::PhantomData;

use armi::{Error, Group, Result};
use armi_examples::{Progress, say};
use palgorithms::resilient::Application;
use pcontainers::io;
use pcontainers::snapshot::{Checkpoint, Restore, Snapshot};

use crate::Options;
use crate::identity::is_stream;

/// An algorithm with its data.
pub trait Model: Snapshot {
    fn new(workers: &Group, options: &Options) -> Result<Self>;

    fn step(&mut self) -> Result<()>;

    /// Checks the result, and says how good it is.
    fn check(&self) -> Result<String>;

    fn result(&self) -> &pcontainers::DupVector;
}

pub struct Job<'a, M> {
    options: &'a Options,
    progress: Option<Progress>,
    survivors: Group,
    has_seen_loss: bool,
    model: PhantomData<M>,
}

/// At full precision.
pub fn lines(values: &[f64]) -> impl Iterator<Item = String> {
    values.iter().map(|value| format!("{value:?}"))
}

impl<'a, M> Job<'a, M> {
    pub fn new(world: &Group, options: &'a Options) -> Self {
        let survivors = world.clone();
        Job { options, progress: None, survivors, has_seen_loss: false, model: PhantomData }
    }

    fn say(&mut self, line: String) {
        self.progress = None;
        if self.survivors.rank() == 0 {
            say!("{line}");
        }
    }
}

impl<M: Model> Application for Job<'_, M> {
    type State = M;
    type Output = (Vec<f64>, String);

    fn start(&mut self, workers: &Group) -> Result<M> {
        let mut inputs = self.options.input.iter().chain(&self.options.labels);
        if let Some(path) = inputs.find(|path| self.has_seen_loss && is_stream(path)) {
            let cause = "the job has to start again after a loss, and cannot read a pipe twice";
            return Err(Error::other(format!("{}: {cause}", path.display())));
        }
        let progress = Progress::new(&self.survivors);
        progress.stage("building the matrix");
        M::new(workers, self.options)
    }

    fn step(&mut self, model: &mut M, iteration: u64) -> Result<()> {
        let progress = self.progress.get_or_insert_with(|| {
            let progress = Progress::new(&self.survivors);
            progress.counted("iterating", self.options.iterations);
            progress.advance(iteration);
            progress
        });
        model.step().map(|()| progress.advance(1))
    }

    fn is_finished(&mut self, _: &M, done: u64) -> Result<bool> {
        let wanted = self.options.iterations;
        if done > wanted {
            return Err(Error::other(format!(
                "the checkpoint is from iteration {done}, which is past --iterations {wanted}"
            )));
        }
        Ok(done == wanted)
    }

    fn checkpoint(&mut self, model: &M, to: &mut Checkpoint<'_>) -> Result<()> {
        to.save("model", model)
    }

    fn restore(&mut self, from: &Restore<'_>) -> Result<M> {
        from.load("model")
    }

    fn finish(&mut self, model: M) -> Result<Self::Output> {
        self.progress = None;
        let (summary, result) = (model.check()?, model.result());
        if let Some(path) = &self.options.output {
            let own = if result.group().rank() == 0 { &result[..] } else { &[] };
            io::write_lines(result.group(), path, lines(own))?;
        }
        Ok((result.to_vec(), summary))
    }

    fn on_loss(&mut self, survivors: &Group, lost: &[usize]) {
        (self.survivors, self.has_seen_loss) = (survivors.clone(), true);
        lost.iter().for_each(|rank| self.say(format!("lost rank {rank}")));
    }

    fn on_resume(&mut self, _: &Group, iteration: u64) {
        self.say(format!("resumed from iteration {iteration}"));
    }
}
