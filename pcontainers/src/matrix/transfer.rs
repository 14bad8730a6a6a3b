//! Copying cells from one set of panels to another.
//!
//! All members know which panels are wanted where, so nobody asks: each sends what its own panels
//! share with each of them, and a fence ends the copy. What two panels share is again some rows by
//! some columns, so small blocks cost no more messages than large ones.

use armi::{Error, Group, Result};

use super::storage::Arrays;
use super::{Layout, PMatrix, Panel, Shape, Storage, check_room};

/// Cells that this location has to give.
pub(super) type Source<'a> = (&'a Panel, Arrays<'a>);

enum Arrival<S: Storage> {
    Whole(S),
    InParts(S::Draft),
}

impl<S: Storage> Arrival<S> {
    fn unpack(&mut self, label: S::Label, items: &[S::Item]) {
        match self {
            Arrival::InParts(draft) => S::unpack(draft, label, items),
            Arrival::Whole(_) => unreachable!("each cell has one source"),
        }
    }
}

/// Collective: the cells of this member's panels among `wanted`. The members' `sources` do not
/// overlap.
#[track_caller]
pub(super) fn deliver<S: Storage>(
    group: &Group,
    sources: &[Source<'_>],
    wanted: &[Panel],
) -> Result<Vec<S>> {
    let rank = group.rank();
    let same = |a: &Panel, b: &Panel| a.rows == b.rows && a.columns == b.columns;
    let expect = |panel: &Panel| match sources.iter().find(|source| same(source.0, panel)) {
        _ if panel.owner != rank => None,
        Some(source) => Some(Arrival::Whole(S::from_arrays(source.1, panel.shape()))),
        None => Some(Arrival::InParts(S::draft(panel.shape()))),
    };
    let arrivals = group.register(Vec::from_iter(wanted.iter().map(expect)));
    let unpack = |arrivals: &mut Vec<Option<Arrival<S>>>, (at, label): (usize, _), items: &[_]| {
        arrivals[at].as_mut().expect("parcels go to a panel's owner").unpack(label, items);
    };
    // Each member starts with another receiver.
    let first = wanted.partition_point(|panel| panel.owner <= rank);
    for at in (first..wanted.len()).chain(0..first) {
        let to = &wanted[at];
        for &(from, arrays) in sources.iter().filter(|from| to.owner != rank || !same(from.0, to)) {
            let (rows, columns) = (from.rows.overlap(&to.rows), from.columns.overlap(&to.columns));
            if rows.is_empty() || columns.is_empty() {
                continue;
            }
            S::pack(arrays, from.shape(), &rows, &columns, |label, items| {
                if to.owner == rank {
                    unpack(&mut arrivals.local_mut(), (at, label), items);
                } else {
                    arrivals.slice_rmi(to.owner, unpack, (at, label), items);
                }
            });
        }
    }
    let finish = |arrival| match arrival {
        Arrival::Whole(matrix) => matrix,
        Arrival::InParts(draft) => S::finish(draft),
    };
    Ok(arrivals.into_inner()?.into_iter().flatten().map(finish).collect())
}

pub(super) fn sources<'a, S: Storage>(panels: &'a [Panel], cells: &'a [S]) -> Vec<Source<'a>> {
    panels.iter().zip(cells.iter().map(S::arrays)).collect()
}

#[track_caller]
fn check_shapes((a, b): Shape, (c, d): Shape) -> Result<()> {
    if (a, b) != (c, d) {
        return Err(Error::misuse(format!(
            "a {a} x {b} matrix does not fit a layout of {c} x {d}"
        )));
    }
    Ok(())
}

impl<S: Storage> PMatrix<S> {
    /// Collective: the matrix in `layout` whose cells are in the members' `sources`.
    #[track_caller]
    pub(super) fn assemble(group: &Group, layout: Layout, sources: &[Source<'_>]) -> Result<Self> {
        Self::admit(group, &layout)?;
        let panels = deliver(group, sources, layout.panels())?;
        Self::register(group, layout, panels)
    }

    /// Copies each of the `wanted` panels to its owner, and returns this member's, in order. All
    /// members give the same panels, which may overlap.
    ///
    /// Collective; fences this matrix.
    #[track_caller]
    pub fn copy_panels(&self, wanted: &[Panel]) -> Result<Vec<S>> {
        let _operation = armi::operation("PMatrix::copy_panels");
        let (size, (rows, columns)) = (self.group().size(), self.shape());
        let is_outside =
            |at: &&Panel| at.owner >= size || at.rows.end() > rows || at.columns.end() > columns;
        if let Some(Panel { owner, rows: down, columns: across }) = wanted.iter().find(is_outside) {
            return Err(Error::misuse(format!(
                "a panel for rank {owner} that reaches {} x {} is outside a {rows} x {columns} \
                 matrix on {size} locations",
                down.end(),
                across.end()
            )));
        }
        self.fence()?;
        deliver(self.group(), &sources(self.local_panels(), &self.local()), wanted)
    }

    /// The whole matrix, on every member.
    ///
    /// Collective; fences this matrix.
    #[track_caller]
    pub fn to_whole(&self) -> Result<S> {
        let _operation = armi::operation("PMatrix::to_whole");
        let (group, (rows, columns)) = (self.group(), self.shape());
        let whole = |owner| Panel { owner, rows: (0..rows).into(), columns: (0..columns).into() };
        check_room::<S>(group, self.shape(), &[whole(group.rank())])?;
        Ok(self.copy_panels(&Vec::from_iter((0..group.size()).map(whole)))?.swap_remove(0))
    }

    /// A copy in another layout, or in the same.
    ///
    /// Collective; fences this matrix.
    #[track_caller]
    pub fn redistributed(&self, layout: Layout) -> Result<Self> {
        let _operation = armi::operation("PMatrix::redistributed");
        check_shapes(self.shape(), layout.shape())?;
        self.fence()?;
        Self::assemble(self.group(), layout, &sources(self.local_panels(), &self.local()))
    }

    /// A copy with rows and columns exchanged, in the layout of [`Layout::new`].
    ///
    /// Collective; fences this matrix.
    #[track_caller]
    pub fn transposed(&self) -> Result<Self> {
        let _operation = armi::operation("PMatrix::transposed");
        self.fence()?;
        let turn = |Panel { owner, rows, columns }| Panel { owner, rows: columns, columns: rows };
        let panels: Vec<_> = self.local_panels().iter().cloned().map(turn).collect();
        let cells: Vec<_> = self.local().iter().map(S::transposed).collect();
        let layout = Layout::new((self.shape().1, self.shape().0), self.group().size())?;
        Self::assemble(self.group(), layout, &sources(&panels, &cells))
    }

    /// Copies a matrix from one group to another, both within `all`. The members of the first give
    /// the matrix as `from`; those of the second give their group and a layout as `to`, and get the
    /// copy.
    ///
    /// Collective over `all`; fences the matrix.
    ///
    /// ```
    /// use pcontainers::matrix::{Layout, PMatrix};
    ///
    /// armi::Runtime::threads(3).run(|world| {
    ///     let wide = PMatrix::from_fn(world, (8, 8), |i, j| (i * j) as f64)?;
    ///     let pair = world.split(world.rank().min(1), 0)?;
    ///     let layout = Layout::block_cyclic((8, 8), (2, 2), (1, 2))?;
    ///     let to = (world.rank() > 0).then_some((&pair, layout));
    ///     if let Some(narrow) = PMatrix::copy_between(world, Some(&wide), to)? {
    ///         assert_eq!(narrow.get(7, 7)?, 49.0);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn copy_between(
        all: &Group,
        from: Option<&Self>,
        to: Option<(&Group, Layout)>,
    ) -> Result<Option<Self>> {
        let _operation = armi::operation("PMatrix::copy_between");
        if let Some(from) = from {
            from.fence()?;
        }
        let mut admitted = Ok(());
        if let Some((group, layout)) = &to {
            admitted = Self::admit(group, layout);
        }
        let giver = from.map(|from| (from.group().size(), from.shape()));
        let taker = to.as_ref().map(|(group, _)| group.rank());
        let members = all.all_gather((giver, taker, admitted.clone().err()))?;
        if let Some(error) = members.iter().find_map(|member| member.2.clone()) {
            return Err(error);
        }
        let givers: Vec<_> = members.iter().filter_map(|member| member.0).collect();
        let mut takers: Vec<_> = (0..all.size()).filter(|&at| members[at].1.is_some()).collect();
        takers.sort_by_key(|&at| members[at].1);
        let layout = all.all_reduce(to.as_ref().map(|to| to.1.clone()), Option::or)?;
        let (Some(&(_, shape)), Some(layout)) = (
            givers.first().filter(|first| first.0 == givers.len()),
            layout.filter(|layout| layout.locations() == takers.len()),
        ) else {
            return Err(Error::misuse(
                "a copy goes from all members of one group to all of another",
            ));
        };
        check_shapes(shape, layout.shape())?;
        let in_all = |panel: &Panel| Panel { owner: takers[panel.owner], ..panel.clone() };
        let wanted: Vec<_> = layout.panels().iter().map(in_all).collect();
        let panels = match from {
            Some(from) => deliver(all, &sources(from.local_panels(), &from.local()), &wanted)?,
            None => deliver(all, &[], &wanted)?,
        };
        let Some((group, layout)) = to else { return Ok(None) };
        Self::register(group, layout, panels).map(Some)
    }
}
