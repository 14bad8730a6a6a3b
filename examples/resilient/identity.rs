//! What tells one job's checkpoints from another's.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use armi::{Error, Result};
use armi_examples::{TableOptions, is_dash};
use xxhash_rust::xxh3::Xxh3Default;

use crate::{Options, pagerank};

/// All that the result depends on, but for the number of iterations.
pub fn identity(options: &Options) -> Result<String> {
    let Options { algorithm, input, labels, size, ridge, reading, .. } = options;
    let TableOptions { header, index_column } = reading.table;
    let mut identity = format!("resilient {algorithm:?}").to_lowercase();
    identity.extend(ridge.map(|ridge| format!(" --ridge {ridge}")));
    identity.extend(header.map(|header| format!(" --header={header}")));
    identity.extend(index_column.map(|index| format!(" --index-column={index}")));
    identity.extend(reading.ends.as_ref().map(|ends| format!(" --ends {ends:?}")));
    let Some(input) = input else { return Ok(format!("{identity} --size {size}")) };
    for path in pagerank::files_of(input).iter().chain(labels) {
        let mut hash = Xxh3Default::new();
        add_contents(&mut hash, path).map_err(|cause| {
            let need = "with --checkpoint-dir, an input must be a file or a folder";
            Error::other(format!("{}: {cause}; {need}", path.display()))
        })?;
        identity += &format!(", file {:016x}", hash.digest());
    }
    Ok(identity)
}

/// Whether reading `path` uses it up, as with a pipe.
pub fn is_stream(path: &Path) -> bool {
    is_dash(path) || path.exists() && !path.is_file() && !path.is_dir()
}

fn add_contents(hash: &mut Xxh3Default, path: &Path) -> io::Result<()> {
    if is_stream(path) {
        return Err(io::Error::other("it can be read only once"));
    }
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut parts = entries.collect::<io::Result<Vec<_>>>()?;
        parts.sort();
        return parts.iter().try_for_each(|part| add_contents(hash, part));
    }
    let mut file = BufReader::new(File::open(path)?);
    while let bytes @ [_, ..] = file.fill_buf()? {
        let len = bytes.len();
        hash.update(bytes);
        file.consume(len);
    }
    Ok(())
}
