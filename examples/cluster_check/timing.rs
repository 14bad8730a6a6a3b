//! Times calls, a round trip, a fence and a sort, each beside hand-written MPI.
//!
//! A cluster may be a million times quicker at these than an overloaded machine. So each side starts
//! with little work, and takes four times as much until that takes long enough to measure.

use armi::{Group, Result, Runtime};
use armi_examples::Progress;
use armi_examples::timed::increments::{IN_CACHE, Increments};
use armi_examples::timed::{Trial, latency, sort};

use crate::launch::Layout;
use crate::report::{Finding, counted, time};

const TOPIC: &str = "speed";
const LONG_ENOUGH: f64 = 0.03;
/// The best of so many trials counts.
const TRIALS: usize = 3;
const TOO_LONG_TO_REPEAT: f64 = 0.5;
/// armi aims at a ratio near 1, so one above this is more than noise.
const TOO_SLOW: f64 = 3.0;
/// Both sorts need about three times the size of their keys. The rest is a margin.
const BYTES_FOR_A_KEY: u64 = 64;

#[derive(Clone, Copy, PartialEq)]
enum Kernel {
    Calls,
    RoundTrip,
    Fence,
    Sort,
}

impl Kernel {
    const ALL: [Self; 4] = [Self::Calls, Self::RoundTrip, Self::Fence, Self::Sort];

    /// What is timed, and what MPI does for it.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Calls => ("a call in a flood", "batches and MPI_Alltoallv"),
            Self::RoundTrip => ("a round trip", "send and receive"),
            Self::Fence => ("a fence", "MPI_Barrier"),
            Self::Sort => ("a sort", "a sample sort"),
        }
    }

    /// The amounts of work to try, for each rank.
    fn amounts(self, free_memory: u64) -> impl Iterator<Item = usize> {
        let (least, most) = match self {
            Self::Calls => (1 << 10, 1 << 24),
            Self::RoundTrip | Self::Fence => (4, 1 << 18),
            Self::Sort => (1 << 10, (free_memory / BYTES_FOR_A_KEY).min(1 << 22) as usize),
        };
        std::iter::successors(Some(least), move |amount| Some(4 * amount).filter(|&it| it <= most))
    }

    /// The trial of all ranks together.
    fn on_armi(self, world: &Group, amount: usize) -> Result<Trial> {
        let own = match self {
            Self::Calls => Increments { count: amount, entries: IN_CACHE }.on_armi(world),
            Self::RoundTrip => latency::round_trips(world, amount),
            Self::Fence => latency::empty_fences(world, amount),
            Self::Sort => {
                sort::on_armi(world, amount * world.size(), sort::random, palgorithms::sort)
            }
        };
        world.all_reduce(own?, |a, b| Trial::of_all([a, b]))
    }

    /// The same in MPI, which an earlier run has started, and which no run is using.
    #[cfg(feature = "mpi")]
    fn by_hand(self, amount: usize) -> Trial {
        use armi::mpi::topology::SimpleCommunicator;
        use armi::mpi::traits::Communicator;
        use armi_examples::timed::{buckets::BATCH_SIZES, sample_sort};

        let world = &SimpleCommunicator::world();
        match self {
            Self::Calls => {
                let work = Increments { count: amount, entries: IN_CACHE };
                let mut best = work.by_hand(world, BATCH_SIZES[0].min(amount)).across(world);
                for batch in BATCH_SIZES[1..].iter().filter(|&&batch| batch < amount) {
                    let trial = work.by_hand(world, *batch).across(world);
                    // Smaller batches would only be slower still.
                    if trial.seconds > 1.5 * best.seconds {
                        break;
                    }
                    best = quicker(best, trial);
                }
                best
            }
            Self::RoundTrip => latency::round_trips_by_hand(world, amount).across(world),
            Self::Fence => latency::barriers(world, amount).across(world),
            Self::Sort => sample_sort::timed(world, amount * world.size() as usize).across(world),
        }
    }
}

fn quicker(a: Trial, b: Trial) -> Trial {
    if b.seconds < a.seconds { b } else { a }
}

/// The best trial for each amount, up to the first that takes long enough. All ranks get the same
/// trials, so they stop together.
fn climb(
    amounts: impl Iterator<Item = usize>,
    mut run: impl FnMut(usize) -> Result<Trial>,
) -> Result<Vec<(usize, Trial)>> {
    let mut steps = Vec::new();
    for amount in amounts {
        let mut best = run(amount)?;
        for _ in 1..TRIALS {
            if best.seconds < TOO_LONG_TO_REPEAT {
                best = quicker(best, run(amount)?);
            }
        }
        steps.push((amount, best));
        if best.seconds >= LONG_ENOUGH {
            break;
        }
    }
    Ok(steps)
}

