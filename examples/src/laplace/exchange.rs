//! The exchange of halos, with no barrier.
//!
//! A neighbour cannot finish an iteration without this location's row for it, so it is at most one
//! iteration ahead, and two buffers for each side are enough. Its calls arrive in order, so
//! counting them tells which is which.

use armi::{Group, Object, Result};

use super::{Side, Strip};

/// What has come from one neighbour.
#[derive(Default)]
struct Arrivals {
    count: usize,
    rows: [Vec<f64>; 2],
}

fn receive(inbox: &mut [Arrivals; 2], side: Side, row: &[f64]) {
    let arrivals = &mut inbox[side as usize];
    row.clone_into(&mut arrivals.rows[arrivals.count % 2]);
    arrivals.count += 1;
}

/// A grid whose rows are spread over a group.
pub struct ParallelJacobi {
    strip: Strip,
    inbox: Object<[Arrivals; 2]>,
}

impl ParallelJacobi {
    /// A grid of `side` by `side` unknowns. Collective; does not wait.
    pub fn new(group: &Group, side: usize) -> Self {
        Self {
            strip: Strip::new(side, group.rank(), group.size()),
            inbox: group.register(Default::default()),
        }
    }

    /// One iteration. Collective; waits only for the two neighbours.
    pub fn iterate(&mut self) -> Result<()> {
        let Self { strip, inbox } = self;
        let neighbors = Side::BOTH.map(|side| Some((side, strip.neighbor(side)?)));
        for (side, rank) in neighbors.into_iter().flatten() {
            inbox.slice_rmi(rank, receive, side.opposite(), strip.edge(side));
        }
        // Otherwise the rows would stay in their buffers until the wait below.
        inbox.group().flush();

        strip.update_interior();

        let iteration = strip.iterations();
        for (side, _) in neighbors.into_iter().flatten() {
            inbox.group().wait_until(|| inbox.local()[side as usize].count > iteration)?;
            strip.halo_mut(side).copy_from_slice(&inbox.local()[side as usize].rows[iteration % 2]);
        }
        strip.update_edges();
        Ok(())
    }

    /// This location's rows. Local.
    pub fn strip(&self) -> &Strip {
        &self.strip
    }
}
