//! The time of a solve.
//!
//! It has the three terms of ScaLAPACK's model, which on `p` equal locations in a square grid is
//! `2n³/3p` flops, `(3 + log₂p / 4) n²/√p` words and `n (6 + log₂p)` messages. Here they are taken
//! step by step, for any grid and for unequal locations and links, and look-ahead hides some of them.

use armi::survey::{Link, Team};

use super::model::{CELL, Model};
use crate::linalg::Blocking;
use crate::linalg::lu::grid::BATCH;
use crate::linalg::lu::mail::PIECE;
use crate::linalg::lu::work::{Pace, Work};

/// The steps of a long factorisation are summed from so many.
const SAMPLES: usize = 12;
/// The collectives around the factorisation: on the whole group, and on the workers.
const COLLECTIVES: (f64, f64) = (12.0, 9.0);
/// What a member itself spends on a collective or a letter, at speed 1.
const HANDLING: f64 = 0.5e-6;

/// The links of a grid, and its members' paces.
struct Machine {
    /// The rows and columns of the grid.
    grid: (f64, f64),
    slowest: Pace,
    /// That of the slowest in a column, on average over the columns.
    usual: Pace,
    /// The worst within any column.
    down: Option<Link>,
    /// From one column to the next, within nodes and between them: how many, and the worst.
    across: [Option<(f64, Link)>; 2],
}

fn worse(a: Link, b: Link) -> Link {
    let mut worst = a;
    (worst.latency, worst.bandwidth) = (a.latency.max(b.latency), a.bandwidth.min(b.bandwidth));
    worst
}

fn slower(a: Pace, b: Pace) -> Pace {
    Pace { rate: a.rate.min(b.rate), speed: a.speed.min(b.speed) }
}

fn bytes(cells: f64) -> f64 {
    cells * CELL as f64
}

/// The steps of a collective.
fn depth(members: f64) -> f64 {
    members.log2().ceil()
}

impl Machine {
    fn new(model: &Model, team: &Team<'_>, Blocking { grid, .. }: Blocking) -> Self {
        let (survey, ranks) = (team.survey(), team.ranks());
        let (mut slowest, mut usual) = (model.pace(team, ranks[0]), (0.0, 0.0));
        let (mut down, mut across) = (None::<Link>, [None::<(f64, Link)>; 2]);
        for (column, members) in ranks.chunks(grid.0).enumerate() {
            let paces = members.iter().map(|&rank| model.pace(team, rank));
            let pace = paces.reduce(slower).expect("a column has a member");
            slowest = slower(slowest, pace);
            usual = (usual.0 + pace.rate.recip(), usual.1 + pace.speed.recip());
            let within = members.windows(2).map(|pair| survey.link(pair[0], pair[1]));
            down = within.chain(down).reduce(worse);

            let pairs = members.iter().zip(&ranks[(column + 1) % grid.1 * grid.0..]);
            let node = |rank: usize| model.holdings[rank].node;
            let kind = &mut across[usize::from(pairs.clone().any(|(&a, &b)| node(a) != node(b)))];
            let hop = pairs.filter(|(a, b)| a != b).map(|(&a, &b)| survey.link(a, b)).reduce(worse);
            *kind = hop.map(|hop| kind.map_or((1.0, hop), |it| (it.0 + 1.0, worse(it.1, hop))));
        }
        let grid = (grid.0 as f64, grid.1 as f64);
        let usual = Pace { rate: grid.1 / usual.0, speed: grid.1 / usual.1 };
        Machine { grid, slowest, usual, down, across }
    }

    fn handling(&self) -> f64 {
        HANDLING / self.usual.speed.max(1.0)
    }

    /// The mean over the hops from one column to the next.
    fn over_hops(&self, seconds: impl Fn(Link) -> f64) -> f64 {
        let kinds = self.across.iter().flatten();
        kinds.map(|&(count, link)| count * seconds(link)).sum::<f64>() / self.grid.1
    }

    /// A letter round the ring of a column.
    fn down_the_column(&self, cells: f64) -> f64 {
        let hops = |link: Link| (self.grid.0 - 2.0) * link.seconds(bytes(cells.min(PIECE as f64)));
        self.down.map_or(0.0, |link| link.seconds(bytes(cells)) + hops(link))
    }

