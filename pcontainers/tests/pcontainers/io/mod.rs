//! Reading and writing files.

mod archives;
mod by_extension;
mod csv;
mod csv_ordinary;
mod csv_writing;
mod described;
mod drafts;
mod edge_columns;
mod error_kinds;
mod graph_formats;
mod graphs;
mod jsonl;
mod lines;
mod matrix_market;
mod named_graphs;
mod npy;
mod numbers;
mod output;
mod reference;
mod sources;
mod table;
mod whole_files;

use std::fmt::Debug;
use std::io::Write;
use std::path::{Path, PathBuf};

use armi::{Group, Result, Wire};

/// Collective: a file that holds `bytes`.
fn file(world: &Group, dir: &Path, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
    let path = dir.join(name);
    world.barrier()?;
    if world.rank() == 0 {
        std::fs::create_dir_all(path.parent().unwrap())?;
        std::fs::write(&path, bytes)?;
    }
    world.barrier()?;
    Ok(path)
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Collective: a named pipe, into which a thread writes `bytes` for as long as it is read.
fn pipe(world: &Group, dir: &Path, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
    let path = dir.join(name);
    if world.rank() == 0 {
        assert!(std::process::Command::new("mkfifo").arg(&path).status()?.success());
        let (path, bytes) = (path.clone(), bytes.as_ref().to_owned());
        std::thread::spawn(move || std::fs::write(path, bytes));
    }
    Ok(path)
}

/// Collective: all locations' parts, in rank order.
fn joined<T: Wire + Clone>(world: &Group, part: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    Ok(world.all_gather(part.into_iter().collect::<Vec<_>>())?.concat())
}

/// Checks that the error starts with `path:line: `, or `path: `, and names the `cause`.
#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, path: &Path, line: Option<usize>, cause: &str) {
    let message = result.expect_err(cause).to_string();
    let place = format!("{}{}: ", path.display(), line.map_or(String::new(), |n| format!(":{n}")));
    assert!(
        message.starts_with(&place) && message.contains(cause),
        "{message}\nis not\n{place}{cause}"
    );
}

/// A record file as editors and other systems leave it. The first line stays the first.
fn as_people_save(clean: &str, comment: char) -> Vec<String> {
    vec![
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.trim_end().to_owned(),
        clean.replace('\n', " \n\n  \n"),
        clean.replace('\n', &format!("\n{comment} it's \"so\n")),
    ]
}
