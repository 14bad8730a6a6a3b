//! A survey that is kept: its stored form, and what is checked before it is used again.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::findings::{Node, Resources, Survey};
use super::links::Mesh;
use super::measure::memory_now;
use crate::{Error, ErrorKind, Group, Result};

/// Raise it with any change to the fields below it, or to their meaning.
const VERSION: u32 = 1;

/// It comes first, so that another version is named before its fields can fail to fit.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "u32")]
struct Version(u32);

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            VERSION => Ok(Version(version)),
            _ => Err(format!("the survey has version {version}, but this build reads {VERSION}")),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    version: Version,
    locations: Vec<Resources>,
    nodes: Vec<Node>,
    between_nodes: Mesh,
    pools: Vec<f64>,
    rates: BTreeMap<String, Vec<f64>>,
}

impl From<Survey> for Stored {
    fn from(Survey { locations, nodes, between_nodes, pools, rates }: Survey) -> Self {
        Stored { version: Version(VERSION), locations, nodes, between_nodes, pools, rates }
    }
}

impl TryFrom<Stored> for Survey {
    type Error = String;

    fn try_from(stored: Stored) -> Result<Self, String> {
        let Stored { locations, nodes, between_nodes, pools, rates, .. } = stored;
        let survey = Survey { locations, nodes, between_nodes, pools, rates };
        match survey.damage() {
            Some(part) => Err(format!("the survey's {part} are damaged")),
            None => Ok(survey),
        }
    }
}

impl Survey {
    /// Writes the survey as JSON, from the first member of `group`. Collective; waits.
    ///
    /// ```
    /// # use armi::survey::Survey;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("survey.json");
    /// # armi::Runtime::simulated(2, 0).run(|world| {
    /// Survey::measure(world)?.save(world, &path)?;
    /// assert_eq!(Survey::load(world, &path)?.size(), 2);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    ///
    /// # Errors
    /// On every member, if the file cannot be written. A full disk leaves an older file as it was.
    #[track_caller]
    pub fn save(&self, group: &Group, path: impl AsRef<Path>) -> Result<()> {
        let _operation = crate::operation("Survey::save");
        let path = path.as_ref();
        let write = || {
            let text = serde_json::to_string_pretty(self).map_err(Error::other)?;
            write_json(path, (text + "\n").as_bytes())
                .map_err(|cause| about(path, ErrorKind::Io, &cause).with_source(cause))
        };
        group.broadcast(0, (group.rank() == 0).then(write))?
    }

    /// Reads a [saved](Self::save) survey of the same machine on the first member of `group`, and
    /// measures only the free memory anew. Collective; waits.
    ///
    /// # Errors
    /// On every member: if the file cannot be read, is damaged or of another version, or if the
    /// survey does not [suit](Self::check) the group.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Survey> {
        let _operation = crate::operation("Survey::load");
        let path = path.as_ref();
        let unfit = |kind, cause: &dyn Display| {
            about(path, kind, format_args!("{cause}: measure this group anew"))
        };
        let read = || {
            let bytes = fs::read(path)
                .map_err(|cause| about(path, ErrorKind::Io, &cause).with_source(cause))?;
            serde_json::from_slice(&bytes).map_err(|cause| unfit(ErrorKind::Parse, &cause))
        };
        let mut survey: Survey = group.broadcast(0, (group.rank() == 0).then(read))??;
        if let Some(difference) = survey.difference(group)? {
            return Err(unfit(ErrorKind::Setup, &difference));
        }
        survey.measure_memory(group).map(|()| survey)
    }

    /// Checks that a kept survey suits `group`. Collective; waits.
    ///
    /// # Errors
    /// On every member, if it is of another number of locations, or has one on another node.
    #[track_caller]
    pub fn check(&self, group: &Group) -> Result<()> {
        let _operation = crate::operation("Survey::check");
        let Some(difference) = self.difference(group)? else { return Ok(()) };
        Err(Error::misuse(format_args!("{difference}: measure this group anew")).on_every_member())
    }

    /// [Checks](Self::check) the survey, and measures only the free memory anew, which takes a
    /// fraction of a millisecond. Collective; waits.
    #[track_caller]
    pub fn refresh(&mut self, group: &Group) -> Result<()> {
        let _operation = crate::operation("Survey::refresh");
        self.check(group)?;
        self.measure_memory(group)
    }

    #[track_caller]
    fn measure_memory(&mut self, group: &Group) -> Result<()> {
        for (location, memory) in self.locations.iter_mut().zip(memory_now(group)?) {
            (location.free_memory, location.held_memory) = memory;
        }
        Ok(())
    }

    /// Collective: the first that any member finds.
    #[track_caller]
    fn difference(&self, group: &Group) -> Result<Option<String>> {
        let (rank, node, size) = (group.rank(), group.node(), group.size());
        let own = if self.size() == size {
            let kept = self.locations[rank].node;
            (kept != node).then(|| {
                format!("the survey has rank {rank} on node {kept}, but it is on node {node}")
            })
        } else {
            Some(format!("the survey is of {} locations, but the group has {size}", self.size()))
        };
        Ok(group.first_error(own.map_or(Ok(()), Err))?.err())
    }

    /// The first part that would make the planner index out of range, or divide by zero.
    fn damage(&self) -> Option<&'static str> {
        let is_positive = |number: &f64| number.is_finite() && *number > 0.0;
        let is_sound = |(rank, it): (usize, &Resources)| {
            let seated = self.nodes.get(it.seat.0).and_then(|node| node.ranks.get(it.seat.1));
            seated == Some(&rank)
                && it.pool < self.pools.len()
                && is_positive(&it.speed)
                && it.to_itself.is_sound()
        };
        let seats: usize = self.nodes.iter().map(|node| node.ranks.len()).sum();
        let has_links = |node: &Node| !node.ranks.is_empty() && node.links.joins(node.ranks.len());
        let is_rated = |rates: &Vec<f64>| rates.len() == seats && rates.iter().all(is_positive);
        let parts = [
            ("locations", self.size() > 0 && self.locations.iter().enumerate().all(is_sound)),
            ("nodes", seats == self.size() && self.nodes.iter().all(has_links)),
            ("links between nodes", self.between_nodes.joins(self.nodes.len())),
            ("pools", self.pools.iter().all(is_positive)),
            ("rates", self.rates.values().all(is_rated)),
        ];
        parts.into_iter().find(|part| !part.1).map(|part| part.0)
    }
}

fn write_json(path: &Path, text: &[u8]) -> io::Result<()> {
    let is_new = fs::symlink_metadata(path).is_err();
    let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
    if !file.metadata()?.is_file() {
        return file.write_all(text);
    }
    let written = overwrite(&file, text);
    drop(file);
    if written.is_err() && is_new {
        _ = fs::remove_file(path);
    }
    written
}

/// Gets the space first, by adding blanks, which do not change what the old JSON means. Each step is
/// synced, because a file server tells of a full disk only then.
fn overwrite(file: &File, text: &[u8]) -> io::Result<()> {
    let old_len = file.metadata()?.len();
    let blanks = vec![b' '; (text.len() as u64).saturating_sub(old_len) as usize];
    file.write_all_at(&blanks, old_len)
        .and_then(|()| file.sync_data())
        .inspect_err(|_| _ = file.set_len(old_len))?;
    file.write_all_at(text, 0)?;
    file.set_len(text.len() as u64)?;
    file.sync_data()
}

fn about(path: &Path, kind: ErrorKind, cause: impl Display) -> Error {
    Error::new(kind, format_args!("{}: {cause}", path.display())).on_every_member()
}
