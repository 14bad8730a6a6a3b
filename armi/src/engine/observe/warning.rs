//! A warning about a line of the program, which a process prints once.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use crate::error::Site;

pub(crate) struct Warning {
    /// The file and the line.
    pub line: String,
    pub text: String,
}

impl Warning {
    pub(super) fn at(site: Site, text: String) -> Self {
        Self { line: format!("{}:{}", site.file(), site.line()), text }
    }
}

/// Prints the warning, unless this process has printed one for this line.
pub(crate) fn print_once(line: String, text: &str) {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if WARNED.lock().insert(line) {
        eprintln!("armi: warning: {text}");
    }
}
