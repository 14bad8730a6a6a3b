//! The public data sets with known answers, which are not part of the project.

use std::env;
use std::io::Write;
use std::path::PathBuf;

/// The folder of reference data that `REFERENCE_DATA` names. Without one, says that the test is
/// skipped.
///
/// # Panics
/// If the folder does not exist, or if `CI` is set and `REFERENCE_DATA` is not. A machine that has no
/// data says so with `REFERENCE_DATA=none`.
#[track_caller]
pub fn reference_data() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let why = match variable("REFERENCE_DATA").map(PathBuf::from) {
        Some(folder) if folder.as_os_str() == "none" => "REFERENCE_DATA is `none`",
        Some(folder) => {
            assert!(
                folder.is_dir(),
                "REFERENCE_DATA names {}, which is no folder",
                folder.display()
            );
            return Some(folder);
        }
        None if variable("CI").is_some() => panic!(
            "this test needs the reference data, and with CI set it may not be skipped: set \
             REFERENCE_DATA to the data's folder, or to `none` on a machine that has no data"
        ),
        None => "REFERENCE_DATA is not set",
    };
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // Not `eprintln!`: the harness would swallow it, because the test passes.
    let _ = writeln!(std::io::stderr(), "{test} is skipped: {why}");
    None
}
