//! Which teams to try: the obvious ones, then greedy growth, then annealing, then all the rest.
//!
//! The allowance may run out at any point, so the likeliest come first.

use xxhash_rust::xxh3::xxh3_64;

use super::trials::{Score, Trials};
use super::{CostModel, Survey};

/// The most nodes that greedy growth starts from, and the most that it chooses between at a step.
const BREADTH: usize = 8;
/// The part of the allowance after which annealing takes over.
const GREEDY_PART: f64 = 0.7;
/// At first, annealing may step to a team that is slower by this part.
const HEAT: f64 = 0.3;
const ANNEALINGS: usize = 4;
const MOST_FOR_ALL_TEAMS: usize = 14;

pub(super) fn run<M: CostModel>(trials: &mut Trials<'_, M>) {
    let survey = trials.survey;
    let by_speed = by_speed(survey);
    // Small inputs tend to lie on rank 0.
    for team in [&[0], &by_speed[..1], &by_speed[..]] {
        trials.score(team);
    }
    let mut size = by_speed.len();
    while size > 1 && trials.may_spend(GREEDY_PART / 2.0) {
        size -= stride(size);
        trials.score(&by_speed[..size]);
    }
    let mut seeds = Vec::new();
    while seeds.len() < BREADTH.min(survey.nodes.len()) && trials.may_spend(GREEDY_PART) {
        let seed = farthest_from(survey, &seeds, &by_speed);
        seeds.push(seed);
        grow(trials, seed, &by_speed);
    }
    let mut dice = Dice(0);
    (0..ANNEALINGS).for_each(|_| anneal(trials, &by_speed, &mut dice));
    try_all(trials, &by_speed);
}

/// On a small machine, long work repays a search that misses nothing.
fn try_all<M: CostModel>(trials: &mut Trials<'_, M>, by_speed: &[usize]) {
    if by_speed.len() > MOST_FOR_ALL_TEAMS {
        return;
    }
    for members in 1..1usize << by_speed.len() {
        if !trials.may_spend(1.0) {
            return;
        }
        let places = (0..by_speed.len()).filter(|place| members >> place & 1 == 1);
        trials.score(&Vec::from_iter(places.map(|place| by_speed[place])));
    }
}

/// All ranks, the fastest first.
fn by_speed(survey: &Survey) -> Vec<usize> {
    let mut ranks: Vec<usize> = (0..survey.size()).collect();
    let all = survey.team(&ranks);
    ranks.sort_by(|&a, &b| all.speed(b).total_cmp(&all.speed(a)));
    ranks
}

/// Large teams change by many ranks at once.
fn stride(size: usize) -> usize {
    (size / 8).max(1)
}

/// The fastest rank of the node that is farthest from those of `seeds`, so that each cluster gets one.
fn farthest_from(survey: &Survey, seeds: &[usize], by_speed: &[usize]) -> usize {
    let node = |rank: usize| survey.locations[rank].node;
    let distance = |rank| {
        let to =
            |&seed| if node(seed) == node(rank) { 0.0 } else { survey.link(seed, rank).latency };
        seeds.iter().map(to).fold(f64::INFINITY, f64::min)
    };
    let farthest = by_speed.iter().min_by(|&&a, &&b| distance(b).total_cmp(&distance(a)));
    *farthest.expect("a survey has a location")
}

