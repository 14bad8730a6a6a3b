//! Takes a survey.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cores::{Pool, Timing, held_memory};
use super::findings::{Node, Resources, Survey};
use super::links::{Link, Mesh, Pattern};
use super::probe::Prober;
use crate::{Error, Group, Result};

const TYPICAL_WITHIN_NODE: Link = Link { latency: 1e-6, bandwidth: 5e9 };
const TYPICAL_BETWEEN_NODES: Link = Link { latency: 20e-6, bandwidth: 1e9 };
/// A greater load is measured again, up to so many times.
const SLIGHT_LOAD: f64 = 0.1;
const RETRIES: usize = 2;

/// What a member finds out about itself.
#[derive(Serialize, Deserialize)]
struct Report {
    node: usize,
    pool: Pool,
    timing: Timing,
    free_memory: u64,
    held_memory: u64,
    to_itself: Link,
}

impl Report {
    fn assumed(group: &Group) -> Self {
        Report {
            node: group.node(),
            pool: Pool::private(group),
            timing: Timing { rate: 1.0, share: 1.0 },
            free_memory: group.memory(),
            held_memory: 0,
            to_itself: Link { latency: 0.0, ..TYPICAL_WITHIN_NODE },
        }
    }

    /// Collective.
    #[track_caller]
    fn timed(group: &Group) -> Result<Self> {
        let (free_memory, held_memory) = memory_now(group)?[group.rank()];
        let timing = Timing::of_reference(group);
        let pool = if group.is_simulated() { Pool::private(group) } else { Pool::of_this_thread() };
        Ok(Report { pool, timing, free_memory, held_memory, ..Self::assumed(group) })
    }

    /// Collective over a node: times again while some pool looks loaded, and keeps the best, so that
    /// a passing disturbance does not enter a kept survey. Returns the node's cores.
    #[track_caller]
    fn confirm_load(&mut self, node: &Group) -> Result<usize> {
        let mut retries = 0..RETRIES;
        loop {
            let mut pools = BTreeMap::<Pool, Vec<f64>>::new();
            for (pool, share) in node.all_gather((self.pool.clone(), self.timing.share))? {
                pools.entry(pool).or_default().push(share);
            }
            let is_idle = |(pool, shares): (&Pool, &Vec<f64>)| {
                shares.iter().sum::<f64>()
                    >= (1.0 - SLIGHT_LOAD) * shares.len().min(pool.cores) as f64
            };
            if pools.iter().all(is_idle) || retries.next().is_none() {
                return Ok(pools.keys().map(|pool| pool.cores).sum());
            }
            let Timing { rate, share } = Timing::of_reference(node);
            self.timing =
                Timing { rate: rate.max(self.timing.rate), share: share.max(self.timing.share) };
        }
    }
}

/// Collective: each member's share of the free memory, and of what its process holds.
#[track_caller]
pub(super) fn memory_now(group: &Group) -> Result<Vec<(u64, u64)>> {
    let held = if group.is_simulated() { 0 } else { held_memory() };
    let all = group.all_gather(((group.node(), std::process::id()), group.free_memory(), held))?;
    let mut sharers = BTreeMap::<_, u64>::new();
    all.iter().for_each(|(process, ..)| *sharers.entry(process).or_default() += 1);
    Ok(all.iter().map(|(process, free, held)| (*free, held / sharers[process])).collect())
}

impl Survey {
    /// Measures the machine that `group` runs on. Collective; waits, on one node for less than 0.2 s.
    ///
    /// It probes every pair of locations within a node, and every pair of nodes through their first ranks. With
    /// more than 16 nodes, or more than 128 locations in a node, it probes only the pairs that are a power of two
    /// apart. It does the same on a node with more than 8 locations, if there are more than two for each core.
    ///
    /// ```
    /// # use armi::survey::Survey;
    /// # armi::Runtime::threads(2).run(|world| {
    /// let survey = Survey::measure(world)?;
    /// assert!(survey.link(0, 1).bandwidth > 0.0);
    /// world.println_once(&survey)?;
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn measure(group: &Group) -> Result<Survey> {
        let _operation = crate::operation("Survey::measure");
        let _span = group.span("survey");
        let node = group.split_by_node()?;
        let is_leader = node.rank() == 0;
        let leaders = group.split(is_leader.into(), group.node())?;
        let mut report = Report::timed(group)?;

        let is_crowded = node.size() > 2 * report.confirm_load(&node)?;
        let pattern = Pattern::within_node(node.size(), is_crowded);
        let mut prober = Prober::new(&node, is_crowded);
        report.to_itself = prober.link_to_itself()?;
        let within = (pattern, prober.links_above(pattern)?);
        node.barrier()?;
        let mut between = Vec::new();
        if is_leader {
            let pattern = Pattern::between_nodes(leaders.size());
            between = Prober::new(&leaders, false).links_above(pattern)?;
        }

        let (reports, mut within, mut between): (Vec<_>, Vec<_>, Vec<_>) =
            group.all_gather((report, within, between))?.into_iter().collect();
        let mut survey = Survey::from_reports(&reports);
        for node in &mut survey.nodes {
            let pattern = within[node.ranks[0]].0;
            let rows = node.ranks.iter().map(|&rank| std::mem::take(&mut within[rank].1));
            node.links = Mesh::Measured(pattern, rows.collect());
        }
        let rows = survey.nodes.iter().map(|node| std::mem::take(&mut between[node.ranks[0]]));
        survey.between_nodes =
            Mesh::Measured(Pattern::between_nodes(survey.nodes.len()), rows.collect());
        Ok(survey)
    }

