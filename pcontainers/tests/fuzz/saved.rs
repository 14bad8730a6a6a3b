//! Mutated saved files. A checksum stops nearly all, so each is also tried with its checksums made
//! right again, as a program with a fault might have written it.

use std::ops::Range;
use std::path::Path;

use armi::{Group, Plain, Result, Runtime, codec};
use pcontainers::graph::Direction;
use pcontainers::matrix::{Dense, Sparse, Storage};
use pcontainers::{Distribution, PBag, PGraph, PMap, PMatrix, PUnionFind, PVector};
use testkit::fuzz::Fuzzer;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::read_within_bounds;

crate::quick_and_slow!(80, 5000: vectors, maps, bags_of_units, union_finds, graphs,
    dense_matrices, sparse_matrices);

/// The kind; and each section's name, shape, items, blocks, index and digest.
pub type Contents = (String, Vec<(String, String, usize, usize, usize, u64)>);

fn word(file: &[u8], at: usize) -> Option<usize> {
    codec::take(&mut file.get(at..)?).ok()
}

fn set_word(file: &mut [u8], at: usize, value: u64) {
    file[at..at + 8].copy_from_slice(&value.to_le_bytes());
}

fn contents(file: &[u8]) -> Option<Contents> {
    codec::from_bytes(file.get(word(file, 16)?..)?).ok()
}

/// The block of the index entry at `entry`.
fn block(file: &[u8], entry: usize) -> Option<&[u8]> {
    file.get(word(file, entry.checked_add(16)?)?..)?.get(..word(file, entry + 24)?)
}

/// Follows `docs/saved-format.md`, as far as the file does.
pub fn seal(file: &mut [u8]) -> Option<()> {
    word(file, 40)?;
    for (.., blocks, index, _) in contents(file).into_iter().flat_map(|contents| contents.1) {
        for entry in (index..file.len() - 40).step_by(40).take(blocks) {
            let hash = block(file, entry).map_or(0, xxh3_64);
            set_word(file, entry + 32, xxh3_64_with_seed(&file[entry..entry + 32], hash));
        }
    }
    let table = file.get(word(file, 16)?..)?;
    let (len, checksum) = (table.len() as u64, xxh3_64(table));
    set_word(file, 24, len);
    set_word(file, 32, checksum);
    set_word(file, 40, xxh3_64(&file[..40]));
    Some(())
}

/// A matrix takes memory for its rows, blocks and grid, up to their limits, however few its entries.
fn is_a_large_empty_matrix(file: &[u8]) -> bool {
    let layout = || {
        let section = contents(file)?.1.into_iter().find(|section| section.0 == "layout")?;
        codec::take::<[u64; 6]>(&mut block(file, section.4)?).ok()
    };
    layout().is_some_and(|sides| sides.iter().any(|side| (65..=1 << 32).contains(side)))
}

/// `save` is called for each number below `samples`.
fn fuzz<C>(
    seeds: Range<u64>,
    samples: usize,
    save: impl Fn(&Group, &Path, usize) -> Result<()> + Sync,
    load: impl Fn(&Group, &Path) -> Result<C> + Sync,
) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("saved");
    let samples = Vec::from_iter((0..samples).map(|sample| {
        Runtime::simulated(3, 0).run(|world| save(world, &path, sample)).unwrap();
        std::fs::read(&path).unwrap()
    }));
    let loads = |file: &[u8], locations| {
        std::fs::write(&path, file).unwrap();
        read_within_bounds(&path, locations, &load, |_| vec![()]).is_ok()
    };
    Fuzzer::new(samples.clone(), &[]).run(seeds, |bytes, dice| {
        let mut file = bytes.to_vec();
        assert_eq!(loads(&file, 1), samples.contains(&file), "damage must be noticed");
        seal(&mut file);
        !is_a_large_empty_matrix(&file) && loads(&file, dice.pick(&[1, 2, 3, 5]))
    });
}

fn vectors(seeds: Range<u64>) {
    type Element = (Option<String>, Plain<u16>);
    let save = |world: &Group, path: &Path, sample: usize| {
        let distribution = match sample {
            0 => Distribution::block(4, 3),
            1 => Distribution::block_cyclic(7, 3, 2)?,
            _ => Distribution::from_runs(3, [(2, 1), (0, 2), (2, 1)])?,
        };
        let element = |at: usize| ((at == 1).then(|| "one".into()), Plain(vec![7; at % 2]));
        PVector::<Element>::from_distribution(world, distribution, element)?.save(path)
    };
    fuzz(seeds, 3, save, |world, path| PVector::<Element>::load(world, path));
}

fn maps(seeds: Range<u64>) {
    let save = |world: &Group, path: &Path, _| {
        let map = PMap::new(world);
        (0..5_u8).for_each(|key| map.insert(key.to_string(), vec![key; 3]));
        map.save(path)
    };
    fuzz(seeds, 1, save, |world, path| PMap::<String, Vec<u8>>::load(world, path));
}

fn bags_of_units(seeds: Range<u64>) {
    let save = |world: &Group, path: &Path, _| PBag::from_local(world, vec![(); 9]).save(path);
    fuzz(seeds, 1, save, |world, path| PBag::<()>::load(world, path));
}

fn union_finds(seeds: Range<u64>) {
    let save = |world: &Group, path: &Path, _| {
        let sets = PUnionFind::new(world);
        (0..30_u8).for_each(|element| sets.union(element, element % 4));
        sets.save(path)
    };
    fuzz(seeds, 1, save, |world, path| PUnionFind::<u8>::load(world, path)?.representatives());
}

fn graphs(seeds: Range<u64>) {
    let save = |world: &Group, path: &Path, sample: usize| {
        let direction = [Direction::Directed, Direction::Undirected][sample];
        let graph = PGraph::<u8, bool>::new(world, direction);
        (0..5).for_each(|vertex| graph.insert_edge(vertex, vertex * 2 % 5, true));
        graph.save(path)
    };
    fuzz(seeds, 2, save, |world, path| PGraph::<u8, bool>::load(world, path));
}

fn matrices<S: Storage>(seeds: Range<u64>) {
    let save = |world: &Group, path: &Path, _| {
        let dense = PMatrix::from_fn(world, (4, 3), |row, column| (row * column) as f64)?;
        dense.convert::<S>()?.save(path)
    };
    fuzz(seeds, 1, save, |world, path| PMatrix::<S>::load(world, path));
}

fn dense_matrices(seeds: Range<u64>) {
    matrices::<Dense>(seeds);
}

fn sparse_matrices(seeds: Range<u64>) {
    matrices::<Sparse>(seeds);
}
