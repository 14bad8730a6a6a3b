//! Describing a range, and building it.

use std::array;

use armi::{Error, Group, Result};

use super::dependences::{Dependences, Input};
use super::grain::{self, Sharing};
use super::region::{Region, Subrange};
use super::tiling::{self, Cuts, Tiling};
use super::{PRange, cycle};

/// Positions among a location's subranges, and among its edges, are 32 bits wide.
const MOST_LOCAL: usize = u32::MAX as usize;

type Owner<'a, const N: usize> = Box<dyn Fn(&Subrange<N>) -> usize + 'a>;
type Needs<'a, const N: usize> = Box<dyn Fn(&Subrange<N>, &mut Vec<Region<N>>) + 'a>;

enum Placement<'a, const N: usize> {
    Spread(Vec<usize>),
    Joined { local_len: usize },
    Dealt(Owner<'a, N>),
}

/// Describes a [`PRange`]. Every member must describe the same one; nothing is shared before
/// [`build`](Self::build).
///
/// ```
/// # use palgorithms::PRange;
/// # armi::Runtime::threads(2).run(|world| {
/// let range = PRange::builder(world, [4, 6]).grain([2, 3]).spread_over([1]).build()?;
/// assert_eq!((range.len(), range.local().len()), (4, 2));
/// assert_eq!(range.local_bounds().along(1), [0..3, 3..6][world.rank()]);
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[must_use = "a builder does nothing until `build`"]
pub struct PRangeBuilder<'a, const N: usize> {
    group: Group,
    shape: [usize; N],
    grain: Vec<(usize, usize)>,
    placement: Placement<'a, N>,
    needs: Vec<Needs<'a, N>>,
}

impl<'a, const N: usize> PRangeBuilder<'a, N> {
    pub(super) fn new(group: &Group, shape: [usize; N]) -> Self {
        const { assert!(N > 0, "a PRange needs at least one axis") };
        Self {
            group: group.clone(),
            shape,
            grain: Vec::new(),
            placement: Placement::Spread(vec![0]),
            needs: Vec::new(),
        }
    }

    /// Sets the length of a subrange along each axis. Those at the end of a location's block may be shorter.
    /// Local.
    pub fn grain(mut self, grain: [usize; N]) -> Self {
        self.grain.extend(grain.into_iter().enumerate());
        self
    }

    /// Sets the grain along one axis. The range picks its own along the others. Local.
    pub fn grain_along(mut self, axis: usize, grain: usize) -> Self {
        self.grain.push((axis, grain));
        self
    }

    /// Gives each location one balanced block of the domain, cutting only along `axes`. The default is the
    /// first axis, cut as by `PVector::from_fn`. Local.
    pub fn spread_over(mut self, axes: impl IntoIterator<Item = usize>) -> Self {
        self.placement = Placement::Spread(axes.into_iter().collect());
        self
    }

    /// Gives this location `local_len` indices of the first axis. The locations' parts follow each other in
    /// rank order, as in `PVector::from_local`. Local.
    pub fn local_len(mut self, local_len: usize) -> Self {
        self.placement = Placement::Joined { local_len };
        self
    }

    /// Runs each subrange on the rank that `owner` names, instead of in blocks. Every location asks `owner`
    /// about every subrange once, and must get the same answers. Local.
    pub fn owner(mut self, owner: impl Fn(&Subrange<N>) -> usize + 'a) -> Self {
        self.placement = Placement::Dealt(Box::new(owner));
        self
    }

