//! The links and the cores' speed, from armi's survey.

use armi::survey::{Link, Survey};
use armi::{Group, Result};

use crate::launch::Layout;
use crate::report::{Finding, time};

/// A link takes longer than this only if its messages go through the kernel, as with TCP.
const SLOW_WITHIN_NODE: f64 = 5e-6;
const SLOW_BETWEEN_NODES: f64 = 10e-6;
/// How many times worse than the median a link or a core must be to stand out.
const UNEVEN: f64 = 3.0;
const UNEVEN_CORES: f64 = 2.0;
/// The part of a core's time that other programs may take.
const LOADED: f64 = 0.25;

/// Collective.
pub fn check(world: &Group, layout: &Layout) -> Result<Vec<Finding>> {
    let survey = Survey::measure(world)?;
    let is_judged = layout.gives_true_times();
    let link = |from, to| (survey.link(from, to), [layout.host_of(from), layout.host_of(to)]);

    // One link in each node, and one from each node to the next, so that this stays quick at any size.
    let each = layout.locations() / layout.processes().count();
    let ends = layout.0.iter().map(|node| (node[0].first_rank, node[node.len() - 1].first_rank));
    let within = ends.map(|(first, last)| (first, last + each - 1)).filter(|(a, b)| a != b);
    let between = layout.0.windows(2).map(|pair| (pair[0][0].first_rank, pair[1][0].first_rank));
    let mut findings = vec![
        judge(&WITHIN_NODE, within.map(|(a, b)| link(a, b)).collect(), is_judged),
        judge(&BETWEEN_NODES, between.map(|(a, b)| link(a, b)).collect(), is_judged),
    ];
    let cores = (0..survey.size()).map(|rank| survey.location(rank));
    let cores = cores.map(|it| (it.speed, it.load)).collect();
    findings.push(judge_cores(cores, &|rank| layout.host_of(rank).to_owned(), is_judged));
    Ok(findings)
}

struct Kind {
    name: &'static str,
    if_none: &'static str,
    slow: f64,
    cure_if_slow: &'static str,
}

const WITHIN_NODE: Kind = Kind {
    name: "within a node",
    if_none: "no node has two locations",
    slow: SLOW_WITHIN_NODE,
    cure_if_slow: "cure any warning about shared memory or busy cores, and bind each process to cores of its own.",
};
const BETWEEN_NODES: Kind = Kind {
    name: "between nodes",
    if_none: "the job has one node",
    slow: SLOW_BETWEEN_NODES,
    cure_if_slow: "MPI seems to use TCP. If the cluster has a faster network, build with the MPI that its administrators provide (with Open MPI, try `--mca pml ucx`). Otherwise prefer `async_rmi` to `sync_rmi`.",
};

/// Each link comes with the names of its ends.
fn judge(kind: &Kind, mut links: Vec<(Link, [&str; 2])>, is_judged: bool) -> Finding {
    if links.is_empty() {
        return Finding::skipped("links", format!("{}: {}", kind.name, kind.if_none));
    }
    // A message of this size feels both the latency and the bandwidth.
    let cost = |link: Link| link.seconds(16e3);
    links.sort_by(|a, b| cost(a.0).total_cmp(&cost(b.0)));
    let (median, (worst, [from, to])) = (links[(links.len() - 1) / 2].0, links[links.len() - 1]);
    let show = |link: Link| format!("{} and {:.0} MB/s", time(link.latency), link.bandwidth / 1e6);
    let mut text = format!("{}: {}", kind.name, show(median));
    if links.len() > 1 {
        let place = if from == to { format!("on {from}") } else { format!("from {from} to {to}") };
        text += &format!("; the worst, {place}, has {}", show(worst));
    }
    if is_judged && cost(worst) > UNEVEN * cost(median) {
        let cure = "if it is the same link next time, tell the administrators, and leave its nodes out (`sbatch --exclude`).";
        Finding::warning("links", text, cure)
    } else if is_judged && median.latency > kind.slow {
        Finding::warning("links", text, kind.cure_if_slow)
    } else {
        Finding::good("links", text)
    }
}

/// `cores` has each rank's speed and load.
fn judge_cores(cores: Vec<(f64, f64)>, host: &dyn Fn(usize) -> String, is_judged: bool) -> Finding {
    let mut ranks = Vec::from_iter(0..cores.len());
    ranks.sort_by(|&a, &b| cores[a].0.total_cmp(&cores[b].0));
    let (slowest, median) = (ranks[0], ranks[ranks.len() / 2]);
    let busiest = ranks.into_iter().max_by(|&a, &b| cores[a].1.total_cmp(&cores[b].1));
    let busiest = busiest.expect("a job has a rank");
    let (speed, load) = (cores[slowest].0 / cores[median].0, cores[busiest].1);
    let text = format!(
        "the slowest (on {}) has {:.0}% of the median speed; other programs take up to {:.0}% of a core (on {})",
        host(slowest),
        100.0 * speed,
        100.0 * load,
        host(busiest),
    );
    if is_judged && load > LOADED {
        Finding::warning("cores", text, "ask for whole nodes (`sbatch --exclusive`).")
    } else if is_judged && speed < 1.0 / UNEVEN_CORES {
        let cure = "every fence waits for the slowest, so ask for nodes of one kind (`sbatch --constraint`).";
        Finding::warning("cores", text, cure)
    } else {
        Finding::good("cores", text)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use armi::sim::{self, Simulation};

    use super::*;
    use crate::report::Verdict;

    fn link(micros: u64) -> (Link, [&'static str; 2]) {
        let between = sim::Link::new(Duration::from_micros(micros), 1e10);
        let machine = Simulation::new(2, 0).nodes(|rank| rank).link_between_nodes(between).steady();
        (machine.run(Survey::measure).results.unwrap()[0].link(0, 1), ["a", "b"])
    }

    fn cure(finding: Finding) -> String {
        if let Verdict::Warning { cure } = finding.verdict { cure } else { "none".to_owned() }
    }

    #[test]
    fn slow_and_uneven_links_have_their_cures() {
        let (fast, slow) = (link(1), link(50));
        assert_eq!(cure(judge(&BETWEEN_NODES, vec![fast; 3], true)), "none");
        assert!(cure(judge(&BETWEEN_NODES, vec![slow; 3], true)).contains("TCP"));
        assert!(cure(judge(&BETWEEN_NODES, vec![fast, slow, fast], true)).contains("--exclude"));
        assert_eq!(cure(judge(&BETWEEN_NODES, vec![slow; 3], false)), "none");
    }

    #[test]
    fn slow_and_busy_cores_have_their_cures() {
        let beside_two = |odd| vec![(1.0, 0.0), odd, (1.0, 0.0)];
        let cure_for = |odd| cure(judge_cores(beside_two(odd), &|rank| rank.to_string(), true));
        assert_eq!(cure_for((0.9, 0.1)), "none");
        assert!(cure_for((0.3, 0.0)).contains("--constraint"));
        assert!(cure_for((1.0, 0.5)).contains("--exclusive"));
    }
}
