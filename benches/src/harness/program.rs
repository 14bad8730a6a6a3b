//! Whole programs as sides of a comparison.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use armi::{Error, Result};

use super::Mode;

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

/// A command that starts an example on two threads, or in the other modes on two ranks.
pub fn example_on_two(name: &str, mode: Mode) -> Result<Command> {
    let program = example(name)?;
    let mut command =
        outside_program(if mode == Mode::Threads { &program } else { Path::new("mpirun") });
    match mode {
        Mode::Threads => command.env("ARMI_THREADS", "2"),
        _ => command.args(["--allow-run-as-root", "-n", "2"]).arg(&program),
    };
    Ok(command)
}

/// The most memory that the process has had resident, by the kernel's own high-water mark. The marks of
/// its children are added, so a launcher's ranks count.
pub fn peak_bytes(mut command: Command) -> Result<f64> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut peaks = BTreeMap::new();
    let status = loop {
        for process in family_of(child.id()) {
            // It may have ended just now.
            let report = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
            if let Some(mark) = report.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
                peaks.insert(process, 1024.0 * mark.trim_end_matches("kB").trim().parse::<f64>()?);
            }
        }
        match child.try_wait()? {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    };
    let peak = Some(peaks.values().sum()).filter(|_| status.success() && !peaks.is_empty());
    peak.ok_or_else(|| Error::other(format!("{command:?}: {status}")))
}

/// The ids of a process and of its children.
fn family_of(parent: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children")));
    let lists = Vec::from_iter(lists).join(" ");
    lists.split_whitespace().flat_map(str::parse).chain([parent]).collect()
}
