//! Having cargo bring a target up to date. `cargo test` with a filter does not, and a test would run a stale program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use crate::Program;

/// A target of the workspace, built with the running test's profile.
#[derive(Clone)]
pub struct Build {
    executable: PathBuf,
    libraries: BTreeMap<String, PathBuf>,
}

impl Build {
    /// Builds a target, such as `--example` `sample_sort`, unless this process has done so before.
    pub fn of(kind: &'static str, name: &str, with_mpi: bool) -> Self {
        static DONE: Mutex<BTreeMap<(&str, String, bool), Build>> = Mutex::new(BTreeMap::new());
        let mut done = DONE.lock().unwrap_or_else(PoisonError::into_inner);
        done.entry((kind, name.to_owned(), with_mpi))
            .or_insert_with(|| Build::run_cargo(kind, name, with_mpi))
            .clone()
    }

    /// The target, ready to be started.
    pub fn program(&self) -> Program {
        Program::new(&self.executable)
    }

    /// The `rlib` of a library that the target uses.
    pub fn library(&self, name: &str) -> &Path {
        &self.libraries[name]
    }

    fn run_cargo(kind: &str, name: &str, with_mpi: bool) -> Self {
        let test = std::env::current_exe().expect("the path of the test binary");
        let profile_dir = test.ancestors().nth(2).expect("TARGET/PROFILE/deps/TEST");
        let mut cargo = Command::new(env!("CARGO"));
        // With `--workspace`, features resolve as they did for the tests, so nothing is built twice.
        cargo.args([
            "build",
            "--workspace",
            "--message-format=json-render-diagnostics",
            kind,
            name,
        ]);
        cargo.arg("--target-dir").arg(profile_dir.parent().expect("TARGET/PROFILE"));
        cargo.args(profile_dir.ends_with("release").then_some("--release"));
        cargo.args(cfg!(not(feature = "default")).then_some("--no-default-features"));
        cargo.args(cfg!(feature = "parquet").then_some("--features=parquet"));
        cargo.args(cfg!(feature = "zstd").then_some("--features=zstd"));
        cargo.args(cfg!(feature = "serve").then_some("--features=serve"));
        cargo.args(with_mpi.then_some("--features=mpi"));
        let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output().expect("cargo");
        assert!(
            output.status.success(),
            "{cargo:?} failed:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );

        let (mut executable, mut libraries) = (None, BTreeMap::new());
        for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
            let message = message.expect("cargo's JSON");
            let (Some(target), Some(file)) =
                (message["target"]["name"].as_str(), message["filenames"][0].as_str())
            else {
                continue;
            };
            if file.ends_with(".rlib") {
                libraries.insert(target.to_owned(), file.into());
            } else if target == name && message["executable"].is_string() {
                executable = Some(file.into());
            }
        }
        Build { executable: executable.expect("the target among what cargo built"), libraries }
    }
}
