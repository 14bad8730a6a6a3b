//! One location's part of the graph of dependences. A *task* is a position among the location's own
//! tiles.

use std::ops::Range;

use armi::{Error, Group, Result};
use serde::{Deserialize, Serialize};

/// An edge, as the location of the tile that waits sees it.
pub(super) struct Input {
    /// The tile waited for, and the rank that runs it.
    pub from: usize,
    pub rank: u32,
    pub task: u32,
}

/// An edge, as the location of the tile that is waited for sees it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Output {
    /// The tile that waits, and the rank that runs it.
    pub to: usize,
    pub rank: u32,
    /// The edge's position among that rank's inputs.
    pub input: u32,
}

pub(super) struct Dependences {
    /// Sorted by task, then by tile; so are the outputs.
    inputs: Vec<Input>,
    input_starts: Vec<usize>,
    outputs: Vec<Output>,
    output_starts: Vec<usize>,
}

impl Dependences {
    /// Tells every tile who waits for it. Collective.
    #[track_caller]
    pub fn link(group: &Group, tiles: &[usize], inputs: Vec<Input>) -> Result<Self> {
        let announced = group.register(Vec::<(usize, Output)>::new());
        for (position, input) in inputs.iter().enumerate() {
            let output = Output {
                to: tiles[input.task as usize],
                rank: group.rank() as u32,
                input: position as u32,
            };
            announced.async_rmi(input.rank as usize, Vec::push, (input.from, output));
        }
        let mut announced = announced.into_inner()?;
        announced.sort_unstable_by_key(|(from, output)| (*from, output.to));

        let sources: Option<Vec<usize>> =
            announced.iter().map(|(from, _)| tiles.binary_search(from).ok()).collect();
        let (Some(sources), true) = (&sources, group.all_reduce(sources.is_some(), |a, b| a && b)?)
        else {
            return Err(Error::misuse(
                "the owner function of a PRange gives different answers on different locations",
            ));
        };
        Ok(Self {
            input_starts: starts(tiles.len(), inputs.iter().map(|input| input.task as usize)),
            inputs,
            output_starts: starts(tiles.len(), sources.iter().copied()),
            outputs: announced.into_iter().map(|(_, output)| output).collect(),
        })
    }

    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The positions of a task's inputs.
    #[inline]
    pub fn inputs_of(&self, task: usize) -> Range<usize> {
        self.input_starts[task]..self.input_starts[task + 1]
    }

    #[inline]
    pub fn outputs_of(&self, task: usize) -> &[Output] {
        &self.outputs[self.output_starts[task]..self.output_starts[task + 1]]
    }

    /// How many inputs each task has.
    pub fn input_counts(&self) -> Vec<u32> {
        self.input_starts.windows(2).map(|ends| (ends[1] - ends[0]) as u32).collect()
    }
}

fn starts(tasks: usize, task_of_each_edge: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut starts = vec![0; tasks + 1];
    task_of_each_edge.for_each(|task| starts[task + 1] += 1);
    (0..tasks).for_each(|task| starts[task + 1] += starts[task]);
    starts
}
