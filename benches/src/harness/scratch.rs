//! Files that a kernel makes.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use armi::Result;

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
