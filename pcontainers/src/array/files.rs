//! An array as a vector, in a `.npy` file, in a saved file and in a checkpoint.

use std::array::from_fn;
use std::path::Path;

use armi::{Error, ErrorKind, Group, Result, Wire};

use super::PArray;
use super::builder::{ArrayBuilder, Axis};
use super::layout::{Layout, choose_grid};
use super::region::Region;
use crate::contents::{self, Contents, SectionSink, SectionSource};
use crate::io::{self, NpyElement, NpyOutput};
use crate::{Distribution, PVector};

/// So many bytes of a `.npy` file are collected and written by each location at a time.
const BYTES_A_WRITE: usize = 8 << 20;

impl<T: Wire + Clone + Default, const N: usize> PArray<T, N> {
    /// The cells as a vector in C order, in balanced blocks. Collective; fences this array.
    #[track_caller]
    pub fn to_vector(&self) -> Result<PVector<T>> {
        let _operation = armi::operation("PArray::to_vector");
        self.fence()?;
        let (group, _unchanged) = (self.group(), self.local());
        let blocks = Distribution::block(self.len(), group.size());
        let own = self.get_range(blocks.ranges(group.rank()).next().unwrap_or(0..0))?;
        PVector::from_parts(group, blocks, own)
    }

    /// Overwrites the cells with those of `vector`, which has each of `regions` in turn in C order.
    /// Collective.
    #[track_caller]
    fn fill(&self, vector: &PVector<T>, regions: &[Region<N>]) -> Result<()> {
        vector.fence()?;
        let mut starts = vec![0];
        regions.iter().for_each(|region| starts.push(starts[starts.len() - 1] + region.len()));
        let local = vector.local();
        let mut cells = &local[..];
        for own in vector.distribution().ranges(vector.group().rank()) {
            let first = starts.partition_point(|&start| start <= own.start) - 1;
            for (region, &start) in
                regions.iter().zip(&starts).skip(first).take_while(|(_, start)| **start < own.end)
            {
                for part in region
                    .stretch(own.start.saturating_sub(start)..region.len().min(own.end - start))
                {
                    let some;
                    (some, cells) = cells.split_at(part.len());
                    self.handle.put_box(part.ranges(), some);
                }
            }
        }
        self.fence()
    }

    /// Writes the array and its settings to one file, atomically. Collective; fences this array.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("PArray::save");
        contents::save(self, path)
    }

    /// Reads an array that any number of locations saved. On the same number it has the same tiles. On
    /// another it has equal tiles, and an axis stays uncut if it was given a grid of 1. The ghosts are as in
    /// a new array. Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("PArray::load");
        contents::load(group, path)
    }
}

impl<T: NpyElement + Wire + Clone + Default, const N: usize> PArray<T, N> {
    /// Reads a `.npy` file as [`io::read_npy`] does, into an array without halos.
    /// [`ArrayBuilder::read_npy`] takes other settings. Collective; waits.
    ///
    /// # Errors
    /// In addition to the errors of reading, it fails if the file does not have `N` axes.
    #[track_caller]
    pub fn read_npy(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("PArray::read_npy");
        Self::builder([0; N]).read_npy(group, path)
    }

    /// Writes a `.npy` file, as an [`Output`](io::Output) does. Collective; fences this array.
    #[track_caller]
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("PArray::write_npy");
        self.fence()?;
        let (group, len, _unchanged) = (self.group(), self.len(), self.local());
        let mut output = NpyOutput::create_shaped(group, path, &self.shape())?;
        let step = (BYTES_A_WRITE / size_of::<T>()).min(len.div_ceil(group.size())).max(1);
        for first in (0..len).step_by(step * group.size()) {
            let start = len.min(first + step * group.rank());
            output.append(&self.get_range(start..len.min(start + step))?)?;
        }
        output.finish()
    }
}

impl<T: Wire + Clone + Default, const N: usize> ArrayBuilder<T, N> {
    /// Makes the array from a vector that has its cells in C order. Collective; fences the vector.
    ///
    /// # Errors
    /// In addition to the errors of [`build`](Self::build), it fails if the vector has another number of elements
    /// than the array.
    #[track_caller]
    pub fn build_from_vector(self, vector: &PVector<T>) -> Result<PArray<T, N>> {
        let _operation = armi::operation("ArrayBuilder::build_from_vector");
        let array = self.build(vector.group(), |_| T::default())?;
        if array.len() != vector.len() {
            let (len, shape) = (vector.len(), array.shape());
            return Err(Error::misuse(format!("{len} elements do not make the shape {shape:?}")));
        }
        array.fill(vector, &[Region::whole(array.shape())]).map(|()| array)
    }