    /// Declares the dependences. `needs` returns the regions that a subrange needs, and the subrange then waits
    /// for all others that overlap them. If you call this several times, all the dependences hold. Local.
    ///
    /// The order inside a subrange is up to the work, so a subrange does not wait for itself. But a subrange of
    /// a single index that needs itself is a cycle.
    pub fn depends_on<I>(mut self, needs: impl Fn(&Subrange<N>) -> I + 'a) -> Self
    where
        I: IntoIterator<Item: Into<Region<N>>>,
    {
        self.needs.push(Box::new(move |subrange, regions| {
            regions.extend(needs(subrange).into_iter().map(Into::into))
        }));
        self
    }

    /// Splits the domain and links the subranges. Collective; waits.
    ///
    /// # Errors
    /// Every member gets the same error if the dependences form a cycle, which the error lists, or if one
    /// lies outside the domain. So it does if a grain is 0, if an axis or an owner does not exist, or if
    /// the members describe different ranges.
    #[track_caller]
    pub fn build(self) -> Result<PRange<N>> {
        let _operation = armi::operation("PRangeBuilder::build");
        let axes =
            if let Placement::Spread(axes) = &self.placement { Some(axes.clone()) } else { None };
        let description = (self.shape.to_vec(), self.grain.clone(), axes, self.needs.len());
        self.group
            .agree("a PRange's shape, grain, axes and number of depends_on calls", description)?;
        let tiling = self.tiling()?;

        let (tiles, inputs) = self.group.first_error(self.local_part(&tiling))??;
        let subranges = tiles.iter().map(|&tile| tiling.subrange(tile)).collect();
        let dependences = Dependences::link(&self.group, &tiles, inputs)?;
        if let Some(cycle) = cycle::find(&self.group, &tiles, &dependences)? {
            return Err(Error::misuse(cycle.describe(&tiling)));
        }
        Ok(PRange { group: self.group, tiling, subranges, dependences })
    }

    #[track_caller]
    fn tiling(&self) -> Result<Tiling<N>> {
        let mut given = [None; N];
        for &(axis, grain) in &self.grain {
            check_axis::<N>(axis)?;
            if grain == 0 {
                return Err(Error::misuse(format!(
                    "the grain of a PRange along axis {axis} is 0: it must be at least 1"
                )));
            }
            given[axis] = Some(grain);
        }
        let sharing = match self.placement {
            Placement::Dealt(_) => Sharing::Dealt(self.group.size()),
            _ if self.needs.is_empty() => Sharing::Independent,
            _ => Sharing::Wavefront,
        };
        let cuts = self.cuts()?;
        let grain = grain::choose(&cuts, given, sharing);
        match Tiling::new(&cuts, grain) {
            Some(tiling) if tiling.len() / self.group.size() < MOST_LOCAL => Ok(tiling),
            _ => Err(Error::misuse(format!(
                "a PRange of shape {:?} and grain {grain:?} has more than {MOST_LOCAL} subranges for each location",
                self.shape
            ))),
        }
    }

    #[track_caller]
    fn cuts(&self) -> Result<[Cuts; N]> {
        let mut cuts = self.shape.map(|len| vec![0, len]);
        match &self.placement {
            Placement::Spread(axes) => {
                if axes.is_empty() {
                    return Err(Error::misuse("a PRange must be spread over at least one axis"));
                }
                for &axis in axes {
                    check_axis::<N>(axis)?;
                }
                let blocks = tiling::location_grid(self.shape, axes, self.group.size());
                cuts = array::from_fn(|axis| tiling::balanced_cuts(self.shape[axis], blocks[axis]));
            }
            Placement::Joined { local_len } => {
                let mut total = 0_usize;
                cuts[0] = vec![0];
                for len in self.group.all_gather(*local_len)? {
                    total = total.saturating_add(len);
                    cuts[0].push(total);
                }
                if total != self.shape[0] {
                    let len = self.shape[0];
                    return Err(Error::misuse(format!(
                        "the local lengths of a PRange add up to {total}, not to {len}"
                    )));
                }
            }
            Placement::Dealt(_) => {}
        }
        Ok(cuts)
    }

    fn owner_of(&self, tiling: &Tiling<N>, tile: usize) -> usize {
        match &self.placement {
            Placement::Dealt(owner) => owner(&tiling.subrange(tile)),
            _ => tiling.block_of(tile),
        }
    }

    #[track_caller]
    fn local_tiles(&self, tiling: &Tiling<N>) -> Result<Vec<usize>> {
        let (rank, size) = (self.group.rank(), self.group.size());
        let Placement::Dealt(_) = self.placement else {
            return Ok(tiling.tiles_of(rank).collect());
        };
        let mut tiles = Vec::new();
        for tile in 0..tiling.len() {
            let owner = self.owner_of(tiling, tile);
            if owner >= size {
                let subrange = tiling.subrange(tile);
                return Err(Error::misuse(format!(
                    "subrange {subrange} is given to rank {owner} of a group of {size}"
                )));
            } else if owner == rank {
                tiles.push(tile);
            }
        }
        Ok(tiles)
    }

    /// This location's tiles, and the edges into them.
    #[track_caller]
    fn local_part(&self, tiling: &Tiling<N>) -> Result<(Vec<usize>, Vec<Input>)> {
        let tiles = self.local_tiles(tiling)?;
        let (mut inputs, mut regions, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        for (task, &tile) in tiles.iter().enumerate() {
            let subrange = tiling.subrange(tile);
            self.needs.iter().for_each(|needs| needs(&subrange, &mut regions));
            for region in regions.drain(..).filter(|region| !region.is_empty()) {
                let Some(overlapped) = tiling.tiles_over(region) else {
                    let domain = tiling.domain();
                    return Err(Error::misuse(format!(
                        "subrange {subrange} depends on {region}, which reaches outside the domain {domain}"
                    )));
                };
                sources.extend(overlapped.filter(|&source| source != tile || subrange.len() == 1));
            }
            sources.sort_unstable();
            sources.dedup();
            let input =
                |from| Input { from, rank: self.owner_of(tiling, from) as u32, task: task as u32 };
            inputs.extend(sources.drain(..).map(input));
        }
        if tiles.len().max(inputs.len()) >= MOST_LOCAL {
            return Err(Error::misuse(format!(
                "a location has more than {MOST_LOCAL} subranges or dependences"
            )));
        }
        Ok((tiles, inputs))
    }
}

#[track_caller]
fn check_axis<const N: usize>(axis: usize) -> Result<()> {
    if axis < N {
        Ok(())
    } else {
        Err(Error::misuse(format!("a PRange with the axes 0..{N} has no axis {axis}")))
    }
}
