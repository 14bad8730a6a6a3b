//! [`Problem`]: a function that clients can call, with a description of its inputs and outputs.

mod function;
mod input;
mod job;
mod number;
mod output;

use std::fmt;

use armi::{Error, Group, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use function::Function;
pub(crate) use input::{Argument, Given, Type};
pub use input::{Input, Json};
pub use job::Job;
pub(crate) use job::{JobReport, bad_input, show_bytes};
pub(crate) use output::Returned;
pub use output::{Output, Outputs};

/// The Python client has keywords of these names.
const RESERVED: [&str; 2] = ["keep", "progress"];

type Body = dyn Fn(&Job, &[&'static str], Vec<Argument>) -> Result<Vec<Returned>> + Send + Sync;

/// A function that clients can call by name. The [crate's front page](crate) has an example.
///
/// All ranks call the function together, so it may use collectives on [`Job::group`]. If it returns an error,
/// panics or deadlocks, that job fails and the server goes on. The methods of a problem are local.
pub struct Problem {
    name: &'static str,
    help: &'static str,
    inputs: Vec<(&'static str, Type)>,
    outputs: Vec<(&'static str, Type)>,
    cost: Cost,
    memory_factor: f64,
    body: Box<Body>,
}

/// A problem takes `factor * n^exponent` operations, where `n` counts the elements of its inputs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cost {
    pub factor: f64,
    pub exponent: f64,
}

impl Cost {
    /// `speed` is in billions of operations a second.
    pub fn seconds(&self, elements: f64, speed: f64) -> f64 {
        self.factor * elements.powf(self.exponent) / (speed * 1e9)
    }
}

impl Problem {
    /// Makes a problem of `function`, whose first parameter is a [`Job`]. Each further parameter is an [`Input`], and
    /// has one of the names `inputs`. It returns an [`Output`], or a tuple of them, with the names `outputs`.
    ///
    /// # Panics
    /// If a name is not made of letters, digits and `_`, if two inputs or two outputs have the same name, or if an
    /// input is called `keep` or `progress`.
    #[track_caller]
    pub fn new<F: Function<Parameters, I, O>, Parameters, const I: usize, const O: usize>(
        name: &'static str,
        help: &'static str,
        inputs: [&'static str; I],
        outputs: [&'static str; O],
        function: F,
    ) -> Self {
        for names in [&[name][..], &inputs, &outputs] {
            for (at, name) in names.iter().enumerate() {
                let is_plain =
                    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                assert!(
                    is_plain && !names[..at].contains(name),
                    "{name:?} is no plain name, or is given twice"
                );
            }
        }
        assert!(
            !inputs.iter().any(|name| RESERVED.contains(name)),
            "no input may be called one of {RESERVED:?}"
        );
        Self {
            name,
            help,
            inputs: inputs.into_iter().zip(F::input_types()).collect(),
            outputs: outputs.into_iter().zip(F::output_types()).collect(),
            cost: Cost { factor: 20.0, exponent: 1.0 },
            memory_factor: 3.0,
            body: Box::new(move |job, names, arguments| function.call(job, names, arguments)),
        }
    }

    /// Says that the problem takes about `factor * n^exponent` simple operations, where `n` is the number of elements
    /// in its arrays and tables. An agent ranks servers by this. The default is `20 * n`.
    #[must_use]
    pub fn cost(self, factor: f64, exponent: f64) -> Self {
        Self { cost: Cost { factor, exponent }, ..self }
    }

    /// Says that the problem needs this many times the bytes of its arrays and tables, beside those themselves. A job
    /// for which that is not free is refused. The default is 3. [`Job::require_memory`] is for any other formula.
    #[must_use]
    pub fn memory_factor(self, memory_factor: f64) -> Self {
        Self { memory_factor, ..self }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn inputs(&self) -> &[(&'static str, Type)] {
        &self.inputs
    }

    pub(crate) fn outputs(&self) -> &[(&'static str, Type)] {
        &self.outputs
    }

    pub(crate) fn seconds(&self, elements: usize, speed: f64) -> f64 {
        self.cost.seconds(elements as f64, speed)
    }

    pub(crate) fn bytes_needed(&self, input_bytes: u64) -> u64 {
        (input_bytes as f64 * self.memory_factor) as u64
    }

    /// Collective.
    pub(crate) fn run(&self, job: &Job, arguments: Vec<Argument>) -> Result<Vec<Returned>> {
        let names = Vec::from_iter(self.inputs.iter().map(|&(name, _)| name));
        let all = (self.body)(job, &names, arguments)?;
        for ((name, _), returned) in self.outputs.iter().zip(&all) {
            if let Returned::Plain(value) = returned {
                check_agreement(job.group(), name, value.to_string())?;
            }
        }
        Ok(all)
    }

    /// As a client is told.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        let list = |all: &[(&str, Type)]| {
            Vec::from_iter(all.iter().map(|(name, kind)| kind.to_json(name)))
        };
        let (inputs, outputs) = (list(&self.inputs), list(&self.outputs));
        json!({ "name": self.name, "help": self.help, "inputs": inputs, "outputs": outputs, "cost": self.cost })
    }
}

/// Collective.
fn check_agreement(group: &Group, output: &str, value: String) -> Result<()> {
    let own = (value, group.rank());
    let (least, greatest) =
        group.all_reduce((own.clone(), own), |a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    if least.0 == greatest.0 {
        return Ok(());
    }
    let [first, second] =
        [least, greatest].map(|(value, rank)| format!("{value:.60} on rank {rank}"));
    let cause = format!(
        "the output `{output}` is {first}, but {second}: combine the values with `all_reduce`, or return a `Json` \
         to send that of rank 0"
    );
    Err(Error::other(cause).on_every_member())
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Problem").field(&self.name).finish()
    }
}