    /// Makes the array from a `.npy` file, as [`io::read_npy`] reads it. An axis of length 0 in the builder
    /// takes the file's length. Collective; waits.
    ///
    /// # Errors
    /// In addition to the errors of [`build`](Self::build) and of reading, it fails if the file has another shape.
    #[track_caller]
    pub fn read_npy(self, group: &Group, path: impl AsRef<Path>) -> Result<PArray<T, N>>
    where
        T: NpyElement,
    {
        let _operation = armi::operation("ArrayBuilder::read_npy");
        let (path, wanted) = (path.as_ref(), self.shape());
        let admit = |found: &[usize]| {
            let cause = match <[usize; N]>::try_from(found) {
                Ok(shape) if (0..N).all(|axis| [0, shape[axis]].contains(&wanted[axis])) => {
                    return Ok(shape);
                }
                Ok(_) => format!("the file has the shape {found:?}, not {wanted:?}"),
                Err(_) => format!("the file has the shape {found:?}, but the array has {N} axes"),
            };
            Err(io::on_every_member(ErrorKind::Parse, io::about(path, cause)))
        };
        let (file, shape) = io::read_npy_if(group, path, admit)?;
        self.with_shape(shape).build_from_vector(&file.values)
    }
}

/// The cells are stored as a vector, tile after tile. After a loss the array is cut as [`PArray::load`] cuts
/// it, whatever the [`Placement`](crate::snapshot::Placement).
impl<T: Wire + Clone + Default, const N: usize> Contents for PArray<T, N> {
    const KIND: &'static str = "PArray";

    fn group(&self) -> &Group {
        self.object.group()
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        let _operation = armi::operation("PArray::write_contents");
        self.fence()?;
        let mut cells = Vec::new();
        let tile = self.local();
        tile.pack(tile.own(), &mut cells);
        let axes = self.axes.iter().cloned().zip(self.layout.cuts().iter().cloned());
        to.value("axes", &Vec::from_iter(axes))?;
        PVector::from_local(self.group(), cells)?.write_contents(to)
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let _operation = armi::operation("PArray::read_contents");
        let (group, saved) = (from.group(), from.value::<Vec<(Axis<T>, Vec<usize>)>>("axes")?);
        let refuse = |cause: String| {
            io::on_every_member(ErrorKind::Parse, format!("the saved array {cause}"))
        };
        if saved.len() != N {
            return Err(refuse(format!("has {} axes, not {N}", saved.len())));
        }
        let cells = PVector::<T>::read_contents(from)?;
        let product = |of: fn(&[usize]) -> usize| {
            saved.iter().try_fold(1_usize, |all, (_, cuts)| all.checked_mul(of(cuts)))
        };
        if !saved.iter().all(|(_, cuts)| cuts.len() > 1 && cuts[0] == 0 && cuts.is_sorted())
            || product(|cuts| cuts[cuts.len() - 1]) != Some(cells.len())
            || product(|cuts| cuts.len() - 1).is_none_or(|tiles| tiles > MOST_TILES)
        {
            return Err(refuse("has cuts that do not fit its cells".to_owned()));
        }
        let old = Layout::<N>::new(from_fn(|axis| saved[axis].1.clone()));
        let tiles = Vec::from_iter((0..old.grid().iter().product()).map(|rank| old.tile(rank)));

        let mut axes: [Axis<T>; N] = from_fn(|axis| saved[axis].0.clone());
        if tiles.len() != group.size() {
            let uncut = from_fn(|axis| usize::from(axes[axis].parts == 1));
            let is_possible = choose_grid(old.shape(), [0; N], uncut, group.size()).is_some();
            axes.iter_mut()
                .zip(uncut)
                .for_each(|(axis, uncut)| axis.parts = if is_possible { uncut } else { 0 });
        }
        let even = ArrayBuilder::of(old.shape(), axes.clone()).layout(group)?;
        let array =
            Self::new(group, axes, if tiles.len() == group.size() { old } else { even }, |_| {
                T::default()
            })?;
        array.fill(&cells, &tiles).map(|()| array)
    }
}

/// More than any job has locations.
const MOST_TILES: usize = 1 << 24;
