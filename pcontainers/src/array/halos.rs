//! The exchange of halos, and stencils that compute while it is under way.

use std::array::from_fn;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use armi::{Error, Group, Object, Result, Wire};

use super::plan::Plan;
use super::region::Region;
use super::{PArray, Tile};

/// The messages that have come, by the ranks that have sent any.
type Inbox<T> = Vec<(usize, VecDeque<Vec<T>>)>;

pub(super) struct Halos<T: 'static> {
    inbox: Object<Inbox<T>>,
    is_begun: Cell<bool>,
    /// Kept for its memory.
    buffer: RefCell<Vec<T>>,
}

impl<T: Wire + Clone> Halos<T> {
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group) -> Self {
        let inbox = group.register(Inbox::new()).freed_early();
        Self { inbox, is_begun: Cell::new(false), buffer: RefCell::default() }
    }

    #[track_caller]
    pub fn check_finished(&self) -> Result<()> {
        match self.is_begun.get() {
            true => {
                Err(Error::misuse("an exchange of halos has begun on this array: finish it first"))
            }
            false => Ok(()),
        }
    }

    #[track_caller]
    fn begin<const N: usize>(&self, plan: &Plan<N>, tile: &mut Tile<T, N>) {
        tile.trust_ghosts();
        let receive = |inbox: &mut Inbox<T>, (from, cells): (usize, Vec<T>)| match inbox
            .iter_mut()
            .find(|(rank, _)| *rank == from)
        {
            Some((_, queue)) => queue.push_back(cells),
            None => inbox.push((from, [cells].into())),
        };
        let cells = &mut *self.buffer.borrow_mut();
        for (to, regions) in &plan.sends {
            cells.clear();
            regions.iter().for_each(|&region| tile.pack(region, cells));
            self.inbox.borrow_rmi(*to, receive, (self.inbox.rank(), &*cells));
        }
        // Otherwise they would stay in their buffers until this location waits.
        self.inbox.group().flush();
        for &[source, ghosts] in &plan.copies {
            cells.clear();
            tile.pack(source, cells);
            tile.unpack(ghosts, cells);
        }
    }

    /// Waits for the oldest message from `from`.
    #[track_caller]
    fn receive(&self, from: usize) -> Result<Vec<T>> {
        let take =
            || self.inbox.local_mut().iter_mut().find(|(rank, _)| *rank == from)?.1.pop_front();
        let mut cells = take();
        if cells.is_none() {
            self.inbox.group().wait_until(|| {
                cells = cells.take().or_else(take);
                cells.is_some()
            })?;
        }
        Ok(cells.unwrap_or_default())
    }
}

impl<T: Wire + Clone + Default, const N: usize> PArray<T, N> {
    /// Brings all ghosts up to date, also those in the corners. Collective; waits only for the
    /// neighbours.
    ///
    /// This is no fence, so [`fence`](Self::fence) first if you have made one-sided writes.
    #[track_caller]
    pub fn exchange_halos(&self) -> Result<()> {
        let _operation = armi::operation("PArray::exchange_halos");
        self.begin_exchange()?;
        self.finish_exchange()
    }

    /// The first half of [`exchange_halos`](Self::exchange_halos). It sends the cells as they are now.
    /// Until the second half you may compute the tile's [`interior`](Tile::interior). Collective; does not
    /// wait.
    ///
    /// # Errors
    /// If an exchange has begun already, or if a guard on the tile lives.
    #[track_caller]
    pub fn begin_exchange(&self) -> Result<()> {
        let _operation = armi::operation("PArray::begin_exchange");
        self.halos.check_finished()?;
        self.halos.begin(&self.plan, &mut self.exclusive()?.tile);
        self.halos.is_begun.set(true);
        Ok(())
    }

    /// The second half of [`exchange_halos`](Self::exchange_halos), which fills the ghosts. Collective;
    /// waits only for the neighbours.
    ///
    /// # Errors
    /// If no exchange has begun, or if a guard on the tile lives.
    #[track_caller]
    pub fn finish_exchange(&self) -> Result<()> {
        let _operation = armi::operation("PArray::finish_exchange");
        if !self.halos.is_begun.get() {
            return Err(Error::misuse("no exchange of halos has begun on this array"));
        }
        drop(self.exclusive()?);
        for (from, regions) in &self.plan.receives {
            let (cells, mut piece) = (self.halos.receive(*from)?, self.exclusive()?);
            regions.iter().fold(&cells[..], |cells, &region| piece.tile.unpack(region, cells));
        }
        self.halos.is_begun.set(false);
        Ok(())
    }

