//! Files that a kernel makes, and programs that it runs on them.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use armi::{Error, Result};

/// The size of every input.
pub const BYTES: usize = 500_000_000;

/// A path beside the benchmark's own program, so on a real disk and the same for both ranks.
pub fn beside_program(name: &str) -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// A file that is deleted when this is dropped.
pub struct Scratch(pub PathBuf);

impl Scratch {
    /// The file is on the disk on return, so that its write-back slows nobody down.
    pub fn write(
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<Self> {
        let scratch = Scratch(path.to_owned());
        let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
        fill(&mut file)?;
        file.into_inner().map_err(io::Error::from)?.sync_all()?;
        Ok(scratch)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // It may never have been made.
        let _ = fs::remove_file(&self.0);
    }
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