/// Adds whichever ranks help most, until none is left. It does not stop at a step that hurts: the
/// first rank behind a slow link always does, and so may a count that makes no grid.
fn grow<M: CostModel>(trials: &mut Trials<'_, M>, seed: usize, by_speed: &[usize]) {
    let survey = trials.survey;
    let node = |rank: usize| survey.locations[rank].node;
    let distance =
        |rank| if node(rank) == node(seed) { 0.0 } else { survey.link(seed, rank).latency };
    // Node by node, the nearest first; within each, the fastest first.
    let mut rest: Vec<usize> = by_speed.iter().copied().filter(|&rank| rank != seed).collect();
    rest.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)).then(node(a).cmp(&node(b))));
    let mut team = vec![seed];
    trials.score(&team);
    while !rest.is_empty() {
        let starts = (0..rest.len()).filter(|&at| at == 0 || node(rest[at - 1]) != node(rest[at]));
        let mut best = None;
        for start in starts.take(BREADTH) {
            if !trials.may_spend(GREEDY_PART) {
                return;
            }
            let added = start..rest.len().min(start + stride(team.len()));
            let score = trials.score(&[&team, &rest[added.clone()]].concat());
            if best.as_ref().is_none_or(|(least, _)| score < *least) {
                best = Some((score, added));
            }
        }
        team.extend(rest.drain(best.expect("the first rank is a start").1));
    }
}

/// Walks at random from the best team, and accepts ever smaller steps for the worse.
fn anneal<M: CostModel>(trials: &mut Trials<'_, M>, by_speed: &[usize], dice: &mut Dice) {
    let survey = trials.survey;
    let (mut team, mut score) = match trials.best() {
        Some(best) => (best.ranks.clone(), best.score),
        None => (vec![0], Score::USELESS),
    };
    let steps = (40 * survey.size()).min(1000);
    for step in 0..steps {
        if !trials.may_spend(1.0) {
            return;
        }
        let mut next = neighbour(survey, &team, dice);
        // A model may take only some sizes, such as squares.
        if next.is_empty() || dice.below(4) == 0 || trials.score(&next) == Score::USELESS {
            let size =
                if dice.below(2) == 0 { team.len() } else { trials.any_size(dice.fraction()) };
            next = resized(survey, &team, next, size, by_speed);
        }
        let slack = 1.0 + HEAT * (1.0 - step as f64 / steps as f64) * dice.fraction();
        let lacking = (score.lacking as f64 * slack) as u64;
        let next_score = trials.score(&next);
        if next_score <= (Score { lacking, seconds: score.seconds * slack }) {
            (team, score) = (next, next_score);
        }
    }
}

/// Adds or drops one rank, two ranks or a whole node, or swaps a rank for another.
fn neighbour(survey: &Survey, team: &[usize], dice: &mut Dice) -> Vec<usize> {
    let mut is_member = vec![false; survey.size()];
    team.iter().for_each(|&rank| is_member[rank] = true);
    let rank = dice.below(survey.size());
    let joins = !is_member[rank];
    match dice.below(4) {
        0 => is_member[team[dice.below(team.len())]] = false,
        1 => is_member[dice.below(survey.size())] = joins,
        2 => {
            let node = &survey.nodes[survey.locations[rank].seat.0];
            node.ranks.iter().for_each(|&rank| is_member[rank] = joins);
        }
        _ => {}
    }
    is_member[rank] = joins;
    (0..survey.size()).filter(|&rank| is_member[rank]).collect()
}

/// Brings `next` to `size` by dropping the slowest, or adding the fastest, first from its own nodes.
/// Ranks that have just joined or left the `last` team stay so, if there are enough others.
fn resized(
    survey: &Survey,
    last: &[usize],
    next: Vec<usize>,
    size: usize,
    by_speed: &[usize],
) -> Vec<usize> {
    let node = |rank: usize| survey.locations[rank].seat.0;
    let (mut was_in, mut is_in) = (vec![false; survey.size()], vec![false; survey.size()]);
    let mut is_used = vec![false; survey.nodes.len()];
    last.iter().for_each(|&rank| was_in[rank] = true);
    next.iter().for_each(|&rank| (is_in[rank], is_used[node(rank)]) = (true, true));
    let mut ranks = by_speed.to_vec();
    ranks.sort_by_key(|&rank| (!is_in[rank], was_in[rank], !is_used[node(rank)]));
    ranks.truncate(size);
    ranks
}

/// The same throws in every search.
struct Dice(u64);

impl Dice {
    fn fraction(&mut self) -> f64 {
        self.0 += 1;
        (xxh3_64(&self.0.to_le_bytes()) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.fraction() * bound as f64) as usize
    }
}
