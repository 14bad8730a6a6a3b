//! [`PRange`], a domain split into subranges that depend on each other, and [`p_for_all`], which
//! runs them.

mod builder;
mod cycle;
mod dependences;
mod executor;
mod grain;
mod poll_schedule;
mod region;
mod scheduler;
mod tiling;
mod turn;

use armi::{Group, Result, Wire};

pub use builder::PRangeBuilder;
pub use executor::p_for_all;
pub use region::{Region, Subrange};
pub use scheduler::{ByPriority, Ready, RoundRobin, Scheduler};
pub use turn::Turn;

use dependences::Dependences;
use tiling::Tiling;

/// An `N`-dimensional box of indices, split into subranges, with the dependences between them.
///
/// Each location holds its own subranges and the edges that touch them. The range holds no data and
/// no work, so [`p_for_all`] can run it any number of times.
///
/// ```
/// use palgorithms::prange::{PRange, Turn};
///
/// armi::Runtime::threads(3).run(|world| {
///     // A running sum: each subrange needs the total of the one before it.
///     let range = PRange::builder(world, [1000]).depends_on(|subrange| subrange.before(0)).build()?;
///     range.for_each(|turn: &mut Turn<1, usize>| {
///         let before: usize = turn.inputs().map(|(_, total)| total).sum();
///         let own = turn.subrange().along(0);
///         assert_eq!(before, (0..own.start).sum::<usize>());
///         turn.send_to_all(before + own.sum::<usize>());
///         Ok(())
///     })
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct PRange<const N: usize = 1> {
    group: Group,
    tiling: Tiling<N>,
    /// This location's subranges, in row-major order.
    subranges: Vec<Subrange<N>>,
    dependences: Dependences,
}

impl<const N: usize> PRange<N> {
    /// Starts to describe a range over the indices `0..shape[axis]` of each axis. Local.
    pub fn builder<'a>(group: &Group, shape: [usize; N]) -> PRangeBuilder<'a, N> {
        PRangeBuilder::new(group, shape)
    }

    /// The group whose members share the range. Local.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The length of the domain along each axis. Local.
    pub fn shape(&self) -> [usize; N] {
        self.tiling.shape()
    }

    /// The greatest length of a subrange along each axis, whether given or picked. Local.
    pub fn grain(&self) -> [usize; N] {
        self.tiling.grain()
    }

    /// The number of subranges on all locations. Local.
    pub fn len(&self) -> usize {
        self.tiling.len()
    }

    /// Whether the domain has no index. Local.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// This location's subranges in row-major order; [`Turn::local_index`] is a position in this
    /// slice. Local.
    pub fn local(&self) -> &[Subrange<N>] {
        &self.subranges
    }

    /// The smallest region that holds all of this location's subranges. That is the location's block, unless
    /// [`PRangeBuilder::owner`] has placed them. Local.
    pub fn local_bounds(&self) -> Region<N> {
        let regions = self.subranges.iter().map(|&subrange| Region::from(subrange));
        regions.reduce(Region::hull).unwrap_or(Region { start: [0; N], end: [0; N] })
    }

    /// [`p_for_all`] with the default scheduler, [`RoundRobin`]. Collective; waits.
    #[track_caller]
    pub fn for_each<V: Wire>(
        &self,
        work: impl FnMut(&mut Turn<'_, N, V>) -> Result<()>,
    ) -> Result<()> {
        let _operation = armi::operation("PRange::for_each");
        p_for_all(self, work, RoundRobin::default())
    }
}

impl<const N: usize> std::fmt::Debug for PRange<N> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PRange")
            .field("shape", &self.shape())
            .field("grain", &self.grain())
            .finish_non_exhaustive()
    }
}
