//! The world ranks of the group that a checkpoint belongs to.

use serde::{Deserialize, Serialize};

/// Kept as runs of consecutive ranks, so that the world takes two words. Stored as a plain list.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<usize>", into = "Vec<usize>")]
pub(super) struct Team {
    /// The first and the last world rank of each.
    runs: Vec<(usize, usize)>,
}

impl Team {
    pub fn len(&self) -> usize {
        self.runs.iter().map(|(first, last)| last - first + 1).sum()
    }

    /// The world ranks, in the group's order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.runs.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn to_vec(&self) -> Vec<usize> {
        self.iter().collect()
    }
}

impl FromIterator<usize> for Team {
    fn from_iter<I: IntoIterator<Item = usize>>(world_ranks: I) -> Self {
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for rank in world_ranks {
            match runs.last_mut() {
                Some((_, last)) if last.checked_add(1) == Some(rank) => *last = rank,
                _ => runs.push((rank, rank)),
            }
        }
        Self { runs }
    }
}

impl From<Vec<usize>> for Team {
    fn from(world_ranks: Vec<usize>) -> Self {
        world_ranks.into_iter().collect()
    }
}

impl From<Team> for Vec<usize> {
    fn from(team: Team) -> Self {
        team.to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::saved::shape_of;

    #[test]
    fn a_team_is_stored_as_the_list_that_it_was_made_from() {
        assert_eq!(shape_of::<Team>(), shape_of::<Vec<usize>>());
        for list in [vec![], vec![0, 1, 2, 4, 5], vec![3, 2, 2, 3], vec![usize::MAX, 0, 1]] {
            let team = Team::from(list.clone());
            assert_eq!((team.len(), team.to_vec()), (list.len(), list));
        }
    }
}
