//! Times armi and its baselines alternately, in one run, and checks that they agree.

mod bench;
mod options;
mod peer;
mod program;
mod ranks;
mod report;
mod scratch;
mod side;

use std::process::ExitCode;

use armi_examples::timed::Trial;
use clap::Parser;

pub use bench::Bench;
pub use options::Mode;
pub use peer::PythonPeer;
pub use program::{example, example_on_two, output_of, outside_program, peak_bytes};
pub use ranks::RANKS;
pub use report::Work;
pub use scratch::{Scratch, beside_program};
pub use side::Side;

use options::Options;
use ranks::Ranks;

/// One named piece of work to compare. All MPI ranks run its function, in every mode.
#[derive(Clone, Copy)]
pub struct Kernel {
    name: &'static str,
    modes: &'static [Mode],
    is_between_ranks: bool,
    run: fn(&Bench<'_>) -> armi::Result<()>,
}

impl Kernel {
    /// A kernel that runs in every mode.
    pub const fn new(name: &'static str, run: fn(&Bench<'_>) -> armi::Result<()>) -> Self {
        Self { name, modes: &[Mode::Mpi, Mode::Threads, Mode::Tcp], is_between_ranks: false, run }
    }

    /// Leaves the kernel out of the other modes.
    pub const fn only_in(self, modes: &'static [Mode]) -> Self {
        Self { modes, ..self }
    }

    /// Leaves the kernel out of a job that has only one rank.
    pub const fn between_ranks(self) -> Self {
        Self { is_between_ranks: true, ..self }
    }
}

/// The `main` of a family: runs those of `kernels` that the command line names.
///
/// A wrong answer is a failure. A missed target is only reported.
pub fn run_family(family: &str, kernels: &[Kernel]) -> ExitCode {
    run(family, kernels, Some(RANKS))
}

/// As [`run_family`], for kernels that are not written for [`RANKS`], and ask [`Bench::ranks`].
pub fn run_family_on_any_ranks(family: &str, kernels: &[Kernel]) -> ExitCode {
    run(family, kernels, None)
}

fn run(family: &str, kernels: &[Kernel], needed_ranks: Option<usize>) -> ExitCode {
    let options = Options::parse();
    if options.list {
        kernels.iter().for_each(|kernel| println!("{family}/{}", kernel.name));
        return ExitCode::SUCCESS;
    }
    let outcome = chosen(family, kernels, &options).and_then(|kernels| {
        let ranks = Ranks::start(needed_ranks)?;
        for kernel in kernels {
            let name = format!("{family}/{}", kernel.name);
            if kernel.is_between_ranks && ranks.count() == 1 {
                eprintln!("{name} is left out, because it needs two ranks");
            } else if let Err(error) = (kernel.run)(&Bench::new(&name, &options, &ranks)) {
                eprintln!("error: {name}: {error}");
                // The other ranks may be waiting for this one.
                ranks.abort();
            }
        }
        Ok(())
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn chosen(family: &str, kernels: &[Kernel], options: &Options) -> armi::Result<Vec<Kernel>> {
    let unknown = |start: &&String| !kernels.iter().any(|kernel| kernel.name.starts_with(*start));
    if let Some(start) = options.kernels.iter().find(unknown) {
        let names: Vec<_> = kernels.iter().map(|kernel| kernel.name).collect();
        let message = format!("{family} has no kernel `{start}`, only {}", names.join(", "));
        return Err(armi::Error::other(message));
    }
    let named = |name: &str| {
        options.kernels.is_empty() || options.kernels.iter().any(|start| name.starts_with(start))
    };
    let wanted = |kernel: &&Kernel| named(kernel.name) && kernel.modes.contains(&options.mode);
    Ok(kernels.iter().filter(wanted).copied().collect())
}
