//! What a kernel works with.

use armi::{Error, Group, Result};

use super::options::Options;
use super::ranks::Ranks;
use super::report::{Row, Timings};
use super::side::on_armi;
use super::{Mode, Side, Trial, Work};

/// A sweep stops at a candidate that takes this many times the best time so far.
const HOPELESS: f64 = 2.5;
const SWEEP_TRIALS: usize = 2;

/// The harness, as a kernel sees it. All MPI ranks make the same calls on it.
pub struct Bench<'a> {
    kernel: &'a str,
    options: &'a Options,
    ranks: &'a Ranks,
}

impl<'a> Bench<'a> {
    pub(super) fn new(kernel: &'a str, options: &'a Options, ranks: &'a Ranks) -> Self {
        Self { kernel, options, ranks }
    }

    /// How armi's locations reach each other in this run.
    pub fn mode(&self) -> Mode {
        self.options.mode
    }

    /// How many ranks, locations or threads each side of a comparison has.
    pub fn ranks(&self) -> usize {
        self.ranks.count()
    }

    /// `amount` times `--scale`, and at least 1.
    pub fn scaled(&self, amount: usize) -> usize {
        ((amount as f64 * self.options.scale) as usize).max(1)
    }

    /// Runs `work` on the first rank only, untimed: to write an input file, say.
    pub fn alone<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<Option<R>> {
        self.ranks.alone(work)
    }

    /// Times `ours` and the `baselines` in turn, checks every answer, and prints a row for each
    /// baseline.
    pub fn compare<'s>(
        &self,
        work: Work,
        ours: Side<'s>,
        baselines: impl IntoIterator<Item = Side<'s>>,
    ) -> Result<()> {
        self.compare_often(1, work, ours, baselines)
    }

    /// As [`compare`](Self::compare), with `times` as many pairs, to resolve a small difference.
    pub fn compare_often<'s>(
        &self,
        times: usize,
        work: Work,
        ours: Side<'s>,
        baselines: impl IntoIterator<Item = Side<'s>>,
    ) -> Result<()> {
        let mut sides: Vec<_> = std::iter::once(ours).chain(baselines).collect();
        let mut seconds = vec![Vec::new(); sides.len()];
        for round in 0..=times * self.options.pairs.get() {
            let trials = self.run_round(&mut sides, round)?;
            check_answers(&sides, &trials)?;
            let warming_up = round == 0;
            if !warming_up {
                seconds.iter_mut().zip(trials).for_each(|(all, trial)| all.push(trial.seconds));
            }
        }
        let timings = |side: usize| Timings { name: &sides[side].name, seconds: &seconds[side] };
        for (side, baseline) in sides.iter().enumerate().skip(1) {
            let target = baseline.target(self.mode());
            self.report(&Row::times(work, timings(0), timings(side), target))?;
        }
        Ok(())
    }

    /// The fastest of `candidates`, for a baseline with a size to tune. Start with the safest: the
    /// sweep stops at the first that is far slower than the best so far.
    pub fn fastest<'s>(&self, candidates: impl IntoIterator<Item = Side<'s>>) -> Result<Side<'s>> {
        let mut best: Option<(f64, Side<'s>)> = None;
        for mut candidate in candidates {
            let best_seconds = best.as_ref().map_or(f64::INFINITY, |best| best.0);
            let mut seconds = f64::INFINITY;
            for _ in 0..SWEEP_TRIALS {
                seconds = seconds.min(candidate.run(self.ranks, self.mode())?.seconds);
            }
            if self.options.sweeps && self.ranks.is_first() {
                eprintln!("  {}: {} takes {:.2} ms", self.kernel, candidate.name, seconds * 1e3);
            }
            if seconds < best_seconds {
                best = Some((seconds, candidate));
            } else if seconds > HOPELESS * best_seconds {
                break;
            }
        }
        best.map(|best| best.1).ok_or_else(|| Error::other("a sweep needs a candidate"))
    }

    /// Prints a ratio that is not one of times, as the first location measures it.
    pub fn measure(
        &self,
        ratio_to: &str,
        at_most: f64,
        run: impl Fn(&Group) -> Result<f64> + Sync,
    ) -> Result<()> {
        match on_armi(self.ranks, self.mode(), |runtime| runtime, run)?.first() {
            Some(&ratio) => self.report(&Row::ratio(ratio_to, ratio, at_most)),
            None => Ok(()),
        }
    }

    fn run_round(&self, sides: &mut [Side<'_>], round: usize) -> Result<Vec<Trial>> {
        let mut trials = vec![Trial::default(); sides.len()];
        // Each side goes first equally often.
        for turn in 0..sides.len() {
            let side = (round + turn) % sides.len();
            trials[side] = sides[side].run(self.ranks, self.mode())?;
        }
        Ok(trials)
    }

    fn report(&self, row: &Row<'_>) -> Result<()> {
        if self.ranks.is_first() {
            row.write(self.kernel, self.ranks(), self.options)
        } else {
            Ok(())
        }
    }
}

fn check_answers(sides: &[Side<'_>], trials: &[Trial]) -> Result<()> {
    let ours = trials[0].answer;
    for (side, trial) in sides.iter().zip(trials).skip(1) {
        if !side.own_input && !trial.answer.agrees_with(ours) {
            return Err(Error::other(format_args!(
                "{} gives {ours:?}, but {} gives {:?}",
                sides[0].name, side.name, trial.answer
            )));
        }
    }
    Ok(())
}
