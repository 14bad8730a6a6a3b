//! What a task costs, and how well lopsided work is spread, beside rayon on two threads.

#![forbid(unsafe_code)]

use std::hint::black_box;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use armi::task::{self, Task, Tasks};
use armi::{Error, Result};
use armi_benches::{Bench, Kernel, RANKS, Side, Trial, Work, mix};

const EMPTY_TASKS: usize = 1_000_000;
const EMPTY_TASK_LIMIT: Duration = Duration::from_micros(2);
const TREE_NODES: usize = 30_000;
const NODE_TIME: Duration = Duration::from_micros(20);

const KERNELS: &[Kernel] = &[
    Kernel::new("empty-all-at-once", all_at_once),
    Kernel::new("empty-one-by-one", one_by_one),
    Kernel::new("empty-recursive", recursive),
    Kernel::new("unbalanced-tree", unbalanced_tree),
];

/// The driver's time, from before its first task to after its last result.
fn ours<'a>(driver: impl Fn(&Tasks) -> Result<u64> + Sync + 'a) -> Side<'a> {
    Side::armi(move |world| {
        let (time, digest) = task::run(world, |tasks| {
            let start = Instant::now();
            let digest = driver(tasks)?;
            Ok((start.elapsed(), digest))
        })?;
        Ok(Trial::new(time, if world.rank() == 0 { digest } else { 0 }))
    })
}

fn rayon<'a>(work: impl Fn() -> u64 + Sync + 'a) -> Side<'a> {
    Side::alone("rayon", move || {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(RANKS).build();
        Ok(pool.map_err(Error::other)?.install(|| {
            let start = Instant::now();
            let digest = work();
            Trial::new(start.elapsed(), digest)
        }))
    })
}

/// Compares `count` empty tasks with rayon's, and with the time that they may take.
fn empty(bench: &Bench<'_>, count: u64, ours: Side<'_>, rayon: Side<'_>) -> Result<()> {
    let allowed = EMPTY_TASK_LIMIT * count as u32;
    let limit = Side::alone("limit of 2 us", move || Ok(Trial::new(allowed, 0u64)));
    bench.compare(
        Work::each(count as usize, "task"),
        ours,
        [limit.with_own_input().at_most(1.0), rayon],
    )
}

fn identity(_: &Tasks, n: u64) -> Result<u64> {
    Ok(n)
}

fn all_at_once(bench: &Bench<'_>) -> Result<()> {
    let count = bench.scaled(EMPTY_TASKS) as u64;
    let ours = ours(|tasks| {
        let pending: Vec<_> = (0..count).map(|n| tasks.start(identity, n)).collect();
        pending.into_iter().map(Task::wait).sum()
    });
    let rayon = rayon(|| {
        let mut results = vec![0_u64; count as usize];
        rayon::scope(|scope| {
            results.iter_mut().zip(0..).for_each(|(result, n)| scope.spawn(move |_| *result = n));
        });
        results.iter().sum()
    });
    empty(bench, count, ours, rayon)
}

fn one_by_one(bench: &Bench<'_>) -> Result<()> {
    let count = bench.scaled(EMPTY_TASKS) as u64;
    let ours = ours(|tasks| (0..count).map(|n| tasks.start(identity, n).wait()).sum());
    let rayon = rayon(|| {
        let sum = AtomicU64::new(0);
        for n in 0..count {
            let sum = &sum;
            rayon::scope(|scope| scope.spawn(move |_| _ = sum.fetch_add(n, Relaxed)));
        }
        sum.into_inner()
    });
    empty(bench, count, ours, rayon)
}

fn recursive(bench: &Bench<'_>) -> Result<()> {
    let root = Node { size: bench.scaled(EMPTY_TASKS) as u64, seed: 1, steps: 0 };
    empty(bench, root.size, ours(move |tasks| visit(tasks, root)), rayon(move || join(root)))
}

fn unbalanced_tree(bench: &Bench<'_>) -> Result<()> {
    // Each rank would measure another number, so the first one's counts.
    let steps = bench.alone(|| Ok(steps_in(NODE_TIME)))?.unwrap_or(0);
    let root = Node { size: bench.scaled(TREE_NODES) as u64, seed: 1, steps };
    let (ours, rayon) = (ours(move |tasks| visit(tasks, root)), rayon(move || join(root)));
    bench.compare(Work::each(root.size as usize, "task"), ours, [rayon.at_most(1.1)])
}

/// The root of a tree of `size` tasks, each of which computes for `steps`.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Node {
    size: u64,
    seed: u64,
    steps: u64,
}

impl Node {
    fn work(self) -> u64 {
        (0..self.steps).fold(self.seed, |value, _| mix(value))
    }

    /// One gets a random part, mostly a small one, and the other the rest. Either may be empty.
    fn children(self) -> [Self; 2] {
        let bits = mix(self.seed);
        let small = ((self.size - 1) as f64 * (bits as f64 / u64::MAX as f64).powi(3)) as u64;
        let sizes = [small, self.size - 1 - small];
        [0_usize, 1].map(|side| Self {
            size: sizes[side ^ (bits & 1) as usize],
            seed: bits ^ side as u64,
            ..self
        })
    }
}

fn steps_in(time: Duration) -> u64 {
    const STEPS: u64 = 1_000_000;
    let measure = |seed| {
        let start = Instant::now();
        black_box(black_box(Node { size: 1, seed, steps: STEPS }).work());
        start.elapsed()
    };
    let fastest = (1..=10).map(measure).min().expect("ten runs");
    (STEPS as f64 * time.div_duration_f64(fastest)) as u64
}

fn visit(tasks: &Tasks, node: Node) -> Result<u64> {
    let own = black_box(node.work());
    let children = node.children().map(|child| (child.size > 0).then(|| tasks.start(visit, child)));
    children.into_iter().flatten().try_fold(own, |sum, child| Ok(sum.wrapping_add(child.wait()?)))
}

fn join(node: Node) -> u64 {
    if node.size == 0 {
        return 0;
    }
    let own = black_box(node.work());
    let [left, right] = node.children();
    let (left, right) = match (left.size, right.size) {
        (0, _) | (_, 0) => (join(left), join(right)),
        _ => rayon::join(|| join(left), || join(right)),
    };
    own.wrapping_add(left).wrapping_add(right)
}

fn main() -> ExitCode {
    armi_benches::run_family("tasks", KERNELS)
}
