//! Random graphs with the skewed degrees of real networks.

use armi::{Error, Group, Result};

use crate::random::draw;

/// Graph500's chances for the four quarters of the adjacency matrix, 0.57, 0.19, 0.19 and 0.05,
/// added up, out of 2¹⁶.
const QUARTER_ENDS: [u16; 3] = [37_356, 49_807, 62_259];
const EDGES_PER_VERTEX: usize = 16;
const LARGEST_SCALE: u32 = 48;

/// The R-MAT generator with Graph500's parameters: 2^`scale` vertices and 16 times as many edges,
/// some of them loops or repeats. An edge depends only on the seed and its number, so the graph is
/// the same on any number of locations.
///
/// Ids are shuffled, except that vertex 0 is the one of the highest expected degree.
///
/// ```
/// # use pcontainers::graph::{Direction, PGraph};
/// use palgorithms::graph::Rmat;
///
/// # armi::Runtime::threads(2).run(|world| {
/// let rmat = Rmat::new(6, 42)?;
/// let edges = rmat.local_edges(world).map(|(source, target)| (source, target, ()));
/// let graph = PGraph::<(), ()>::from_edges(world, Direction::Directed, edges)?;
/// assert_eq!((rmat.vertex_count(), rmat.edge_count()), (64, 1024));
/// assert!(graph.edge_count()? < 1024, "the graph keeps one of each repeated edge");
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rmat {
    scale: u32,
    seed: u64,
}

impl Rmat {
    /// A generator of the ids `0..1 << scale`. Local.
    ///
    /// # Errors
    /// If `scale` is above 48.
    #[track_caller]
    pub fn new(scale: u32, seed: u64) -> Result<Self> {
        if scale > LARGEST_SCALE {
            return Err(Error::misuse(format!(
                "the scale of an R-MAT graph is {scale}: at most {LARGEST_SCALE}"
            )));
        }
        Ok(Self { scale, seed })
    }

    /// The number of vertices, those without an edge included. Local.
    pub fn vertex_count(&self) -> usize {
        1 << self.scale
    }

    /// The number of edges, repeats included. Local.
    pub fn edge_count(&self) -> usize {
        EDGES_PER_VERTEX << self.scale
    }

    /// The source and the target of edge number `index`. Local.
    pub fn edge(&self, index: usize) -> (u64, u64) {
        let (mut source, mut target, mut bits) = (0, 0, 0);
        for level in 0..self.scale as usize {
            bits =
                if level % 4 == 0 { draw(self.seed, index * 16 + level / 4) } else { bits >> 16 };
            let quarter: u64 = QUARTER_ENDS.iter().map(|&end| u64::from(bits as u16 >= end)).sum();
            (source, target) = (source << 1 | quarter >> 1, target << 1 | quarter & 1);
        }
        (self.shuffle(source), self.shuffle(target))
    }

    /// This location's share of the ids. Local.
    pub fn local_vertices(&self, group: &Group) -> impl Iterator<Item = u64> + use<> {
        (group.rank() as u64..self.vertex_count() as u64).step_by(group.size())
    }

    /// This location's share of the edges. Local.
    pub fn local_edges(&self, group: &Group) -> impl Iterator<Item = (u64, u64)> + use<> {
        let rmat = *self;
        (group.rank()..self.edge_count()).step_by(group.size()).map(move |index| rmat.edge(index))
    }

    /// Each step is one to one on `scale` bits.
    fn shuffle(&self, id: u64) -> u64 {
        let mask = (1 << self.scale) - 1;
        let id = id.wrapping_mul(0x9e37_79b9_7f4a_7c15) & mask;
        let id = (id ^ id >> (self.scale / 2 + 1)).wrapping_mul(0xbf58_476d_1ce4_e5b9) & mask;
        id ^ id >> (self.scale / 2 + 1)
    }
}
