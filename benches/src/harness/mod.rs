//! Times armi and its baselines alternately, in one run, and checks that they agree.

mod bench;
mod options;
mod program;
mod ranks;
mod report;
mod side;
mod trial;

use std::process::ExitCode;

use clap::Parser;

pub use bench::Bench;
pub use options::Mode;
pub use program::{example, outside_program};
pub use ranks::RANKS;
pub use report::Work;
pub use side::Side;
pub use trial::{Answer, Trial};

use options::Options;
use ranks::Ranks;

/// One named piece of work to compare. Both MPI ranks run its function, in every mode.
#[derive(Clone, Copy)]
pub struct Kernel {
    name: &'static str,
    modes: &'static [Mode],
    run: fn(&Bench<'_>) -> armi::Result<()>,
}

impl Kernel {
    /// A kernel that runs in every mode.
    pub const fn new(name: &'static str, run: fn(&Bench<'_>) -> armi::Result<()>) -> Self {
        Self { name, modes: &[Mode::Mpi, Mode::Threads, Mode::Tcp], run }
    }

    /// Leaves the kernel out of the other modes.
    pub const fn only_in(self, modes: &'static [Mode]) -> Self {
        Self { modes, ..self }
    }
}

/// The `main` of a family: runs those of `kernels` that the command line names.
///
/// A wrong answer is a failure. A missed target is only reported.
pub fn run_family(family: &str, kernels: &[Kernel]) -> ExitCode {
    let options = Options::parse();
    if options.list {
        kernels.iter().for_each(|kernel| println!("{family}/{}", kernel.name));
        return ExitCode::SUCCESS;
    }
    let outcome = chosen(family, kernels, &options).and_then(|kernels| {
        let ranks = Ranks::start()?;
        for kernel in kernels {
            let name = format!("{family}/{}", kernel.name);
            if let Err(error) = (kernel.run)(&Bench::new(&name, &options, &ranks)) {
                eprintln!("error: {name}: {error}");
                // The other rank may be waiting for this one.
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
