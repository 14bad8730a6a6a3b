//! The steps on armi. `peers.py` has the same ones, with the same digests of their results.

use std::hash::Hash;
use std::path::Path;
use std::time::{Duration, Instant};

use armi::{Group, Result, Wire};
use armi_benches::Trial;
use palgorithms::prelude::*;
use pcontainers::PVector;
use pcontainers::io::read_csv;

use crate::data::Row;

/// The type of the columns that hold text.
pub trait Text: Wire + Clone + AsRef<str> + Hash + Eq + Send + Sync {}

impl<T: Wire + Clone + AsRef<str> + Hash + Eq + Send + Sync> Text for T {}

/// `id3` and `id6`, with the sum of `v3` and the number of rows.
type Pair<T> = (T, i32, f64, u64);

/// Adds up the times of the steps, and the digests that are taken between them.
pub struct Clock<'a> {
    world: &'a Group,
    time: Duration,
    digest: u64,
}

impl<'a> Clock<'a> {
    pub fn new(world: &'a Group) -> Self {
        Clock { world, time: Duration::ZERO, digest: 0 }
    }

    fn time<R>(&mut self, step: impl FnOnce() -> Result<R>) -> Result<R> {
        self.world.barrier()?;
        let start = Instant::now();
        let result = step()?;
        self.world.barrier()?;
        self.time += start.elapsed();
        Ok(result)
    }

    fn digest(&mut self, terms: impl Iterator<Item = u64>) {
        self.digest = terms.fold(self.digest, u64::wrapping_add);
    }

    pub fn into_trial(self) -> Trial {
        Trial::new(self.time, self.digest)
    }
}

/// The whole part of a sum or mean of `v3`, in whatever order it was added.
fn whole(value: f64) -> u64 {
    (value + 5e-7) as u64
}

fn pair_digest(id6: i32, total: f64, count: u64) -> u64 {
    id6 as u64 * count + whole(total)
}

fn joined_digest<T>(row: &Row<T>, total: f64, count: u64) -> u64 {
    row.id4 as u64 * whole(total) + count
}

fn sorted_digest<T>((index, row): (usize, &Row<T>)) -> u64 {
    (index % 1000) as u64 * row.id6 as u64
}

pub fn few_groups<T: Text>(clock: &mut Clock<'_>, table: &PVector<Row<T>>) -> Result<()> {
    let groups = clock
        .time(|| table.rows()?.group_by(|row| row.id1.as_ref()).sum(|row| row.v1).collect())?;
    clock.digest(groups.local().iter().map(|(_, v1)| v1.pow(2) as u64));
    Ok(())
}

pub fn many_groups<T: Text>(clock: &mut Clock<'_>, table: &PVector<Row<T>>) -> Result<()> {
    let groups = clock.time(|| {
        table
            .rows()?
            .group_by(|row| row.id3.as_ref())
            .sum(|row| row.v1)
            .mean(|row| row.v3)
            .collect()
    })?;
    clock.digest(groups.local().iter().map(|&(_, (v1, v3))| v1.pow(2) as u64 + whole(v3)));
    Ok(())
}

pub fn pairs<T: Text>(clock: &mut Clock<'_>, table: &PVector<Row<T>>) -> Result<PVector<Pair<T>>> {
    let groups = clock.time(|| {
        let rows = table.rows()?;
        let groups = rows.group_by(|row| (&row.id3, row.id6)).sum(|row| row.v3).count();
        groups.collect_with(|(id3, id6), (total, count)| (id3, id6, total, count))
    })?;
    clock.digest(groups.local().iter().map(|pair| pair_digest(pair.1, pair.2, pair.3)));
    Ok(groups)
}

/// Each row with the sum and the count of its pair.
pub fn join<T: Text>(
    clock: &mut Clock<'_>,
    table: &PVector<Row<T>>,
    pairs: &PVector<Pair<T>>,
) -> Result<()> {
    let joined = clock.time(|| {
        let pairs = pairs.rows()?;
        table.rows()?.join(
            &pairs,
            |row| (row.id3.as_ref(), row.id6),
            |pair| (pair.0.as_ref(), pair.1),
            |row, pair| (row.clone(), pair.2, pair.3),
        )
    })?;
    clock.digest(
        joined.local().iter().map(|(row, total, count)| joined_digest(row, *total, *count)),
    );
    Ok(())
}

pub fn sort<T: Text>(clock: &mut Clock<'_>, table: &mut PVector<Row<T>>) -> Result<()> {
    clock.time(|| {
        palgorithms::sort_by_fields(table, |row, key| key.push((row.id3.as_ref(), row.id6)))
    })?;
    clock.digest(table.local().indexed().map(sorted_digest));
    Ok(())
}

pub fn all<T: Text>(clock: &mut Clock<'_>, path: &Path) -> Result<()> {
    let world = clock.world;
    let mut table = clock.time(|| read_csv::<Row<T>>(world, path))?;
    few_groups(clock, &table)?;
    many_groups(clock, &table)?;
    let pairs = pairs(clock, &table)?;
    join(clock, &table, &pairs)?;
    drop(pairs);
    sort(clock, &mut table)
}

/// The same through `reduce_by_key`, `join_by_key` and `sort_by_key`, whose keys cannot borrow.
pub fn all_by_key(clock: &mut Clock<'_>, path: &Path) -> Result<()> {
    let world = clock.world;
    let mut table = clock.time(|| read_csv::<Row>(world, path))?;

    let few =
        clock.time(|| table.reduce_by_key(|row| (row.id1.clone(), row.v1 as u64), |a, b| a + b))?;
    clock.digest(few.local().values().map(|v1| v1.pow(2)));

    let many = clock.time(|| {
        let entry = |row: &Row| (row.id3.clone(), (row.v1 as u64, row.v3, 1.0));
        let sums = table.reduce_by_key(entry, |a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2))?;
        sums.map(|(id3, &(v1, v3, count))| (id3.clone(), v1, v3 / count))
    })?;
    clock.digest(many.local().iter().map(|&(_, v1, v3)| v1.pow(2) + whole(v3)));

    let key = |row: &Row| (row.id3.clone(), row.id6);
    let pairs = clock.time(|| {
        table.reduce_by_key(|row| (key(row), (row.v3, 1)), |a, b| (a.0 + b.0, a.1 + b.1))
    })?;
    clock.digest(pairs.local().iter().map(|(key, sums)| pair_digest(key.1, sums.0, sums.1)));

    let joined = clock.time(|| table.join_by_key(&pairs, key, |(key, _)| key.clone()))?;
    clock.digest(joined.local().iter().map(|(row, (_, sums))| joined_digest(row, sums.0, sums.1)));
    drop((pairs, joined));

    clock.time(|| palgorithms::sort_by_key(&mut table, key))?;
    clock.digest(table.local().indexed().map(sorted_digest));
    Ok(())
}