    /// One step, which leaves `rest` rows and columns after a panel of `width`.
    fn step(&self, rest: f64, width: f64) -> f64 {
        // The line that holds the last block has about half a block more than its share.
        let most = |lines: f64| (rest / lines + width / 2.0 * (1.0 - 1.0 / lines)).min(rest);
        let (rows, columns) = (most(self.grid.0), most(self.grid.1));
        let update = |columns: f64, pace| {
            let moved = width * columns * (1.0 + 1.0 / self.grid.0);
            let work = Work::shuffle(moved) + Work::triangle(width, columns);
            let leaving = width * columns * (1.0 - 1.0 / self.grid.0);
            let exchange = self.down.map_or(0.0, |link| link.seconds(bytes(leaving)));
            (work + Work::product(rows, width, columns)).seconds(pace)
                + exchange
                + self.down_the_column(width * columns)
        };
        let pivot =
            self.down.map_or(0.0, |link| depth(self.grid.0) * link.seconds(bytes(2.0 * width)));
        let panel = |pace| {
            Work::panel(rows + width, width).seconds(pace) + width * (pivot + self.handling())
        };

        // Each step takes as long as the slowest member's share of it, or as the way of its panel.
        let busy = update(columns, self.slowest) + panel(self.slowest) / self.grid.1;
        let ahead = update(width.min(rest), self.usual) + panel(self.usual);
        let cells = (rows + width) * width;
        let hop = |link: Link| {
            let relay =
                if self.grid.1 > 2.0 { link.seconds(bytes(cells.min(PIECE as f64))) } else { 0.0 };
            (update(columns, self.usual) + relay).max(ahead + link.seconds(bytes(cells)))
        };
        // All panels but one in a round cross the worst link.
        let crossing = self.across.iter().flatten().map(|it| bytes(cells) / it.1.bandwidth);
        let crossing = crossing.fold(0.0, f64::max) * (1.0 - 1.0 / self.grid.1);
        busy.max(self.over_hops(hop)).max(crossing)
    }

    fn factoring(&self, remaining: usize, block: usize) -> f64 {
        let (steps, width) = (remaining.div_ceil(block), block.min(remaining) as f64);
        let samples = steps.min(SAMPLES);
        let rest = |sample| {
            remaining as f64 * (1.0 - (sample as f64 + 0.5) / samples as f64) - width / 2.0
        };
        let sum: f64 = (0..samples).map(|sample| self.step(rest(sample).max(0.0), width)).sum();
        sum * steps as f64 / samples.max(1) as f64
    }

    /// Substitution with both factors, for one batch.
    fn substitution(&self, order: f64, block: f64, batch: f64) -> f64 {
        let (steps, cells) = (2.0 * (order / block).ceil(), block * batch);
        let solve = Work::triangle(block, batch) + Work::product(block, block, batch);
        let hop = self.over_hops(|link| link.seconds(bytes(cells))) + self.down_the_column(cells);
        let share = Work::product(order / self.grid.0, block, batch) * (steps / 2.0 / self.grid.1);
        steps * (solve.seconds(self.usual) + hop + self.handling()) + share.seconds(self.slowest)
    }
}

/// Each sender's messages leave one after the other, a share for each member of the team.
fn moving(model: &Model, team: &Team<'_>, senders: impl Iterator<Item = (usize, f64)>) -> f64 {
    let node = |rank: &usize| model.holdings[*rank].node;
    let time = |(sender, bytes): (usize, f64)| {
        let to_node = |members: &[usize]| {
            let others = members.iter().filter(|&&rank| rank != sender);
            let share = bytes * others.clone().count() as f64 / team.size() as f64;
            others
                .take(1)
                .map(|&rank| share / team.survey().link(sender, rank).bandwidth)
                .sum::<f64>()
        };
        team.ranks().chunk_by(|a, b| node(a) == node(b)).map(to_node).sum::<f64>()
    };
    senders.map(time).fold(0.0, f64::max)
}

pub fn seconds(model: &Model, team: &Team<'_>, blocking: Blocking) -> f64 {
    let machine = Machine::new(model, team, blocking);
    let (order, block) = (model.order as f64, blocking.block.min(model.order).max(1) as f64);
    let (count, cells) =
        (model.right_hand_sides, model.panel_bytes(blocking, 0) as f64 / CELL as f64);

    // The norm and the last exchanges of rows; unless it is there already, the copy too.
    let mut passes = Work::read(cells) + Work::shuffle(cells / 2.0);
    let mut network = machine.down.map_or(0.0, |link| link.seconds(bytes(cells / 2.0)));
    if !model.is_at(team, blocking) {
        passes = passes + Work::copy(cells);
        network += moving(model, team, model.senders.iter().map(|it| (it.0, it.1 as f64)));
    }
    let sides = model.senders.iter().map(|it| (it.0, model.holdings[it.0].right_hand_sides as f64));
    network += 2.0 * moving(model, team, sides);

    let survey = team.survey();
    let farthest = model.senders.iter().map(|it| survey.link(it.0, team.ranks()[0]).latency);
    // Where there are several nodes, only the steps between them count: the others are far quicker.
    let collective = |members: usize, nodes: usize, latency: f64| {
        let crossings = depth(if nodes > 1 { nodes } else { members } as f64);
        crossings * latency + depth(members as f64) * machine.handling()
    };
    let nodes = team.ranks().chunk_by(|&a, &b| model.holdings[a].node == model.holdings[b].node);
    let (nodes, farthest) = (nodes.count(), farthest.fold(0.0, f64::max));
    network += COLLECTIVES.0 * collective(survey.size(), nodes.max(model.senders.len()), farthest);
    network += COLLECTIVES.1 * collective(team.size(), nodes, team.worst_link().latency);

    // The condition estimate solves twice.
    let batches = count.div_ceil(BATCH).max(1) as f64;
    let solving = 2.0 * machine.substitution(order, block, 1.0)
        + batches * machine.substitution(order, block, count as f64 / batches);
    let factoring = machine.factoring(model.order - model.columns_done, blocking.block);
    passes.seconds(machine.slowest) + network + factoring + solving
}
