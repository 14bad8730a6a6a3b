//! A linear system as the planner sees it.

use std::collections::BTreeMap;

use armi::survey::{CostModel, Plan, Survey, Team};
use armi::{Group, Result};
use pcontainers::matrix::{Dense, Storage};
use serde::{Deserialize, Serialize};

use crate::linalg::kernels::{self, Side, TRAITS};
use crate::linalg::lu::grid::Axis;
use crate::linalg::lu::work::{Pace, SIMULATED_RATE, Work};
use crate::linalg::{Blocking, Matrix, RightHandSide};
use crate::workers::Workers;

const BLOCKS: [usize; 6] = [16, 48, 96, 144, 192, 240];
/// The seconds of a choice that does not fit. Finite, so that a refusal can name its memory.
const NEVER: f64 = 1e12;
pub const CELL: u64 = size_of::<f64>() as u64;

/// What one member brings, in bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Holding {
    pub node: usize,
    pub cores: usize,
    pub matrix: u64,
    pub right_hand_sides: u64,
    /// Its part of a factorisation that has begun.
    pub unfinished: u64,
    /// The most that its panel of a matrix may take.
    pub room: u64,
}

/// A system, and where its data lies now.
#[derive(Clone)]
pub struct Model {
    pub order: usize,
    pub right_hand_sides: usize,
    pub columns_done: usize,
    pub is_sparse: bool,
    pub is_simulated: bool,
    /// The size of the largest team that may be tried.
    pub most_workers: usize,
    /// By rank.
    pub holdings: Vec<Holding>,
    /// The bytes of the matrix as the caller stores it.
    pub stored: u64,
    /// For each node, the rank that has most of the matrix to send, and its bytes.
    pub senders: Vec<(usize, u64)>,
    /// Where the factorisation is, once it has begun.
    pub place: Option<(Vec<usize>, Blocking)>,
}

impl Model {
    /// Collective.
    #[track_caller]
    pub fn new<A: Matrix>(a: &A, b: &impl RightHandSide, most_workers: usize) -> Result<Self> {
        let (group, is_sparse) = (a.members(), A::Storage::IS_SPARSE);
        let (mut in_matrix, mut in_right_hand_sides) = (0, 0);
        a.visit(|values| in_matrix += values.len() as u64);
        b.visit(|values| in_right_hand_sides += values.len() as u64);
        let holdings = group.all_gather(Holding {
            node: group.node(),
            cores: group.cores(),
            // A sparse cell also has its column, and a row its start.
            matrix: in_matrix * CELL
                + u64::from(is_sparse) * (in_matrix * 4 + a.sides().0 as u64 * 8),
            right_hand_sides: in_right_hand_sides * CELL,
            unfinished: 0,
            room: group.memory(),
        })?;
        let (stored, senders) = match A::IS_DUPLICATED {
            true => (holdings[0].matrix, Vec::new()),
            false => {
                (holdings.iter().map(|it| it.matrix).sum(), senders(&holdings, |it| it.matrix))
            }
        };
        Ok(Model {
            order: a.sides().0,
            right_hand_sides: b.extent().shape().1,
            columns_done: 0,
            is_sparse,
            is_simulated: group.is_simulated(),
            most_workers,
            holdings,
            stored,
            senders,
            place: None,
        })
    }

    /// What remains when `plan` has done so many columns.
    pub fn after(&self, columns_done: usize, plan: &Plan<Blocking>) -> Self {
        let mut holdings = self.holdings.clone();
        for (place, &rank) in plan.ranks.iter().enumerate() {
            holdings[rank].unfinished = self.panel_bytes(plan.choice, place);
        }
        let senders = senders(&holdings, |it| it.unfinished);
        let place = Some((plan.ranks.clone(), plan.choice));
        Model { columns_done, holdings, senders, place, ..*self }
    }

    /// Whether the factorisation is there already.
    pub fn is_at(&self, team: &Team<'_>, blocking: Blocking) -> bool {
        self.place.as_ref().is_some_and(|place| place.0 == team.ranks() && place.1 == blocking)
    }

    /// The rows and columns of the team's member at `place`.
    pub fn panel_shape(&self, blocking: Blocking, place: usize) -> (u64, u64) {
        let (rows, columns) = Axis::both(self.order, blocking, grid_rank(blocking, place));
        (rows.held() as u64, columns.held() as u64)
    }

    pub fn panel_bytes(&self, blocking: Blocking, place: usize) -> u64 {
        let (rows, columns) = self.panel_shape(blocking, place);
        rows.saturating_mul(columns).saturating_mul(CELL)
    }

