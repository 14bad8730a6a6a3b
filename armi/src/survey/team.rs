//! Some of a survey's locations, as a cost model sees them.

use std::cell::OnceCell;
use std::fmt;

use super::{Link, Survey};
use crate::{Error, Result};

/// Some of a survey's locations that might work together, as a [`CostModel`](super::CostModel) sees them. Its
/// methods are local, and do not wait.
///
/// The planner orders a team by node and then by rank, so the members of a node are next to each other.
///
/// ```
/// # use armi::{sim::Simulation, survey::Survey};
/// let survey = &Simulation::new(3, 0).speed(2, 0.5).run(Survey::measure).results?[0];
/// let team = survey.team(&[0, 2]);
/// assert_eq!(team.place_of(2), Some(1));
/// assert!((team.least_speed() - 0.5).abs() < 0.01);
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct Team<'a> {
    survey: &'a Survey,
    ranks: Vec<usize>,
    /// By rank.
    places: Vec<Option<usize>>,
    /// The members in each pool of cores.
    crowds: Vec<usize>,
    /// With the number of links that it took to find.
    worst_link: OnceCell<(Link, usize)>,
}

impl<'a> Team<'a> {
    #[track_caller]
    pub(super) fn new(survey: &'a Survey, ranks: Vec<usize>) -> Result<Self> {
        let (mut places, mut crowds) = (vec![None; survey.size()], vec![0; survey.pools.len()]);
        let mut admit = |(place, &rank): (usize, &usize)| {
            let is_new = places.get_mut(rank).is_some_and(|slot| slot.replace(place).is_none());
            if is_new {
                crowds[survey.locations[rank].pool] += 1;
            }
            is_new
        };
        if ranks.is_empty() || !ranks.iter().enumerate().all(&mut admit) {
            return Err(Error::misuse(format_args!(
                "the team {ranks:?} is not one or more different ranks below {}",
                survey.size()
            )));
        }
        Ok(Team { survey, ranks, places, crowds, worst_link: OnceCell::new() })
    }

    /// The survey of the whole group.
    pub fn survey(&self) -> &'a Survey {
        self.survey
    }

    /// The members' ranks in the surveyed group.
    pub fn ranks(&self) -> &[usize] {
        &self.ranks
    }

    /// The number of members; at least 1.
    pub fn size(&self) -> usize {
        self.ranks.len()
    }

    /// Where `rank` stands in [`ranks`](Self::ranks), if it is a member.
    pub fn place_of(&self, rank: usize) -> Option<usize> {
        *self.places.get(rank)?
    }

    /// The [speed](super::Resources::speed) of `rank` while the whole team computes. That is less than its own
    /// speed if it shares cores with other members or with other programs.
    ///
    /// # Panics
    /// If the survey has no such rank.
    #[track_caller]
    pub fn speed(&self, rank: usize) -> f64 {
        self.survey.location(rank).speed * self.share(rank)
    }

    /// Like [`speed`](Self::speed), but in units of work per second of a [calibrated](Survey::calibrate) kernel.
    ///
    /// # Panics
    /// If the survey has no such kernel or rank.
    #[track_caller]
    pub fn rate(&self, kernel: &str, rank: usize) -> f64 {
        self.share(rank) * self.rates(kernel)[rank]
    }

    /// The least [`speed`](Self::speed) of any member.
    pub fn least_speed(&self) -> f64 {
        self.ranks.iter().map(|&rank| self.speed(rank)).fold(f64::INFINITY, f64::min)
    }

    /// The least [`rate`](Self::rate) of any member.
    ///
    /// # Panics
    /// If the survey has no such kernel.
    #[track_caller]
    pub fn least_rate(&self, kernel: &str) -> f64 {
        let rates = self.rates(kernel);
        self.ranks.iter().map(|&rank| self.share(rank) * rates[rank]).fold(f64::INFINITY, f64::min)
    }

    /// The greatest latency and the least bandwidth between members. A team of one has its link to
    /// itself.
    pub fn worst_link(&self) -> Link {
        self.worst_link.get_or_init(|| self.find_worst_link()).0
    }

    pub(super) fn links_looked_at(&self) -> usize {
        self.worst_link.get().map_or(0, |found| found.1)
    }

    fn find_worst_link(&self) -> (Link, usize) {
        let Survey { locations, nodes, between_nodes, .. } = self.survey;
        let mut seats: Vec<_> = self.ranks.iter().map(|&rank| locations[rank].seat).collect();
        seats.sort_unstable();
        let (mut worst, mut count) = (None::<Link>, 0);
        let mut note = |link: Link| {
            (worst, count) = (Some(worst.map_or(link, |worst| worst.worse(link))), count + 1);
        };
        let mut used_nodes = Vec::new();
        for seats in seats.chunk_by(|a, b| a.0 == b.0) {
            let places: Vec<usize> = seats.iter().map(|seat| seat.1).collect();
            nodes[seats[0].0].links.among(&places).for_each(&mut note);
            used_nodes.push(seats[0].0);
        }
        between_nodes.among(&used_nodes).for_each(note);
        (worst.unwrap_or(locations[self.ranks[0]].to_itself), count)
    }

    #[track_caller]
    fn share(&self, rank: usize) -> f64 {
        let pool = self.survey.location(rank).pool;
        (self.survey.pools[pool] / self.crowds[pool].max(1) as f64).min(1.0)
    }

    #[track_caller]
    fn rates(&self, kernel: &str) -> &[f64] {
        match self.survey.rates.get(kernel) {
            Some(rates) => rates,
            None => panic!("the survey has no kernel {kernel:?}: call Survey::calibrate first"),
        }
    }
}

impl fmt::Debug for Team<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team").field("ranks", &self.ranks).finish_non_exhaustive()
    }
}