/// Collective over the processes.
pub fn compare(layout: &Layout) -> Result<Vec<Finding>> {
    let processes = layout.processes().count();
    let free_memory = layout.processes().map(|process| process.free_memory).min().unwrap_or(0);
    let mut runtime = Runtime::from_env()?;
    if processes > 1 {
        // MPI has one rank in each process, so armi gets no more.
        runtime = runtime.threads_per_process(1);
    }
    let on_armi = |world: &Group| {
        let progress = Progress::new(world);
        progress.stage("timing");
        let climb =
            |kernel: Kernel| climb(kernel.amounts(free_memory), |n| kernel.on_armi(world, n));
        Ok((Kernel::ALL.into_iter().map(climb).collect::<Result<Vec<_>>>()?, world.cores()))
    };
    let (all_steps, cores) = runtime.run(on_armi)?.swap_remove(0);

    let mut findings = Vec::new();
    for (kernel, mut ours) in Kernel::ALL.into_iter().zip(all_steps) {
        let theirs = baseline(kernel, &ours, processes)?;
        // The two are compared at the largest amount that both have reached.
        ours.truncate(theirs.as_ref().map_or(ours.len(), Vec::len));
        let (amount, ours) = ours[ours.len() - 1];
        let theirs = theirs.map(|steps| steps[steps.len() - 1].1);
        findings.push(judge(kernel, amount, ours, theirs, layout.gives_true_times()));
    }
    let caveat = if !cfg!(feature = "mpi") {
        Some(
            "no comparison with MPI: build with `--features mpi`, and start several processes"
                .into(),
        )
    } else if processes == 1 {
        Some("no comparison with MPI: start several processes with `mpirun` or `srun`".into())
    } else {
        (cores > 1).then(|| {
            format!(
                "no comparison of the sorts on equal cores: armi's uses {} in each process, and MPI's one",
                counted(cores, "core")
            )
        })
    };
    findings.extend(caveat.map(|text: String| Finding::skipped(TOPIC, text)));
    Ok(findings)
}

/// MPI's trials, for the amounts that armi had.
#[cfg_attr(not(feature = "mpi"), allow(unused_variables))]
fn baseline(
    kernel: Kernel,
    ours: &[(usize, Trial)],
    processes: usize,
) -> Result<Option<Vec<(usize, Trial)>>> {
    #[cfg(feature = "mpi")]
    if processes > 1 {
        return climb(ours.iter().map(|step| step.0), |amount| Ok(kernel.by_hand(amount)))
            .map(Some);
    }
    Ok(None)
}

fn judge(
    kernel: Kernel,
    amount: usize,
    ours: Trial,
    theirs: Option<Trial>,
    is_judged: bool,
) -> Finding {
    let (name, baseline) = kernel.names();
    let (name, divisor) = match kernel {
        Kernel::Sort => (format!("{name} of {amount} keys for each rank"), 1.0),
        _ => (name.to_owned(), amount as f64),
    };
    let text = format!("{name}: {}", time(ours.seconds / divisor));
    let Some(theirs) = theirs else { return Finding::good(TOPIC, text) };
    let ratio = ours.seconds / theirs.seconds;
    let text =
        format!("{text}, {ratio:.2} times the {} of {baseline}", time(theirs.seconds / divisor));
    if !ours.answer.agrees_with(theirs.answer) {
        let cure = "do not trust results from this setup. Try another MPI, and send this output to armi's authors.";
        Finding::failed(TOPIC, format!("{name}: armi and MPI give different answers"), cure)
    } else if is_judged && ratio > TOO_SLOW {
        let cure = "cure the other warnings first. Then unset ARMI_COMM_THREAD, ARMI_BUFFER, ARMI_MEMORY and ARMI_TRACE. In a job of 512 ranks or more, try a larger ARMI_ROUTE. `scripts/bench.sh --ranks N` measures with more care.";
        Finding::warning(TOPIC, text, cure)
    } else {
        Finding::good(TOPIC, text)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::report::Verdict;

    fn trial(micros: usize, answer: u64) -> Trial {
        Trial::new(Duration::from_micros(micros as u64), answer)
    }

    #[test]
    fn work_stops_growing_once_it_takes_long_enough() -> Result<()> {
        let last = |micros_each: usize| {
            let steps =
                climb(Kernel::Fence.amounts(0), |amount| Ok(trial(amount * micros_each, 0)));
            steps.map(|steps| steps[steps.len() - 1].0)
        };
        assert_eq!([last(0)?, last(10)?, last(100_000)?], [1 << 18, 4096, 4]);
        Ok(())
    }

    #[test]
    fn a_slow_side_is_a_warning_and_another_answer_a_failure() {
        let verdict = |ours| judge(Kernel::Calls, 1, ours, Some(trial(10, 7)), true).verdict;
        assert_eq!(verdict(trial(20, 7)), Verdict::Good);
        assert!(matches!(verdict(trial(40, 7)), Verdict::Warning { .. }));
        assert!(matches!(verdict(trial(10, 8)), Verdict::Failed { .. }));
    }
}
