//! A tile as a view of the crate `ndarray`.

use ndarray::{ArrayView, ArrayViewMut, AxisDescription, Dim, Dimension, IntoDimension, Slice};

use super::Tile;

/// These need the feature `ndarray`, and take up to six axes. A view counts its indices from 0.
impl<T, const N: usize> Tile<T, N>
where
    [usize; N]: IntoDimension<Dim = Dim<[usize; N]>>,
    Dim<[usize; N]>: Dimension,
{
    /// The own cells.
    pub fn view(&self) -> ArrayView<'_, T, Dim<[usize; N]>> {
        let mut view = self.view_with_ghosts();
        view.slice_each_axis_inplace(self.without_ghosts());
        view
    }

    /// The own cells, to change them.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, Dim<[usize; N]>> {
        let own = self.without_ghosts();
        let mut view = self.stored_mut();
        view.slice_each_axis_inplace(own);
        view
    }

    /// The own cells and the ghosts around them.
    pub fn view_with_ghosts(&self) -> ArrayView<'_, T, Dim<[usize; N]>> {
        ArrayView::from_shape(self.stored().shape.into_dimension(), self.values())
            .expect("the shape is the tile's")
    }

    /// The own cells and the ghosts around them, to change them.
    pub fn view_with_ghosts_mut(&mut self) -> ArrayViewMut<'_, T, Dim<[usize; N]>> {
        self.trust_ghosts();
        self.stored_mut()
    }

    fn stored_mut(&mut self) -> ArrayViewMut<'_, T, Dim<[usize; N]>> {
        let shape = self.stored().shape.into_dimension();
        ArrayViewMut::from_shape(shape, self.values_mut()).expect("the shape is the tile's")
    }

    fn without_ghosts(&self) -> impl Fn(AxisDescription) -> Slice + use<T, N> {
        let (own, stored) = (self.own(), self.stored());
        move |it| {
            let (axis, origin) = (it.axis.index(), stored.start[it.axis.index()]);
            Slice::from(own.start[axis] - origin..own.end(axis) - origin)
        }
    }
}