    /// Makes a survey from typical values, without timing anything. This is for a problem that is too small to
    /// repay [`measure`](Self::measure). Collective; waits for one `all_gather`.
    ///
    /// The nodes are the true ones, and all their memory counts as free. Each location has speed 1. A link has a
    /// latency of 1 µs and carries 5 GB/s within a node, and has 20 µs and 1 GB/s between nodes.
    #[track_caller]
    pub fn assume(group: &Group) -> Result<Survey> {
        let _operation = crate::operation("Survey::assume");
        Ok(Survey::from_reports(&group.all_gather(Report::assumed(group))?))
    }

    /// Times a routine's own kernel on all members at once, and keeps the [rates](super::Team::rate) under `name`.
    /// Collective; waits for about 30 ms. If the survey has that name already, this only [checks](Self::check) the
    /// survey.
    ///
    /// `work` is how much one run of `kernel` does, in any unit. A run should take about a millisecond, and must
    /// not communicate. In the simulator the kernel runs once, and must [charge](Group::charge) its time.
    ///
    /// ```
    /// # use armi::survey::Survey;
    /// # use std::time::Duration;
    /// # armi::Runtime::simulated(2, 0).run(|world| {
    /// let mut survey = Survey::assume(world)?;
    /// survey.calibrate(world, "cells", 500.0, || world.charge(Duration::from_millis(1)))?;
    /// let cells_per_second = survey.team(&[0, 1]).least_rate("cells");
    /// assert!((cells_per_second / 500_000.0 - 1.0).abs() < 0.01);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the survey is of another group, the work is not positive, or the kernel takes no time.
    #[track_caller]
    pub fn calibrate(
        &mut self,
        group: &Group,
        name: &str,
        work: f64,
        kernel: impl FnMut(),
    ) -> Result<()> {
        let _operation = crate::operation("Survey::calibrate");
        self.check(group)?;
        if self.is_calibrated(name) {
            return Ok(());
        }
        group.agree("the kernel to calibrate", name.to_owned())?;
        let timed = group.all_gather((work, Timing::of(group, work, kernel).rate))?;
        for (rank, &(work, rate)) in timed.iter().enumerate() {
            let fault = if !(work > 0.0 && work.is_finite()) {
                format!("does {work} work, which is not a positive number")
            } else if work / rate < 1e-7 {
                "takes no time: make it longer, and in the simulator charge for it".to_owned()
            } else {
                continue;
            };
            return Err(Error::misuse(format_args!("the kernel {name:?} on rank {rank} {fault}")));
        }
        self.rates.insert(name.to_owned(), timed.into_iter().map(|(_, rate)| rate).collect());
        Ok(())
    }

    /// With typical links.
    fn from_reports(reports: &[Report]) -> Survey {
        let mut locations: Vec<_> = reports.iter().map(Resources::from_report).collect();
        let mut nodes = Vec::new();
        for ranks in ranks_by(reports, |report| report.node) {
            for (place, &rank) in ranks.iter().enumerate() {
                locations[rank].seat = (nodes.len(), place);
            }
            nodes.push(Node { ranks, links: Mesh::Assumed(TYPICAL_WITHIN_NODE) });
        }
        let mut pools = Vec::new();
        for ranks in ranks_by(reports, |report| (report.node, &report.pool)) {
            let wanted = ranks.len().min(reports[ranks[0]].pool.cores) as f64;
            let had = ranks.iter().map(|&rank| reports[rank].timing.share).sum::<f64>().min(wanted);
            for rank in ranks {
                (locations[rank].pool, locations[rank].load) = (pools.len(), 1.0 - had / wanted);
            }
            pools.push(had);
        }
        let between_nodes = Mesh::Assumed(TYPICAL_BETWEEN_NODES);
        Survey { locations, nodes, between_nodes, pools, rates: BTreeMap::new() }
    }
}

impl Resources {
    /// As though it were alone.
    fn from_report(report: &Report) -> Self {
        Resources {
            node: report.node,
            speed: report.timing.rate,
            load: 0.0,
            free_memory: report.free_memory,
            held_memory: report.held_memory,
            pool: 0,
            seat: (0, 0),
            to_itself: report.to_itself,
        }
    }
}

/// The ranks that share each key, in the order of the keys.
fn ranks_by<'a, K: Ord>(reports: &'a [Report], key: impl Fn(&'a Report) -> K) -> Vec<Vec<usize>> {
    let mut classes = BTreeMap::<K, Vec<usize>>::new();
    for (rank, report) in reports.iter().enumerate() {
        classes.entry(key(report)).or_default().push(rank);
    }
    classes.into_values().collect()
}
