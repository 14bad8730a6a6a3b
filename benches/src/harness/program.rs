//! Whole programs as sides of a comparison.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use armi::{Error, Result};

/// By these a child would take itself for one of the harness's ranks.
const LAUNCHER_VARIABLES: [&str; 6] = ["OMPI_", "OPAL_", "ORTE_", "PMI", "PRTE_", "HYDRA_"];

/// A command that knows nothing of the `mpirun` around the harness, and may itself be `mpirun`.
/// Run it in a [`Side::alone`](super::Side::alone).
pub fn outside_program(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if LAUNCHER_VARIABLES.iter().any(|start| name.to_string_lossy().starts_with(start)) {
            command.env_remove(name);
        }
    }
    command
}

/// Where an example program is. `scripts/bench.sh` builds those that a family names in a file
/// `examples` beside its `main.rs`, one a line.
pub fn example(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("examples").join(name))
}

/// What a program that must succeed prints.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| Error::other(format!("{command:?}: {error}")))?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(Error::other(format!("{command:?}: {}\n{stderr}", output.status)));
    }
    Ok(String::from_utf8(output.stdout)?)
}
