//! A distribution as it is sent, saved, compared between members and shown.

use std::fmt;

use armi::{Error, Group, Result};
use serde::{Deserialize, Serialize};

use super::{Distribution, Layout};

/// Part of the saved format: variants and fields keep their names and their order.
#[derive(Serialize, Deserialize)]
pub(super) enum Recipe {
    Block { len: usize, locations: usize },
    Cyclic { len: usize, locations: usize, block: usize },
    Runs { locations: usize, runs: Vec<(usize, usize)> },
}

impl From<Distribution> for Recipe {
    fn from(Distribution { len, locations, layout }: Distribution) -> Self {
        match layout {
            Layout::Balanced(_) => Recipe::Block { len, locations },
            Layout::Dealt(dealt) => Recipe::Cyclic { len, locations, block: dealt.block() },
            Layout::Table(table) => {
                let runs = table.runs().iter().map(|run| (run.owner, run.len)).collect();
                Recipe::Runs { locations, runs }
            }
        }
    }
}

impl TryFrom<Recipe> for Distribution {
    type Error = Error;

    fn try_from(recipe: Recipe) -> Result<Self> {
        match recipe {
            Recipe::Block { len, locations } => {
                super::check_locations(locations).map(|()| Distribution::block(len, locations))
            }
            Recipe::Cyclic { len, locations, block } => {
                Distribution::block_cyclic(len, locations, block)
            }
            Recipe::Runs { locations, runs } => Distribution::from_runs(locations, runs),
        }
    }
}

/// One short line, which tells any two distributions apart.
impl fmt::Debug for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} elements on {} locations, in ", self.len, self.locations)?;
        match &self.layout {
            Layout::Balanced(_) => write!(f, "balanced blocks"),
            Layout::Dealt(dealt) => write!(f, "cyclic blocks of {}", dealt.block()),
            Layout::Table(table) => {
                let mut digest = xxhash_rust::xxh3::Xxh3Default::new();
                for run in table.runs() {
                    digest.update(bytemuck::bytes_of(&[run.owner as u64, run.len as u64]));
                }
                write!(f, "{} runs with digest {:016x}", table.runs().len(), digest.digest())
            }
        }
    }
}

impl Distribution {
    /// Collective: checks that every member brought this distribution, and that it fits the group.
    #[track_caller]
    pub(crate) fn agree(&self, group: &Group) -> Result<()> {
        group.agree("a vector's length and distribution", format!("{self:?}"))?;
        if self.locations != group.size() {
            return Err(Error::misuse(format!(
                "the distribution is for {} locations, but the group has {}",
                self.locations,
                group.size()
            )));
        }
        Ok(())
    }
}
