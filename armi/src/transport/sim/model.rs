//! The description of a simulated machine, and of what goes wrong with it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::nanos;
use crate::transport::machine::Machine;

/// How messages travel between two simulated locations. It is a plain value, whose methods are local and do not
/// wait.
///
/// ```
/// # use armi::sim::{Link, Simulation};
/// # use std::time::Duration;
/// let slow = Link::new(Duration::from_millis(10), 1e6);
/// let machine = Simulation::new(4, 0).nodes(|rank| rank / 2).link_between_nodes(slow);
/// assert!(machine.run(|world| world.barrier()).time >= Duration::from_millis(10));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub(super) latency: Duration,
    pub(super) bytes_per_second: f64,
    pub(super) overhead: Duration,
}

impl Link {
    /// A link with this one-way latency and bandwidth. A message also takes a quarter of the
    /// latency, at most 5 µs, of its sender's time.
    ///
    /// # Panics
    /// Unless the bandwidth is positive.
    #[track_caller]
    pub fn new(latency: Duration, bytes_per_second: f64) -> Self {
        assert!(
            bytes_per_second > 0.0,
            "a link's bandwidth must be positive, not {bytes_per_second}"
        );
        Self { latency, bytes_per_second, overhead: (latency / 4).min(Duration::from_micros(5)) }
    }

    /// Sets how much of its sender's time a message takes.
    pub fn overhead(self, overhead: Duration) -> Self {
        Self { overhead, ..self }
    }
}

/// When a fault happens.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// At this virtual time.
    At(Duration),
    /// At a virtual time in this range, chosen by the seed.
    Within(Range<Duration>),
    /// When the location has sent this many messages, and is about to send the next one.
    AfterMessages(u64),
    /// Like `AfterMessages`, with a number in this range, chosen by the seed.
    WithinMessages(Range<u64>),
}

/// The description of a simulated machine and its faults, with a seed.
///
/// By default all locations are on one node, and each has one core of speed 1 and 4 GiB of memory. A link has a
/// latency of 0.4 µs and carries 10 GB/s within a node, and has 2 µs and 5 GB/s between nodes. The seed adds delays
/// of its own.
///
/// The methods that describe the machine are local, and do not wait. Those that name a location panic if there is
/// no such rank.
///
/// ```
/// use armi::sim::Simulation;
/// use std::time::Duration;
///
/// // Rank 1 works at half speed, so it needs two minutes for a minute's work.
/// let report = Simulation::new(2, 0).speed(1, 0.5).run(|world| {
///     world.charge(Duration::from_secs(60));
///     world.barrier()
/// });
/// assert_eq!(report.time.as_secs(), 120);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Simulation {
    pub(crate) seed: u64,
    nodes: Vec<usize>,
    memory: Vec<u64>,
    /// For each location, its speed from each time on.
    speeds: BTreeMap<usize, BTreeMap<u64, f64>>,
    within_node: Link,
    between_nodes: Link,
    node_links: BTreeMap<(usize, usize), Link>,
    /// `None` for a location that the seed chooses.
    pub(super) kills: Vec<(Option<usize>, Moment)>,
    pub(super) freezes: Vec<(usize, Moment)>,
    pub(super) cuts: Vec<(usize, usize, Moment)>,
    pub(super) stop_signals: Vec<(usize, Moment)>,
    pub(super) time_limit: Duration,
    pub(super) is_steady: bool,
}

impl Simulation {
    /// A machine of this many locations. The same seed gives the same run.
    pub fn new(locations: usize, seed: u64) -> Self {
        Self {
            seed,
            nodes: vec![0; locations],
            memory: vec![4 << 30; locations],
            speeds: BTreeMap::new(),
            within_node: Link::new(Duration::from_nanos(400), 10e9)
                .overhead(Duration::from_nanos(200)),
            between_nodes: Link::new(Duration::from_micros(2), 5e9),
            node_links: BTreeMap::new(),
            kills: Vec::new(),
            freezes: Vec::new(),
            cuts: Vec::new(),
            stop_signals: Vec::new(),
            time_limit: Duration::from_secs(3600),
            is_steady: false,
        }
    }

    /// The number of locations.
    pub fn locations(&self) -> usize {
        self.nodes.len()
    }

    /// Replaces the seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Puts each rank on the node `node_of(rank)`.
    pub fn nodes(self, node_of: impl FnMut(usize) -> usize) -> Self {
        Self { nodes: (0..self.locations()).map(node_of).collect(), ..self }
    }

    /// Sets the link between locations of one node.
    pub fn link_within_node(self, within_node: Link) -> Self {
        Self { within_node, ..self }
    }

    /// Sets the link between locations of different nodes.
    pub fn link_between_nodes(self, between_nodes: Link) -> Self {
        Self { between_nodes, ..self }
    }

