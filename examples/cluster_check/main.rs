//! Checks whether a job's launcher, binding, shared memory, links and file system are fit for armi.
//! Start it exactly as you would start your own program.

#![forbid(unsafe_code)]

mod files;
mod launch;
mod links;
mod promises;
mod report;
mod timing;

use std::path::PathBuf;

use armi::{Error, Group, Result, Runtime};
use armi_examples::Progress;
use clap::Parser;

use launch::Layout;
use report::Report;

/// Checks whether this job is fit for armi, in less than a minute. Start it as you would start your
/// own program. A WARNING costs speed. A check that has FAILED can lose data, and makes the exit status 1.
#[derive(Parser)]
struct Options {
    /// A folder that all ranks see, where your programs will keep their files
    #[arg(long, value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // Only the first location of each process goes on, since the later checks start runs of their own.
    let (layout, mut report) =
        Runtime::from_env()?.run(|world| check_job(world, &options))?.swap_remove(0);
    report.extend(promises::check_in_new_run()?);
    report.extend(timing::compare(&layout)?);
    match report.finish() {
        0 => Ok(()),
        // A run that fails prints its cause once, and ends all processes with the same status.
        failed => armi::run(|_| {
            Err(Error::other(format!("{failed} of the checks failed")).on_every_member())
        }),
    }
}

/// Every location comes to the same findings, and the first prints each as soon as it is known.
fn check_job(world: &Group, options: &Options) -> Result<(Layout, Report)> {
    if world.is_simulated() {
        let why = "this program checks real machines: unset ARMI_SIMULATE";
        return Err(Error::other(why).on_every_member());
    }
    let mut report = Report::new(world.rank() == 0);
    let layout = Layout::gather(world)?;
    report.extend(launch::check(&layout));
    report.extend(during(world, "measuring the links", || links::check(world, &layout))?);
    report.extend(during(world, "checking the files", || files::check(world, &options.folder))?);
    report.extend(during(world, "checking the promises", || promises::check(world))?);
    Ok((layout, report))
}

/// Shows progress during the work, and clears it before its findings are printed.
fn during<R>(world: &Group, stage: &str, work: impl FnOnce() -> R) -> R {
    let progress = Progress::new(world);
    progress.stage(stage);
    work()
}
