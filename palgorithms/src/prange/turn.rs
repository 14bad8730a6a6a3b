//! What the work sees of one subrange.

use armi::{Error, Result};

use super::PRange;
use super::region::{Region, Subrange};

/// One run of one subrange: the values that its predecessors sent, and the way to send values to
/// its successors.
///
/// An edge carries at most one value of type `V`; without one it only orders the two subranges. All
/// methods are local and none waits: values leave when the work returns.
///
/// ```
/// # use palgorithms::prange::{PRange, Turn};
/// # armi::Runtime::threads(2).run(|world| {
/// let range = PRange::builder(world, [4]).grain([1]).depends_on(|it| it.before(0)).build()?;
/// range.for_each(|turn: &mut Turn<1, u64>| {
///     let cell = *turn.subrange();
///     let power = cell.before(0).map_or(Ok(1), |before| turn.input(before))?;
///     assert_eq!(power, 1 << cell.start()[0]);
///     cell.after(0).map_or(Ok(()), |after| turn.send(after, 2 * power))
/// })?;
/// # Ok(()) })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct Turn<'a, const N: usize = 1, V = ()> {
    pub(super) range: &'a PRange<N>,
    pub(super) index: usize,
    pub(super) inputs: &'a mut [Option<V>],
    pub(super) outputs: &'a mut [Option<V>],
}

impl<'a, const N: usize, V> Turn<'a, N, V> {
    /// The indices to work on. Local.
    pub fn subrange(&self) -> &'a Subrange<N> {
        &self.range.subranges[self.index]
    }

    /// The subrange's position in [`PRange::local`], for data kept beside each subrange. Local.
    pub fn local_index(&self) -> usize {
        self.index
    }

    /// The subranges that this one waited for, in row-major order. Local.
    pub fn predecessors(&self) -> impl ExactSizeIterator<Item = Subrange<N>> + use<'a, N, V> {
        let PRange { tiling, dependences, .. } = self.range;
        dependences.inputs()[dependences.inputs_of(self.index)]
            .iter()
            .map(|input| tiling.subrange(input.from))
    }

    /// The subranges that wait for this one, in row-major order. Local.
    pub fn successors(&self) -> impl ExactSizeIterator<Item = Subrange<N>> + use<'a, N, V> {
        let PRange { tiling, dependences, .. } = self.range;
        dependences.outputs_of(self.index).iter().map(|output| tiling.subrange(output.to))
    }

    /// Takes the values that the predecessors sent, each with its sender. They come in the row-major order of
    /// the senders, not in the order of their arrival. Local.
    pub fn inputs(&mut self) -> impl Iterator<Item = (Subrange<N>, V)> {
        self.predecessors()
            .zip(&mut *self.inputs)
            .filter_map(|(from, value)| Some((from, value.take()?)))
    }

    /// Takes the value sent by the predecessor that holds the first index of `from`. Local.
    ///
    /// # Errors
    /// If no predecessor holds that index, if it has sent nothing, or if its value has been taken already.
    #[track_caller]
    pub fn input(&mut self, from: impl Into<Region<N>>) -> Result<V> {
        let (from, subrange) = (from.into(), self.subrange());
        let PRange { tiling, dependences, .. } = self.range;
        let edges = &dependences.inputs()[dependences.inputs_of(self.index)];
        let edge = tiling
            .tile_at(from.start)
            .and_then(|tile| edges.binary_search_by_key(&tile, |edge| edge.from).ok());
        match edge.map(|edge| self.inputs[edge].take()) {
            Some(Some(value)) => Ok(value),
            Some(None) => Err(Error::misuse(format!(
                "subrange {subrange} has no value from {from}: none was sent, or it has been taken"
            ))),
            None => Err(Error::misuse(format!(
                "subrange {subrange} asks {from} for a value, but does not depend on it"
            ))),
        }
    }

    /// Sends `value` to the successor that holds the first index of `to`. Local.
    ///
    /// # Errors
    /// If no successor holds that index, or if it has been sent a value already.
    #[track_caller]
    pub fn send(&mut self, to: impl Into<Region<N>>, value: V) -> Result<()> {
        let (to, subrange) = (to.into(), self.subrange());
        let edges = self.range.dependences.outputs_of(self.index);
        let tile = self.range.tiling.tile_at(to.start);
        match tile.and_then(|tile| edges.binary_search_by_key(&tile, |edge| edge.to).ok()) {
            Some(edge) if self.outputs[edge].is_none() => {
                self.outputs[edge] = Some(value);
                Ok(())
            }
            Some(_) => {
                Err(Error::misuse(format!("subrange {subrange} sends a second value to {to}")))
            }
            None => Err(Error::misuse(format!(
                "subrange {subrange} sends a value to {to}, which does not depend on it"
            ))),
        }
    }

    /// Sends `value` to every successor that has not been sent one. Local.
    pub fn send_to_all(&mut self, value: V)
    where
        V: Clone,
    {
        let mut unsent = self.outputs.iter_mut().filter(|output| output.is_none());
        if let Some(first) = unsent.next() {
            unsent.for_each(|output| *output = Some(value.clone()));
            *first = Some(value);
        }
    }
}
