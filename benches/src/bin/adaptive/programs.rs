//! Programs that want different buffer sizes.

use armi::{Group, Handle, Object, Result};
use armi_benches::increments::{IN_CACHE, checksum};
use armi_benches::{Random, mix};

/// The rows of the wavefront's grid, and the cells of a row that each location owns.
const ROWS: usize = 2_000;
const COLUMNS: usize = 128;

#[derive(Clone, Copy)]
pub enum Phase {
    /// Independent small calls from everyone: large buffers are best.
    Flood { calls: usize },
    /// Each call makes the next, on the other location: any delay is paid in full.
    Chain { hops: usize },
    /// Each cell of a grid needs its neighbours above and to one side. A location passes the end of
    /// each row on, and the next sweep starts where this one ends. Small buffers cost a message for
    /// each row, and large ones leave the location downstream idle.
    Wavefront { sweeps: usize },
}

pub struct Programs<'a> {
    world: &'a Group,
    table: Object<Vec<u64>>,
    link: Object<Link>,
    strip: Object<Strip>,
}

impl<'a> Programs<'a> {
    pub fn new(world: &'a Group) -> Self {
        Self {
            world,
            table: world.register(vec![1; IN_CACHE as usize]),
            link: world.register_with(|this| Link { this, digest: 0 }),
            strip: world.register(Strip { above: [1; COLUMNS], rows_done: 0 }),
        }
    }

    pub fn run(&self, phase: Phase) -> Result<()> {
        match phase {
            Phase::Flood { calls } => self.flood(calls),
            Phase::Chain { hops } if self.world.rank() == 0 => {
                self.link.async_rmi(1, Link::hop, (hops, 1));
            }
            Phase::Chain { .. } => {}
            Phase::Wavefront { sweeps } => self.wavefront(sweeps)?,
        }
        self.world.fence()
    }

    pub fn answer(&self) -> u64 {
        let rank = self.world.rank();
        checksum(rank, &self.table.local())
            ^ checksum(rank, &self.strip.local().above)
            ^ self.link.local().digest
    }

    fn flood(&self, calls: usize) {
        let mut random = Random::new(self.world.rank());
        for _ in 0..calls {
            let (owner, index) = random.entry(self.world.size(), IN_CACHE);
            self.table.async_rmi(owner, |table, index: u32| table[index as usize] += 1, index);
        }
    }

    fn wavefront(&self, sweeps: usize) -> Result<()> {
        let rank = self.world.rank();
        for sweep in (rank..sweeps).step_by(2) {
            self.world.wait_until(|| self.strip.local().rows_done >= sweep * ROWS)?;
            for row in 0..ROWS {
                let edge = self.strip.local_mut().compute_row(row as u64);
                self.strip.async_rmi(1 - rank, |strip, edge| _ = strip.compute_row(edge), edge);
            }
        }
        self.world.wait_until(|| self.strip.local().rows_done == sweeps * ROWS)?;
        self.strip.local_mut().rows_done = 0;
        Ok(())
    }
}

struct Link {
    this: Handle<Link>,
    digest: u64,
}

impl Link {
    fn hop(&mut self, (hops_left, value): (usize, u64)) {
        self.digest = mix(self.digest ^ value);
        if hops_left > 1 {
            self.this.async_rmi(1 - self.this.rank(), Self::hop, (hops_left - 1, self.digest));
        }
    }
}

/// One location's columns of the grid, of which only the last row computed is kept.
struct Strip {
    above: [u64; COLUMNS],
    rows_done: usize,
}

impl Strip {
    fn compute_row(&mut self, mut beside: u64) -> u64 {
        for cell in &mut self.above {
            beside = mix(beside ^ *cell);
            *cell = beside;
        }
        self.rows_done += 1;
        beside
    }
}
