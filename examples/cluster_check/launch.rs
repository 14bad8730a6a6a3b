//! How the job was started: its launcher, its ranks and nodes, their cores and their shared memory.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use armi::{Group, Launcher, Result};
use indicatif::HumanBytes;
use serde::{Deserialize, Serialize};

use crate::report::{Finding, counted};

/// How many processes' bindings are listed.
const LISTED: usize = 4;

/// What one process was given.
#[derive(Serialize, Deserialize)]
pub struct Process {
    pub first_rank: usize,
    pub host: String,
    locations: usize,
    /// The cores that it may run on, as Linux lists them.
    bound_to: String,
    /// For each of its locations.
    pub cores: usize,
    pub free_memory: u64,
    is_crowded: bool,
    uses_shared_memory: bool,
}

/// The processes of each node.
pub struct Layout(pub Vec<Vec<Process>>);

impl Layout {
    /// Collective.
    pub fn gather(world: &Group) -> Result<Self> {
        let node = world.split_by_node()?;
        // Containers can give the processes of a node the same id, but not the same rank in the launcher.
        let id = (std::process::id(), Launcher::of_this_process().map(|launcher| launcher.rank));
        let ids = node.all_gather(id)?;
        let is_first = ids.iter().position(|other| *other == id) == Some(node.rank());
        let line = |file, label| {
            let text = std::fs::read_to_string(file).ok()?;
            Some(text.lines().find_map(|line| line.strip_prefix(label))?.trim().to_owned())
        };
        let own = is_first.then(|| Process {
            first_rank: world.rank(),
            host: line("/proc/sys/kernel/hostname", "")
                .unwrap_or_else(|| format!("node {}", world.node())),
            locations: ids.iter().filter(|other| **other == id).count(),
            bound_to: line("/proc/thread-self/status", "Cpus_allowed_list:")
                .unwrap_or_else(|| "unknown".to_owned()),
            cores: world.cores(),
            free_memory: world.free_memory(),
            is_crowded: world.is_crowded(),
            uses_shared_memory: world.uses_shared_memory(),
        });
        let mut nodes = BTreeMap::<usize, Vec<Process>>::new();
        for (node, process) in world.all_gather((world.node(), own))? {
            nodes.entry(node).or_default().extend(process);
        }
        Ok(Self(nodes.into_values().collect()))
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> + Clone {
        self.0.iter().flatten()
    }

    pub fn locations(&self) -> usize {
        self.processes().map(|process| process.locations).sum()
    }

    /// Whether times say something about the machine. Otherwise they are shown, but not judged.
    pub fn gives_true_times(&self) -> bool {
        !cfg!(debug_assertions) && !self.processes().any(|process| process.is_crowded)
    }

    /// The name of the node that has this rank.
    pub fn host_of(&self, rank: usize) -> &str {
        let has_it = |it: &&Process| (it.first_rank..it.first_rank + it.locations).contains(&rank);
        &self.processes().find(has_it).expect("every rank is in a process").host
    }
}

pub fn check(layout: &Layout) -> Vec<Finding> {
    vec![build(), launcher(layout), ranks(layout), binding(layout), shared_memory(layout)]
}

fn build() -> Finding {
    let mpi = if cfg!(feature = "mpi") { "with MPI" } else { "without MPI" };
    if cfg!(debug_assertions) {
        let text = format!("a debug build {mpi}, so times are shown but not judged");
        Finding::warning("build", text, "build with `cargo build --release`.")
    } else {
        Finding::good("build", format!("a release build {mpi}"))
    }
}

fn launcher(layout: &Layout) -> Finding {
    let processes = layout.processes().count();
    let allocated = std::env::var("SLURM_NTASKS").ok().and_then(|tasks| tasks.parse().ok());
    match Launcher::of_this_process() {
        Some(launcher) if processes == 1 && (launcher.size > Some(1) || launcher.rank > 0) => {
            let text = format!("{} started several processes, and each runs alone", launcher.name);
            Finding::warning("launcher", text, "unset ARMI_MPI, unless you want whole copies.")
        }
        Some(launcher) => Finding::good("launcher", launcher.name),
        None if processes > 1 => Finding::good("launcher", "unknown to armi; ARMI_MPI=1 is set"),
        None if allocated > Some(1_usize) => Finding::warning(
            "launcher",
            "none, so this process runs alone, but Slurm has allocated several tasks",
            "start the program with `srun` or `mpirun`.",
        ),
        None => Finding::good(
            "launcher",
            "none, so this process runs alone. If a launcher did start it, set ARMI_MPI=1",
        ),
    }
}

fn range<T: Ord + Copy>(values: impl Iterator<Item = T> + Clone) -> RangeInclusive<T> {
    values.clone().min().expect("a job has a node")..=values.max().expect("a job has a node")
}

fn ranks(layout: &Layout) -> Finding {
    let on_a_node = range(layout.0.iter().map(Vec::len));
    let free = range(layout.processes().map(|process| process.free_memory));
    let mut hosts = Vec::from_iter(layout.0.iter().take(LISTED).map(|node| &*node[0].host));
    hosts.extend((layout.0.len() > LISTED).then_some("..."));
    let text = format!(
        "{} in {} on {} ({}); each location has at least {} free",
        counted(layout.locations(), "location"),
        counted(layout.processes().count(), "process"),
        counted(layout.0.len(), "node"),
        hosts.join(", "),
        HumanBytes(*free.start()),
    );
    let (fewest, most) = on_a_node.into_inner();
    if most < 2 * fewest || most == fewest + 1 {
        return Finding::good("ranks", text);
    }
    Finding::warning(
        "ranks",
        format!("{text}; a node has from {fewest} to {most} processes"),
        "unless the nodes differ, spread the processes evenly: `srun --ntasks-per-node`, or `mpirun --map-by node`.",
    )
}

fn binding(layout: &Layout) -> Finding {
    let crowded = Vec::from_iter(layout.processes().filter(|process| process.is_crowded));
    let Some(first) = crowded.first() else {
        let node = &layout.0[0];
        let mut sets = Vec::from_iter(node.iter().take(LISTED).map(|it| &*it.bound_to));
        sets.extend((node.len() > LISTED).then_some("..."));
        let least = *range(layout.processes().map(|process| process.cores)).start();
        let text = format!(
            "each location has at least {} to itself; the processes on {} may run on cores {}",
            counted(least, "core"),
            node[0].host,
            sets.join(" | "),
        );
        return Finding::good("core binding", text);
    };
    Finding::warning(
        "core binding",
        format!(
            "threads take turns at cores in {}, so times are shown but not judged. The first is on {}, has {}, and may run on cores {}",
            counted(crowded.len(), "process"),
            first.host,
            counted(first.locations, "location"),
            first.bound_to,
        ),
        "give each process a core for each thread (`srun --cpus-per-task=N`, `mpirun --map-by slot:PE=N` or `--bind-to none`), raise its container's quota, or start fewer processes or threads.",
    )
}

fn shared_memory(layout: &Layout) -> Finding {
    const TOPIC: &str = "shared memory";
    let sharing = Vec::from_iter(layout.0.iter().filter(|node| node.len() > 1));
    let without = Vec::from_iter(sharing.iter().filter(|node| !node[0].uses_shared_memory));
    match without.first() {
        None if sharing.is_empty() => Finding::good(TOPIC, "not needed: no node has two processes"),
        None => Finding::good(TOPIC, "the processes of each node talk through it"),
        Some(node) => Finding::warning(
            TOPIC,
            format!(
                "not in use on {}, such as {}: processes there talk through MPI",
                counted(without.len(), "node"),
                node[0].host
            ),
            if std::env::var("ARMI_SHM").is_ok_and(|value| value.trim() == "0") {
                "unset ARMI_SHM."
            } else {
                "armi's warning has the cause. Unset OMPI_MCA_osc or add `sm` to it, enlarge /dev/shm (`docker run --shm-size`), or start fewer processes with more ARMI_THREADS."
            },
        ),
    }
}
