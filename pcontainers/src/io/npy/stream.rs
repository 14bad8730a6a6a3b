//! Reads and writes `.npy` files that are larger than memory.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use armi::{Error, Group, Result};

use super::header::{Head, MOST_AXES, elements};
use super::packed::Packed;
use super::{ELEMENTS_A_READ, NpyElement, NpyStart, NpyType, read_elements};
use crate::io::Output;
use crate::io::input::{Input, share};
use crate::io::outcome::Fault;

/// Calls `f` on this location's share of the elements of a `.npy` file, and keeps none of them.
/// Collective; waits, but is no fence.
///
/// The elements come in the order of the file, which may be Fortran order, and are converted as by
/// [`read_npy`](super::read_npy). A location stops at its first error, and every member gets the error that
/// comes first in the file. An archive or a pipe is read by rank 0, which hands the elements out.
#[track_caller]
pub fn try_for_each_npy_element<T: NpyElement>(
    group: &Group,
    path: impl AsRef<Path>,
    mut f: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let _operation = armi::operation("try_for_each_npy_element");
    let mut visit = |values: Vec<T>| {
        let done = values.into_iter().try_for_each(&mut f);
        done.map_err(Fault::from)
    };
    if let Some((packed, head)) = Packed::open(group, path.as_ref())? {
        return packed.deal(group, &head, &mut visit);
    }
    let input = Input::open(group, path.as_ref())?;
    let head = input.settle(group, Head::read(&input))?;
    let own = share(group, 0..head.len as u64);
    let end = own.end as usize;
    let outcome = (own.start as usize..end).step_by(ELEMENTS_A_READ).try_for_each(|start| {
        visit(read_elements(&input, &head, start..end.min(start + ELEMENTS_A_READ))?)
    });
    input.settle(group, outcome)
}

/// Writes a `.npy` file part by part, as an [`Output`] does.
///
/// ```
/// use pcontainers::io::{self, NpyOutput};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.npy");
/// armi::Runtime::threads(2).run(|world| {
///     let mut output = NpyOutput::create(world, &path, 4)?;
///     for start in [10, 20] {
///         output.append(&[start + world.rank() as i32])?;
///     }
///     output.finish()?;
///     assert_eq!(io::read_npy::<i32>(world, &path)?.values.get_range(..)?, [10, 11, 20, 21]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct NpyOutput<T> {
    group: Group,
    output: Output,
    len: usize,
    appended_here: usize,
    element: PhantomData<T>,
}

impl<T: NpyElement> NpyOutput<T> {
    /// Starts a file with one axis of `len` elements. Collective; waits.
    #[track_caller]
    pub fn create(group: &Group, path: impl AsRef<Path>, len: usize) -> Result<Self> {
        let _operation = armi::operation("NpyOutput::create");
        Self::create_shaped(group, path, &[len])
    }

    /// Starts a file of this shape, whose elements are appended in C order. Collective; waits.
    #[track_caller]
    pub fn create_shaped(group: &Group, path: impl AsRef<Path>, shape: &[usize]) -> Result<Self> {
        let _operation = armi::operation("NpyOutput::create_shaped");
        group.agree("the array's length along each axis", shape.to_vec())?;
        let Some(len) = elements(shape).filter(|_| shape.len() <= MOST_AXES) else {
            return Err(Error::misuse(format!("no `.npy` file can have the shape {shape:?}")));
        };
        let mut output = Output::create(group, path)?;
        output.append(
            (group.rank() == 0).then(|| NpyStart::to_bytes(T::TYPE, shape, false)).as_slice(),
        )?;
        Ok(NpyOutput { group: group.clone(), output, len, appended_here: 0, element: PhantomData })
    }

    /// Appends the members' `elements` in rank order. Collective; waits.
    #[track_caller]
    pub fn append(&mut self, elements: &[T]) -> Result<()> {
        let _operation = armi::operation("NpyOutput::append");
        self.appended_here += elements.len();
        self.output.append(&[NpyType::to_bytes(elements)])
    }

    /// As [`Output::is_closed`]. Local.
    pub fn is_closed(&self) -> bool {
        self.output.is_closed()
    }

    /// Completes the file, so that it appears under its path. It fails if the number of elements that were appended
    /// is not the one given at the start. Collective; waits.
    #[track_caller]
    pub fn finish(self) -> Result<()> {
        let _operation = armi::operation("NpyOutput::finish");
        let (len, appended) = (self.len, self.group.all_reduce(self.appended_here, |a, b| a + b)?);
        if appended != len && !self.is_closed() {
            return Err(Error::misuse(format!("an array of {len} elements was given {appended}")));
        }
        self.output.finish()
    }
}

impl<T> fmt::Debug for NpyOutput<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NpyOutput").field("len", &self.len).finish_non_exhaustive()
    }
}
