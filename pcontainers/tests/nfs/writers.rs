//! Every writer, the readers and the task log, on a disk with room.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use armi::task::{Pool, Tasks};
use armi::{Group, Result};
use pcontainers::graph::Direction;
use pcontainers::io::{self, MatrixEntry};
use pcontainers::{PBag, PGraph, PMatrix, PVector};

use crate::{Cluster, names_in};

/// Writes a file of roughly so many bytes from each location. The same arguments give the same file.
type Write = fn(&Group, &Path, usize) -> Result<()>;

pub const WRITERS: [(&str, Write); 11] = [
    ("bytes", |world, path, bytes| io::write_bytes(world, path, &[text(world.rank(), bytes)])),
    ("lines", |world, path, bytes| {
        io::write_lines(world, path, texts(world, bytes)?.local().iter())
    }),
    ("numbers", |world, path, bytes| io::write_numbers(&numbers(world, bytes / 21)?, path)),
    ("table.csv", |world, path, bytes| io::write_csv(&texts(world, bytes)?, path)),
    ("array.npy", |world, path, bytes| io::write_npy(&numbers(world, bytes / 8)?, path)),
    ("entries.mtx", |world, path, bytes| {
        let entry = |at| MatrixEntry { row: world.rank(), column: at, value: u64::MAX - at as u64 };
        io::write_matrix_market(world, path, (world.size(), bytes), (0..bytes / 28).map(entry))
    }),
    ("matrix.npy", |world, path, bytes| matrix(world, bytes)?.write_file(path)),
    ("vector.armi", |world, path, bytes| texts(world, bytes)?.save(path)),
    ("bag.armi", |world, path, bytes| PBag::from_local(world, vec![text(0, bytes)]).save(path)),
    ("matrix.armi", |world, path, bytes| matrix(world, bytes)?.save(path)),
    ("graph.armi", |world, path, bytes| {
        let graph = PGraph::<String, u8>::new(world, Direction::Directed);
        for vertex in (0..2 * world.size() as u64).filter(|_| world.rank() == 0) {
            graph.insert_vertex(vertex, text(vertex as usize, bytes / 2));
            graph.insert_edge(vertex, 0, 1);
        }
        graph.save(path)
    }),
];

pub fn text(seed: usize, len: usize) -> String {
    char::from(b'a' + (seed % 26) as u8).to_string().repeat(len)
}

/// Three for each location, which have `bytes` together.
pub fn texts(world: &Group, bytes: usize) -> Result<PVector<String>> {
    PVector::from_fn(world, 3 * world.size(), |at| text(at + bytes, bytes / 3))
}

fn numbers(world: &Group, each: usize) -> Result<PVector<u64>> {
    PVector::from_fn(world, each * world.size(), |at| u64::MAX - at as u64)
}

fn matrix(world: &Group, bytes: usize) -> Result<PMatrix> {
    let shape = (4 * world.size(), bytes / 32);
    PMatrix::from_fn(world, shape, |row, column| (row + column) as f64 + 0.1)
}

const SIZES: usize = 5;

/// The bytes from each location. Emulation is slow, so only two of five tries fill pages of 64 KiB.
pub fn bytes_in_try(number: usize, locations: usize) -> usize {
    [5_003, 140_001 / locations, 700, 70_001, 150][number % SIZES]
}

pub fn every_writer_stores_what_it_does_locally(cluster: &Cluster) -> Result<()> {
    let ((shared, stored), local) = (cluster.large_disk()?, tempfile::tempdir()?);
    let damaged = cluster.run(|world| {
        let mut damaged = BTreeMap::<&str, usize>::new();
        for number in 0..cluster.tries {
            let bytes = bytes_in_try(number, world.size());
            for (name, write) in WRITERS {
                let expected = local.path().join(format!("{bytes}-{name}"));
                if number < SIZES {
                    write(world, &expected, bytes)?;
                }
                // Two of three tries replace a file.
                let file = format!("{}-{name}", number / 3);
                write(world, &shared.join(&file), bytes)?;
                let is_right = match name {
                    // Its vertices come in no fixed order, so its checksums have to decide.
                    "graph.armi" => PGraph::<String, u8>::load(world, stored.join(&file)).is_ok(),
                    _ => world.rank() > 0 || fs::read(stored.join(&file))? == fs::read(expected)?,
                };
                if !is_right {
                    *damaged.entry(name).or_default() += 1;
                }
            }
        }
        Ok(damaged)
    })?;
    assert!(damaged[0].is_empty(), "damaged in {} tries: {:?}", cluster.tries, damaged[0]);
    assert_eq!(names_in(&stored)?.len(), WRITERS.len() * cluster.tries.div_ceil(3));
    Ok(())
}

/// Each client first looks for a file, and so remembers that there is none, or its old length.
pub fn readers_see_what_another_client_has_just_written(cluster: &Cluster) -> Result<()> {
    let (shared, _) = cluster.large_disk()?;
    cluster.run(|world| {
        let look = |path: &Path| {
            _ = fs::metadata(path);
            world.barrier()
        };
        for number in 0..cluster.share_of_tries().max(2) {
            let folder = shared.join((number / 2).to_string());
            let [plain, joint, saved] = ["plain", "joint", "saved"].map(|name| folder.join(name));
            let lines = 100 + number;
            look(&plain)?;
            if world.rank() == 1 + number % (world.size() - 1) {
                fs::create_dir_all(&folder)?;
                fs::write(&plain, "7\n".repeat(lines))?;
            }
            world.barrier()?;
            assert_eq!(io::read_numbers::<u8>(world, &plain)?.len(), lines);

            look(&joint)?;
            io::read_lines(world, &plain)?.write_file(&joint)?;
            assert_eq!(fs::read_to_string(&joint)?, "7\n".repeat(lines));

            look(&saved)?;
            let alone = world.split(world.rank(), 0)?;
            if world.rank() == number % world.size() {
                PVector::from_fn(&alone, lines, |at| at)?.save(&saved)?;
            }
            world.barrier()?;
            assert_eq!(PVector::<usize>::load(world, &saved)?.len(), lines);
        }
        Ok(())
    })?;
    Ok(())
}

/// Runs a task for each of `keys`, and returns how many of them came from the log.
pub fn log_texts(
    world: &Group,
    log: &Path,
    keys: std::ops::Range<usize>,
    len: usize,
) -> Result<u64> {
    Pool::new().log(log).run(world, |tasks| {
        let make = |_: &Tasks, (key, len)| Ok(text(key, len));
        let start = |key| (key, tasks.named("text").start(make, (key, len)));
        for (key, task) in Vec::from_iter(keys.map(start)) {
            assert!(task.wait()? == text(key, len));
        }
        Ok(tasks.replayed())
    })
}

pub fn the_task_log_keeps_every_result(cluster: &Cluster) -> Result<()> {
    const NEW: usize = 8;
    let (shared, stored) = cluster.large_disk()?;
    cluster.run(|world| {
        for number in 0..cluster.tries {
            // Each client drives in turn, and asks for what the last pool has logged.
            let turned = world.split(0, (world.rank() + number) % world.size())?;
            let old = NEW * number.min(1);
            let keys = NEW * number - old..NEW * (number + 1);
            assert_eq!(log_texts(&turned, &shared, keys, 1_501)?, old as u64);
        }
        Ok(())
    })?;
    let all = NEW * cluster.tries;
    assert_eq!(cluster.run(|world| log_texts(world, &stored, 0..all, 1_501))?[0], all as u64);
    let files = names_in(&stored)?;
    assert!(files.len() <= cluster.clients, "{files:?}");
    Ok(())
}
