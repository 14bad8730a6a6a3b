//! A file for each process, in which it says who it is and what it is doing.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The variable that names the folder of a job's diaries.
pub const FOLDER: &str = "TEST_DIARIES";

pub struct Diary {
    file: File,
    began: Instant,
}

pub struct Entry {
    pub process_id: i32,
    pub time: Duration,
    pub phase: String,
}

fn path(folder: &Path, rank: usize) -> PathBuf {
    folder.join(rank.to_string())
}

impl Diary {
    pub fn of_this_process() -> std::io::Result<Self> {
        let rank = armi::Launcher::of_this_process().expect("a launcher").rank;
        let folder = std::env::var_os(FOLDER).expect("a folder");
        Ok(Self { file: File::create(path(folder.as_ref(), rank))?, began: Instant::now() })
    }

    pub fn enter(&self, phase: &str) {
        let line = format!("{} {} {phase}\n", std::process::id(), self.began.elapsed().as_micros());
        (&self.file).write_all(line.as_bytes()).expect("a diary");
    }
}

/// What a rank has written so far.
pub fn read(folder: &Path, rank: usize) -> Vec<Entry> {
    let parse = |line: &str| {
        let mut words = line.strip_suffix('\n')?.splitn(3, ' ');
        Some(Entry {
            process_id: words.next()?.parse().ok()?,
            time: Duration::from_micros(words.next()?.parse().ok()?),
            phase: words.next()?.to_owned(),
        })
    };
    let text = fs::read_to_string(path(folder, rank)).unwrap_or_default();
    text.split_inclusive('\n').filter_map(parse).collect()
}
