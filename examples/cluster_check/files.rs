//! Writes, saves and reads back files from all ranks, in a folder of its own that it then removes.

use std::path::Path;

use armi::{Error, Group, Result};
use armi_examples::random;
use pcontainers::snapshot::{Placement, Store};
use pcontainers::{PVector, io};

use crate::report::{Finding, counted};

const TOPIC: &str = "files";
/// Damage from a race shows in most tries, but not in all.
const ROUNDS: u64 = 3;
/// An odd number of values for each rank, so that neighbours share a page of the file.
const VALUES_EACH: usize = 3001;
/// A large job has fewer for each rank.
const MOST_VALUES: usize = 1 << 20;

const CURE_FOR_ERROR: &str =
    "mend what the message names, such as a full disk or a quota, or choose another folder.";
const CURE_FOR_DAMAGE: &str = "keep no output or checkpoint on this file system. Choose one that lets several nodes write into one file, such as NFS, Lustre or GPFS, and tell armi's authors which one failed.";

struct Format {
    name: &'static str,
    write: fn(&PVector<u64>, &Path) -> Result<()>,
    read: fn(&Group, &Path) -> Result<PVector<u64>>,
}

const FORMATS: [Format; 4] = [
    Format {
        name: "text",
        write: |values, path| io::write_numbers(values, path),
        read: |group, path| io::read_numbers(group, path),
    },
    Format {
        name: ".npy",
        write: |values, path| io::write_npy(values, path),
        read: |group, path| Ok(io::read_npy(group, path)?.values),
    },
    Format {
        name: "save",
        write: |values, path| values.save(path),
        read: |group, path| PVector::load(group, path),
    },
    Format { name: "checkpoint", write: write_checkpoint, read: read_checkpoint },
];

fn write_checkpoint(values: &PVector<u64>, path: &Path) -> Result<()> {
    Store::with_folder(path, "check").checkpoint(values.group(), |to| to.save("values", values))
}

/// A new store has nothing in memory, so it has to read the folder.
fn read_checkpoint(group: &Group, path: &Path) -> Result<PVector<u64>> {
    Store::with_folder(path, "check")
        .restore(group, Placement::Rebalance, |from| from.load("values"))?
        .ok_or_else(|| Error::other("the checkpoint is not in its folder"))
}

/// Collective.
pub fn check(world: &Group, folder: &Path) -> Result<Vec<Finding>> {
    // It is also removed if the run fails.
    let made = (world.rank() == 0)
        .then(|| tempfile::Builder::new().prefix("cluster_check-").tempdir_in(folder));
    let name = made.as_ref().map(|made| match made {
        Ok(made) => Ok(made.path().file_name().unwrap_or_default().display().to_string()),
        Err(error) => Err(error.kind().to_string()),
    });
    let scratch = match world.broadcast(0, name)? {
        Ok(name) => folder.join(name),
        Err(error) => {
            let text = format!("cannot write in {}: {error}", folder.display());
            let cure = "give --folder a folder that exists, and that you may write in.";
            return Ok(vec![Finding::failed(TOPIC, text, cure)]);
        }
    };
    let mut findings = check_in(world, folder, &scratch)?;
    world.barrier()?;
    let removed = made.map(|made| made.and_then(|made| made.close()).map_err(|e| e.to_string()));
    if let Err(error) = world.broadcast(0, removed)? {
        let text = format!("cannot remove the check's files: {error}");
        findings.push(Finding::warning(TOPIC, text, format!("remove {}.", scratch.display())));
    }
    Ok(findings)
}

