//! Puts teams to a cost model, remembers the answers, and counts what asking has cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tables::{Bytes, Ranks};
use super::{CostModel, Plan, Survey, Team};
use crate::{Error, ErrorKind, Result};

// The search must be repeatable, so it reckons its cost in place of reading a clock.
const SECONDS_FOR_A_CHOICE: f64 = 3e-6;
const SECONDS_FOR_A_RANK: f64 = 30e-9;
const SECONDS_FOR_A_LINK: f64 = 5e-9;
/// The part of the best predicted time that the search may take.
const ALLOWANCE: f64 = 0.01;
const MOST_SECONDS: f64 = 0.5;

/// Less is better: first the bytes that are lacking, then the time.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(super) struct Score {
    pub lacking: u64,
    pub seconds: f64,
}

impl Score {
    pub const USELESS: Score = Score { lacking: u64::MAX, seconds: f64::INFINITY };
}

/// A team with its best choice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trial<Choice> {
    pub ranks: Vec<usize>,
    pub choice: Choice,
    pub score: Score,
    pub memory: u64,
}

pub(super) struct Trials<'a, M: CostModel> {
    pub survey: &'a Survey,
    model: &'a M,
    /// The bytes that the routine may hold on each node.
    room: Vec<u64>,
    scores: BTreeMap<Vec<usize>, Score>,
    best_by_size: BTreeMap<usize, Trial<M::Choice>>,
    best: Score,
    spent: f64,
    fault: Option<String>,
}

impl<'a, M: CostModel> Trials<'a, M> {
    pub fn new(survey: &'a Survey, model: &'a M) -> Self {
        let room = survey.nodes.iter().map(|node| {
            let free = total(&node.ranks, |rank| survey.locations[rank].free_memory);
            let held = total(&node.ranks, |rank| survey.locations[rank].held_memory);
            free.saturating_add(held.min(total(&node.ranks, |rank| model.input_memory(rank))))
        });
        Trials {
            survey,
            model,
            room: room.collect(),
            scores: BTreeMap::new(),
            best_by_size: BTreeMap::new(),
            best: Score::USELESS,
            spent: 0.0,
            fault: None,
        }
    }

    /// Whether the search has cost less than `part` of what it may, and can still learn something.
    pub fn may_spend(&self, part: f64) -> bool {
        let worth = if self.best.lacking == 0 { self.best.seconds } else { f64::INFINITY };
        let teams = 1usize.checked_shl(self.survey.size() as u32).map(|subsets| subsets - 1);
        self.spent < part * MOST_SECONDS.min(ALLOWANCE * worth)
            && Some(self.scores.len()) != teams
            && self.fault.is_none()
    }

    /// Of one or more different ranks, in any order.
    pub fn score(&mut self, ranks: &[usize]) -> Score {
        let mut ranks = ranks.to_vec();
        ranks.sort_unstable_by_key(|&rank| self.survey.locations[rank].seat);
        self.spent += SECONDS_FOR_A_RANK * (self.survey.size() + ranks.len()) as f64;
        match self.scores.get(&ranks) {
            Some(&score) => score,
            None => self.judge(&self.survey.team(&ranks)),
        }
    }

    pub fn judge(&mut self, team: &Team<'_>) -> Score {
        let trial = self.best_choice(team);
        let score = trial.as_ref().map_or(Score::USELESS, |trial| trial.score);
        self.scores.insert(team.ranks().to_vec(), score);
        if score < self.best {
            self.best = score;
        }
        if self.best_by_size.get(&team.size()).is_none_or(|best| score < best.score) {
            self.best_by_size.extend(trial.map(|trial| (team.size(), trial)));
        }
        score
    }

    /// The smallest of the best.
    pub fn best(&self) -> Option<&Trial<M::Choice>> {
        self.best_by_size.values().find(|trial| trial.score == self.best)
    }

    /// One of the sizes for which the model has had a choice, by a `fraction` in `0.0..1.0`.
    pub fn any_size(&self, fraction: f64) -> usize {
        let place = (fraction * self.best_by_size.len() as f64) as usize;
        self.best_by_size.keys().nth(place).copied().unwrap_or(1)
    }

    fn best_choice(&mut self, team: &Team<'_>) -> Option<Trial<M::Choice>> {
        let time = |choice| (self.model.seconds(team, &choice), choice);
        let mut timed: Vec<_> = self.model.choices(team).into_iter().map(time).collect();
        self.spent += SECONDS_FOR_A_LINK * team.links_looked_at() as f64
            + timed.len() as f64 * (SECONDS_FOR_A_CHOICE + SECONDS_FOR_A_RANK * team.size() as f64);
        if let Some((seconds, choice)) = timed.iter().find(|it| it.0.is_nan() || it.0 < 0.0) {
            let ranks = Ranks(team.ranks());
            self.fault = Some(format!("gives {seconds} seconds for {choice:?} on ranks {ranks}"));
            return None;
        }
        timed.retain(|(seconds, _)| seconds.is_finite());
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut best: Option<Trial<M::Choice>> = None;
        for (seconds, choice) in timed {
            self.spent += SECONDS_FOR_A_RANK * self.survey.size() as f64;
            let (mut memory, mut lacking) = (0u64, 0u64);
            for (need, &room) in self.needs(team, &choice).zip(&self.room) {
                memory = memory.saturating_add(need);
                lacking = lacking.saturating_add(need.saturating_sub(room));
            }
            let score = Score { lacking, seconds };
            if best.as_ref().is_none_or(|best| score < best.score) {
                best = Some(Trial { ranks: team.ranks().to_vec(), choice, score, memory });
            }
            if lacking == 0 {
                break;
            }
        }
        best
    }

    /// The bytes on each node.
    fn needs(&self, team: &Team<'_>, choice: &M::Choice) -> impl Iterator<Item = u64> {
        let nodes = self.survey.nodes.iter();
        nodes.map(move |node| total(&node.ranks, |rank| self.model.memory(team, choice, rank)))
    }

    #[track_caller]
    pub fn into_plan(self) -> Result<Plan<M::Choice>> {
        let (None, Some(best)) = (&self.fault, self.best().cloned()) else {
            let fault = self.fault.as_deref().unwrap_or("has no choice for any team tried");
            return Err(Error::misuse(format_args!("the cost model {fault}")));
        };
        if best.score.lacking > 0 {
            return Err(self.refusal(&best));
        }
        Ok(Plan {
            ranks: best.ranks,
            choice: best.choice,
            seconds: best.score.seconds,
            memory: best.memory,
            teams_tried: self.scores.len(),
            rivals: self.best_by_size.into_values().collect(),
        })
    }

    #[track_caller]
    fn refusal(&self, nearest: &Trial<M::Choice>) -> Error {
        let team = self.survey.team(&nearest.ranks);
        let nodes = self.needs(&team, &nearest.choice).zip(&self.room).zip(&self.survey.nodes);
        let ((need, &room), node) = nodes
            .max_by_key(|&((need, &room), _)| need.saturating_sub(room))
            .expect("a survey has a node");
        let message = format!(
            "the problem fits nowhere: it needs {} of memory, of which {} on node {}, where {} is \
             free, at {}",
            Bytes(nearest.memory),
            Bytes(need),
            self.survey.locations[node.ranks[0]].node,
            Bytes(room),
            std::panic::Location::caller(),
        );
        Error::new(ErrorKind::Limit, message).on_every_member()
    }
}

fn total(ranks: &[usize], bytes: impl Fn(usize) -> u64) -> u64 {
    ranks.iter().fold(0, |sum, &rank| sum.saturating_add(bytes(rank)))
}