    /// Computes each row of this array from the cells around it in `source`. It exchanges the halos of
    /// `source`, and computes the interior while they travel. Collective; waits only for the neighbours.
    ///
    /// `compute` is given a row or a part of one, and the [`Window`] at the same place in `source`.
    ///
    /// ```
    /// use pcontainers::PArray;
    ///
    /// armi::Runtime::threads(2).run(|world| {
    ///     let ring = PArray::<f64, 1>::builder([6]).halo([1]).periodic([true]);
    ///     let old = ring.build(world, |[i]| i as f64)?;
    ///     let mut new = old.duplicate()?;
    ///     new.apply_stencil(&old, |row, around| {
    ///         let (left, right) = (around.at([-1]), around.at([1]));
    ///         for i in 0..row.len() {
    ///             row[i] = (left[i] + right[i]) / 2.0;
    ///         }
    ///     })?;
    ///     new.fence()?;
    ///     assert_eq!(new.get_box([0..3])?, [3.0, 1.0, 2.0]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the two arrays have different shapes, or are not cut alike.
    #[track_caller]
    pub fn apply_stencil<S: Wire + Clone + Default>(
        &mut self,
        source: &PArray<S, N>,
        mut compute: impl FnMut(&mut [T], Window<'_, S, N>),
    ) -> Result<()> {
        let _operation = armi::operation("PArray::apply_stencil");
        self.check_cut_like(source)?;
        let (halo, Plan { interior, rim, .. }) = (source.halo(), &source.plan);
        source.begin_exchange()?;
        sweep(
            &source.local(),
            &mut self.local_mut(),
            std::slice::from_ref(interior),
            halo,
            &mut compute,
        );
        source.finish_exchange()?;
        sweep(&source.local(), &mut self.local_mut(), rim, halo, &mut compute);
        Ok(())
    }
}

/// It is a function of its own so that `compute` has one caller, into which it is inlined.
#[inline(never)]
fn sweep<S, T, const N: usize>(
    from: &Tile<S, N>,
    to: &mut Tile<T, N>,
    regions: &[Region<N>],
    halo: [usize; N],
    compute: &mut impl FnMut(&mut [T], Window<'_, S, N>),
) {
    let (stored, cells, target) = (from.stored(), from.values(), to.stored());
    let (strides, results) = (stored.strides(), to.values_mut());
    for region in regions {
        let (len, (sheets, rows)) = (region.shape[N - 1], region.sheets());
        for mut start in sheets {
            let (mut offset, mut result) = (stored.offset(start), target.offset(start));
            for _ in 0..rows {
                compute(
                    &mut results[result..][..len],
                    Window { cells, offset, strides, halo, start, len },
                );
                (offset, result) = (offset + stored.shape[N - 1], result + target.shape[N - 1]);
                start[N.saturating_sub(2)] += 1;
            }
        }
    }
}

/// The cells around one row of an array, as [`PArray::apply_stencil`] shows them. Its methods are local.
#[derive(Debug)]
pub struct Window<'a, T, const N: usize> {
    cells: &'a [T],
    /// Where the row starts in `cells`.
    offset: usize,
    strides: [usize; N],
    halo: [usize; N],
    start: [isize; N],
    len: usize,
}

impl<'a, T, const N: usize> Window<'a, T, N> {
    /// The row, moved by `shift`. In two dimensions, `at([-1, 0])` has the cell above each of the row's
    /// cells, and `at([0, 0])` is the row itself.
    ///
    /// # Panics
    /// If the shift is wider than the halo.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, shift: [isize; N]) -> &'a [T] {
        let mut offset = self.offset;
        for (axis, step) in shift.into_iter().enumerate() {
            if step.unsigned_abs() > self.halo[axis] {
                too_far(shift, self.halo);
            }
            offset = offset.wrapping_add_signed(step * self.strides[axis] as isize);
        }
        &self.cells[offset..offset + self.len]
    }

    /// The index of the row's first cell.
    #[inline]
    pub fn start(&self) -> [usize; N] {
        from_fn(|axis| self.start[axis] as usize)
    }
}

#[cold]
#[track_caller]
fn too_far<const N: usize>(shift: [isize; N], halo: [usize; N]) -> ! {
    panic!("the shift {shift:?} is wider than the halo, {halo:?}")
}