    /// Sets the link between the locations of two particular nodes, in both directions.
    pub fn link_between(mut self, node: usize, other: usize, link: Link) -> Self {
        self.node_links.insert((node.min(other), node.max(other)), link);
        self
    }

    /// Sets a location's memory, in bytes.
    #[track_caller]
    pub fn memory(mut self, rank: usize, bytes: u64) -> Self {
        self.expect_rank(rank);
        self.memory[rank] = bytes;
        self
    }

    /// Sets a location's speed: work that it [charges](crate::Group::charge) is divided by it.
    #[track_caller]
    pub fn speed(self, rank: usize, speed: f64) -> Self {
        self.speed_from(rank, Duration::ZERO, speed)
    }

    /// Changes a location's speed at a virtual time.
    #[track_caller]
    pub fn speed_from(mut self, rank: usize, time: Duration, speed: f64) -> Self {
        self.expect_rank(rank);
        assert!(speed > 0.0, "a location's speed must be positive, not {speed}");
        self.speeds.entry(rank).or_default().insert(nanos(time), speed);
        self
    }

    /// Kills a location. The others are told, as they are when a process dies.
    ///
    /// ```
    /// # use armi::sim::{Moment, Simulation};
    /// let machine = Simulation::new(3, 0).kill(2, Moment::AfterMessages(0));
    /// let report = machine.run(|world| world.barrier());
    /// assert_eq!(report.killed, [2]);
    /// assert_eq!(report.results.unwrap_err().kind(), armi::ErrorKind::Lost);
    /// ```
    #[track_caller]
    pub fn kill(mut self, rank: usize, moment: Moment) -> Self {
        self.expect_rank(rank);
        self.kills.push((Some(rank), moment));
        self
    }

    /// Kills one more location, which the seed chooses.
    pub fn kill_any(mut self, moment: Moment) -> Self {
        self.kills.push((None, moment));
        self
    }

    /// Stops a location for good, like `SIGSTOP`. Only a [heartbeat](crate::Runtime::heartbeat) notices.
    #[track_caller]
    pub fn freeze(mut self, rank: usize, moment: Moment) -> Self {
        self.expect_rank(rank);
        self.freezes.push((rank, moment));
        self
    }

    /// Cuts the link between two locations, in both directions and for good. Only a
    /// [heartbeat](crate::Runtime::heartbeat) notices. If `moment` counts messages, it counts those of `rank`.
    #[track_caller]
    pub fn cut(mut self, rank: usize, other: usize, moment: Moment) -> Self {
        self.expect_rank(rank.max(other));
        self.cuts.push((rank, other, moment));
        self
    }

    /// Asks a location to stop, as `SIGTERM` would. Only a [`StopSignal`](crate::StopSignal) notices.
    #[track_caller]
    pub fn stop_signal(mut self, rank: usize, moment: Moment) -> Self {
        self.expect_rank(rank);
        self.stop_signals.push((rank, moment));
        self
    }

    /// Ends the run with an error when virtual time passes `time_limit`. The default is an hour.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Turns off the delays that the seed adds, so that virtual time depends only on the machine's description. Use
    /// it to measure a program.
    pub fn steady(self) -> Self {
        Self { is_steady: true, ..self }
    }

    #[track_caller]
    fn expect_rank(&self, rank: usize) {
        assert!(
            rank < self.locations(),
            "there is no rank {rank} in a simulation of {}",
            self.locations()
        );
    }

    pub(crate) fn machine(&self, rank: usize) -> Machine {
        Machine::simulated(self.nodes[rank], self.memory[rank])
    }

    pub(super) fn link(&self, from: usize, to: usize) -> Link {
        let (a, b) = (self.nodes[from], self.nodes[to]);
        let usual = if a == b { self.within_node } else { self.between_nodes };
        self.node_links.get(&(a.min(b), a.max(b))).copied().unwrap_or(usual)
    }

    /// No message arrives sooner than this after it is sent.
    pub(super) fn least_latency(&self) -> u64 {
        let links = self.node_links.values().chain([&self.within_node, &self.between_nodes]);
        links.map(|link| nanos(link.latency)).min().unwrap_or(0)
    }

    /// How long `work` takes a location that starts on it at `start`.
    pub(super) fn time_for(&self, rank: usize, start: u64, work: u64) -> u64 {
        let Some(changes) = self.speeds.get(&rank) else { return work };
        let mut speed = changes.range(..=start).next_back().map_or(1.0, |(_, speed)| *speed);
        let (mut now, mut left) = (start, work as f64);
        for (&time, &next_speed) in changes.range(start..) {
            let done = (time - now) as f64 * speed;
            if done >= left {
                break;
            }
            (now, left, speed) = (time, left - done, next_speed);
        }
        (now - start).saturating_add((left / speed) as u64)
    }
}