    /// The matrix and the right-hand sides, with every cell stored.
    pub fn dense_bytes(&self) -> u64 {
        let columns = self.order as u64 + self.right_hand_sides as u64;
        columns.saturating_mul(self.order as u64).saturating_mul(CELL)
    }

    /// A worker whose panel would be more than its share of its node, and that panel's bytes.
    pub fn first_without_room(&self, ranks: &[usize], blocking: Blocking) -> Option<(usize, u64)> {
        let mut panels = ranks
            .iter()
            .enumerate()
            .map(|(place, &rank)| (rank, self.panel_bytes(blocking, place)));
        panels.find(|&(rank, bytes)| bytes > self.holdings[rank].room)
    }
}

fn senders(holdings: &[Holding], bytes: impl Fn(&Holding) -> u64) -> Vec<(usize, u64)> {
    let mut by_node = BTreeMap::new();
    for (rank, holding) in holdings.iter().enumerate() {
        let most = by_node.entry(holding.node).or_insert((0, rank));
        *most = (bytes(holding), rank).max(*most);
    }
    by_node.into_values().filter(|it| it.0 > 0).map(|(bytes, rank)| (rank, bytes)).collect()
}

/// A team fills the grid column by column, because a column's members exchange a message for every
/// pivot, and neighbours in a team are near each other.
pub fn grid_rank(Blocking { grid, .. }: Blocking, place: usize) -> usize {
    place % grid.0 * grid.1 + place / grid.0
}

impl CostModel for Model {
    type Choice = Blocking;

    fn choices(&self, team: &Team<'_>) -> Vec<Blocking> {
        let size = team.size();
        let heights = (1..=size).filter(|&height| size.is_multiple_of(height));
        // A begun factorisation keeps its blocks: within one, L's rows have seen the same exchanges.
        let blocks = match &self.place {
            Some((_, blocking)) => std::slice::from_ref(&blocking.block),
            None => &BLOCKS[..BLOCKS.partition_point(|&block| block < self.order).max(1)],
        };
        let on_grid = |grid| blocks.iter().map(move |&block| Blocking { grid, block });
        let all = Vec::from_iter(heights.flat_map(|height| on_grid((height, size / height))));
        let has_room =
            |&blocking: &Blocking| self.first_without_room(team.ranks(), blocking).is_none();
        // The largest team keeps its choices, so that a refusal can name the memory needed.
        match Vec::from_iter(all.iter().copied().filter(has_room)) {
            none if none.is_empty() && size == self.most_workers => all,
            fitting => fitting,
        }
    }

    fn seconds(&self, team: &Team<'_>, &blocking: &Blocking) -> f64 {
        match self.first_without_room(team.ranks(), blocking) {
            Some(_) => NEVER,
            None => super::time::seconds(self, team, blocking),
        }
    }

    fn memory(&self, team: &Team<'_>, &blocking: &Blocking, rank: usize) -> u64 {
        super::memory::beyond_input(self, team, blocking, rank)
            .saturating_add(self.input_memory(rank))
    }

    fn input_memory(&self, rank: usize) -> u64 {
        self.holdings[rank].matrix + self.holdings[rank].right_hand_sides
    }
}

/// Collective: times a product on every member, unless the survey has that already.
#[track_caller]
pub fn calibrate(survey: &mut Survey, group: &Group) -> Result<()> {
    let (workers, (rows, inner)) = (Workers::of(group)?, TRAITS.probe);
    let columns = inner * workers.count();
    let (flops, mut matrices) = (2.0 * (rows * inner * columns) as f64, None);
    survey.calibrate(group, TRAITS.name, flops, || {
        if group.is_simulated() {
            return Work::flops(flops).charge(group);
        }
        let shapes = [(rows, inner), (inner, columns), (rows, columns)];
        let [a, b, c] =
            matrices.get_or_insert_with(|| shapes.map(|it| Dense::from_fn(it, |_, _| 0.5)));
        kernels::add_dense_product(
            c.into(),
            1.0,
            ((&*a).into(), Side::Plain),
            (&*b).into(),
            &workers,
        );
    })
}

impl Model {
    /// How fast `rank` is while the whole team computes.
    pub fn pace(&self, team: &Team<'_>, rank: usize) -> Pace {
        let speed = team.speed(rank);
        let rate = if team.survey().is_calibrated(TRAITS.name) {
            team.rate(TRAITS.name, rank)
        } else if self.is_simulated {
            SIMULATED_RATE * speed
        } else {
            TRAITS.typical_rate * speed * self.holdings[rank].cores as f64
        };
        Pace { rate, speed }
    }
}