fn check_in(world: &Group, folder: &Path, scratch: &Path) -> Result<Vec<Finding>> {
    let blind = world.all_reduce(usize::from(!scratch.is_dir()), |a, b| a + b)?;
    if blind > 0 {
        let ranks = counted(blind, "rank");
        let text = format!("{ranks} cannot see what rank 0 writes in {}", folder.display());
        let cure = "use a folder that all nodes mount under the same path. /tmp is usually each node's own.";
        return Ok(vec![Finding::failed(TOPIC, text, cure)]);
    }
    // A node would find its own writes in its cache, whatever the server has. So each part of a file
    // is read on another node than the one that wrote it.
    let nodes = world.all_reduce(world.node() + 1, usize::max)?;
    let writers = world.split(0, world.node())?;
    let readers = world.split(0, (world.node() + 1) % nodes)?;
    let len = world.size() * (VALUES_EACH.min(MOST_VALUES / world.size()) | 1);

    let mut findings = Vec::new();
    for (number, format) in FORMATS.iter().enumerate() {
        let path = |round| scratch.join(format!("{number}-{round}"));
        let mut rounds =
            (0..ROUNDS).map(|n| round_trip(&writers, &readers, format, &path(n), n, len));
        findings.extend(rounds.find_map(Result::transpose).transpose()?);
    }
    if findings.is_empty() {
        findings.push(Finding::good(
            TOPIC,
            format!(
                "all ranks wrote and read back {} in {}{}",
                FORMATS.map(|format| format.name).join(", "),
                folder.display(),
                file_system(scratch).map_or(String::new(), |name| format!(", on {name}")),
            ),
        ));
    }
    Ok(findings)
}

/// What went wrong, if anything did.
fn round_trip(
    writers: &Group,
    readers: &Group,
    format: &Format,
    path: &Path,
    seed: u64,
    len: usize,
) -> Result<Option<Finding>> {
    let failed =
        |text: String, cure| Finding::failed(TOPIC, format!("{}: {text}", format.name), cure);
    let value = |index: usize| random(seed, index as u64);
    // Reading and writing return the same error on all members, and leave the run going.
    if let Err(error) = (format.write)(&PVector::from_fn(writers, len, value)?, path) {
        return Ok(Some(failed(error.to_string(), CURE_FOR_ERROR)));
    }
    let read = match (format.read)(readers, path) {
        Ok(read) => read,
        Err(error) => return Ok(Some(failed(error.to_string(), CURE_FOR_DAMAGE))),
    };
    let right = read.local().indexed().filter(|&(index, &found)| found == value(index)).count();
    let wrong = len.max(read.len()) - readers.all_reduce(right, |a, b| a + b)?;
    Ok((wrong > 0)
        .then(|| failed(format!("{wrong} of {len} values came back wrong"), CURE_FOR_DAMAGE)))
}

/// The type of the file system that has this path, such as `nfs4`.
fn file_system(path: &Path) -> Option<String> {
    let (path, mounts) = (path.canonicalize().ok()?, std::fs::read_to_string("/proc/mounts").ok()?);
    let above = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (point, kind) = (fields.next()?.replace("\\040", " "), fields.next()?);
        path.starts_with(&point).then_some((point.len(), kind))
    });
    above.max_by_key(|mount| mount.0).map(|mount| mount.1.to_owned())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;
    use crate::report::Verdict;

    /// Does to a file what a client of a network file system can: it puts zeros over others' bytes.
    fn damage(group: &Group, path: &Path) -> Result<()> {
        if group.rank() == 0 {
            let file = std::fs::OpenOptions::new().write(true).open(path)?;
            file.write_all_at(&[0; 100], file.metadata()?.len() / 2)?;
        }
        group.barrier()
    }

    #[test]
    fn a_damaged_file_is_a_failure() -> Result<()> {
        let reads: [fn(&Group, &Path) -> _; 3] = [
            |group, path| damage(group, path).and_then(|()| (FORMATS[0].read)(group, path)),
            |group, path| damage(group, path).and_then(|()| (FORMATS[1].read)(group, path)),
            |group, path| damage(group, path).and_then(|()| (FORMATS[2].read)(group, path)),
        ];
        let folder = tempfile::tempdir()?;
        armi::Runtime::threads(3).run(|world| {
            for (format, read) in FORMATS.into_iter().zip(reads) {
                let (format, path) = (Format { read, ..format }, folder.path().join("file"));
                let finding = round_trip(world, world, &format, &path, 0, 300)?.expect(format.name);
                assert_eq!(finding.verdict, Verdict::Failed { cure: CURE_FOR_DAMAGE.to_owned() });
            }
            Ok(())
        })?;
        Ok(())
    }
}
