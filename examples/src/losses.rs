//! The `--kill` flag, and the report of each loss.

use std::cell::RefCell;
use std::str::FromStr;

use armi::{Error, Group, LossWatch, Result};

/// `RANK@WHEN`: a location to kill, at a count whose meaning is the program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kill {
    /// In the world with which the run began.
    pub rank: usize,
    /// The iteration, wave or number of tasks.
    pub at: u64,
}

impl Kill {
    /// Refuses a rank that `world` does not have. Does not wait.
    pub fn check(self, world: &Group) -> Result<()> {
        let (Self { rank, at }, last) = (self, world.size() - 1);
        if rank > last {
            return Err(Error::other(format!("--kill {rank}@{at}: the last rank is {last}")));
        }
        Ok(())
    }
}

impl FromStr for Kill {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(rank, at): (&str, &str)| {
            Some(Self { rank: rank.parse().ok()?, at: at.parse().ok()? })
        };
        text.split_once('@').and_then(parse).ok_or("expected two whole numbers, such as 1@5")
    }
}

/// Has the lowest living rank of `world` print `lost rank R` for each loss, until the watch is
/// dropped. If that rank is lost too, the next repeats what it may not have printed. Does not wait.
pub fn report_losses(world: &Group) -> LossWatch {
    let (group, unprinted) = (world.clone(), RefCell::new(Vec::new()));
    world.on_loss(move |rank| {
        unprinted.borrow_mut().push(rank);
        if (0..group.rank()).all(|lower| group.is_lost(lower)) {
            unprinted.take().iter().for_each(|rank| crate::say!("lost rank {rank}"));
        }
    })
}
