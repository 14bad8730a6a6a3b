//! A Python program as a side of a comparison: NumPy, DuckDB, pandas and the like.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use armi::{Error, Result};

use super::{Side, Trial, beside_program, output_of, outside_program};

/// A Python script that stays running between its trials, so that imports and set-up are not timed.
///
/// The script reads the name of a step from each line of its standard input. It does that step,
/// times it, and prints one line: the seconds, and a `u64` or an `f64` that sums up the answer.
pub struct PythonPeer {
    packages: Vec<String>,
    script: &'static str,
    arguments: Vec<OsString>,
    running: RefCell<Option<Running>>,
}

impl PythonPeer {
    /// The script starts at its first step, once pip has installed the `packages`.
    pub fn new(
        packages: &[&str],
        script: &'static str,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Self {
        Self {
            packages: packages.iter().map(|&package| package.to_owned()).collect(),
            script,
            arguments: arguments.into_iter().map(|word| word.as_ref().to_owned()).collect(),
            running: RefCell::new(None),
        }
    }

    /// A side that asks the script for `step`.
    pub fn side<'a>(&'a self, name: impl Into<String>, step: &'a str) -> Side<'a> {
        Side::alone(name, move || {
            let printed = self.ask(step)?;
            let (seconds, answer) = printed.split_once(' ').ok_or_else(|| {
                Error::other(format_args!("{step}: {printed:?} is not seconds and an answer"))
            })?;
            let time = Duration::from_secs_f64(seconds.parse()?);
            Ok(match answer.contains('.') {
                true => Trial::new(time, answer.parse::<f64>()?),
                false => Trial::new(time, answer.parse::<u64>()?),
            })
        })
    }

    /// The line that the script prints for `step`. Call it inside [`Bench::alone`](super::Bench::alone),
    /// so that the script may use the cores of all ranks.
    pub fn ask(&self, step: &str) -> Result<String> {
        let mut running = self.running.borrow_mut();
        let running = match &mut *running {
            Some(running) => running,
            none => none.insert(self.start()?),
        };
        writeln!(running.child.stdin.as_ref().expect("it is piped"), "{step}")?;
        let mut line = String::new();
        if running.output.read_line(&mut line)? == 0 {
            return Err(Error::other(format_args!("the Python peer ended during {step}")));
        }
        Ok(line.trim().to_owned())
    }

    /// An interpreter that has the `packages`, in a virtual environment that is made on first use.
    /// It is in the build folder, unless `BENCH_VENV` names another.
    pub fn interpreter(packages: &[impl AsRef<OsStr>]) -> Result<PathBuf> {
        let environment = match std::env::var_os("BENCH_VENV") {
            Some(folder) => folder.into(),
            None => beside_program("python")?,
        };
        let python = environment.join("bin/python");
        if !python.exists() {
            output_of(outside_program("python3").args(["-m", "venv"]).arg(&environment))?;
        }
        let install = ["-m", "pip", "install", "--disable-pip-version-check"];
        output_of(outside_program(&python).args(install).args(packages))?;
        Ok(python)
    }

    fn start(&self) -> Result<Running> {
        let mut child = outside_program(Self::interpreter(&self.packages)?)
            .args(["-c", self.script])
            .args(&self.arguments)
            // These choose old, slow kernels in NumPy's OpenBLAS.
            .env_remove("OPENBLAS_CORETYPE")
            .env_remove("OPENBLAS_L2_SIZE")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Running { child, output })
    }
}

struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Drop for Running {
    fn drop(&mut self) {
        // Waiting closes the script's input, which ends it. A failure was reported at its step.
        let _ = self.child.wait();
    }
}
