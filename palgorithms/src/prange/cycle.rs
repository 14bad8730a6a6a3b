//! Finding a cycle of dependences before any work runs.
//!
//! A dry run releases tiles as the executor would, from method to method, and a fence tells when it
//! has stopped. A tile that was not released has a predecessor that was not either, so following
//! such predecessors never ends, and must come round. The walk starts at the first such tile and
//! always takes the first such predecessor, so the cycle that is named does not depend on timing.

use std::collections::BTreeMap;

use armi::{Group, Handle, Result};
use serde::{Deserialize, Serialize};

use super::dependences::{Dependences, Output};
use super::tiling::Tiling;

/// How many subranges of a long cycle an error names.
const MOST_NAMED: usize = 12;

#[derive(Serialize, Deserialize)]
pub(super) struct Cycle {
    /// Each waits for the next.
    first_tiles: Vec<usize>,
    len: usize,
}

impl Cycle {
    pub fn describe<const N: usize>(&self, tiling: &Tiling<N>) -> String {
        let first = tiling.subrange(self.first_tiles[0]);
        let mut rest = String::new();
        for &tile in &self.first_tiles[1..] {
            rest += &format!("{}, which waits for ", tiling.subrange(tile));
        }
        if self.len > self.first_tiles.len() {
            rest += &format!(
                "{} more in turn, the last of which waits for ",
                self.len - self.first_tiles.len()
            );
        }
        let is_coarse = self.first_tiles.iter().any(|&tile| tiling.subrange(tile).len() > 1);
        let advice =
            if is_coarse { "; if single indices form no cycle, give a finer grain" } else { "" };
        format!("the dependences of a PRange form a cycle: {first} waits for {rest}{first}{advice}")
    }
}

/// Collective, and the same on every member.
#[track_caller]
pub(super) fn find(
    group: &Group,
    tiles: &[usize],
    dependences: &Dependences,
) -> Result<Option<Cycle>> {
    let all_point_back =
        dependences.inputs().iter().all(|input| input.from < tiles[input.task as usize]);
    if group.all_reduce(all_point_back, |a, b| a && b)? {
        return Ok(None);
    }

    // For each tile that would never run: the tile that it would wait for, and that tile's rank.
    let mut blockers = BTreeMap::new();
    for (input, is_released) in
        dependences.inputs().iter().zip(dry_run(group, tiles.len(), dependences)?)
    {
        if !is_released {
            blockers.entry(tiles[input.task as usize]).or_insert((input.from, input.rank as usize));
        }
    }
    let first = blockers.keys().next().map(|&tile| (tile, group.rank()));
    let Some(start) = group.all_reduce(first, |a, b| a.into_iter().chain(b).min())? else {
        return Ok(None);
    };

    let blockers = group.register(blockers);
    let cycle = if group.rank() == 0 { Some(walk(blockers.handle(), start)?) } else { None };
    group.broadcast(0, cycle).map(Some)
}

#[track_caller]
fn walk(
    blockers: Handle<BTreeMap<usize, (usize, usize)>>,
    (mut tile, mut rank): (usize, usize),
) -> Result<Cycle> {
    let (mut path, mut step_at) = (Vec::new(), BTreeMap::new());
    while !step_at.contains_key(&tile) {
        step_at.insert(tile, path.len());
        path.push(tile);
        (tile, rank) = blockers.sync_rmi(rank, |blockers, tile: usize| blockers[&tile], tile)?;
    }
    let cycle = &path[step_at[&tile]..];
    Ok(Cycle { first_tiles: cycle.iter().copied().take(MOST_NAMED).collect(), len: cycle.len() })
}

struct DryRun {
    handle: Handle<DryRun>,
    task_of_input: Vec<u32>,
    outputs: Vec<Vec<Output>>,
    missing: Vec<u32>,
    released: Vec<bool>,
}

impl DryRun {
    fn release(&mut self, input: u32) {
        self.released[input as usize] = true;
        let task = self.task_of_input[input as usize] as usize;
        self.missing[task] -= 1;
        if self.missing[task] == 0 {
            Self::finish(self.handle, &self.outputs[task]);
        }
    }

    fn finish(handle: Handle<Self>, outputs: &[Output]) {
        for output in outputs {
            handle.async_rmi(output.rank as usize, Self::release, output.input);
        }
    }
}

/// Whether each input would ever arrive.
#[track_caller]
fn dry_run(group: &Group, tasks: usize, dependences: &Dependences) -> Result<Vec<bool>> {
    let run = group.register_with(|handle| DryRun {
        handle,
        task_of_input: dependences.inputs().iter().map(|input| input.task).collect(),
        outputs: (0..tasks).map(|task| dependences.outputs_of(task).to_vec()).collect(),
        missing: dependences.input_counts(),
        released: vec![false; dependences.inputs().len()],
    });
    for task in (0..tasks).filter(|&task| dependences.inputs_of(task).is_empty()) {
        DryRun::finish(run.handle(), dependences.outputs_of(task));
    }
    Ok(run.into_inner()?.released)
}
