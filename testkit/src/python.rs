//! Python, for the slow tests that compare armi with pandas and other peers.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::Program;

/// A Python that has the `packages`, in a virtual environment that is made on first use. It is in
/// the build folder, unless `BENCH_VENV` names another.
pub fn python(packages: &[&str]) -> Program {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _turn = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
    let test = std::env::current_exe().expect("the path of the test binary");
    let profile = test.ancestors().nth(2).expect("TARGET/PROFILE/deps/TEST");
    let environment = std::env::var_os("BENCH_VENV").map_or(profile.join("python"), PathBuf::from);
    let python = environment.join("bin/python");
    if !python.exists() {
        Program::new("python3").args(["-m", "venv"]).arg(&environment).run().assert_success();
    }
    let pip = Program::new(&python).args(["-m", "pip", "install", "--disable-pip-version-check"]);
    pip.args(packages).time_limit(Duration::from_secs(900)).run().assert_success();
    Program::new(python)
}
