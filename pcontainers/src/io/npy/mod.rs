//! NumPy's `.npy` files.

mod element;
mod header;
mod packed;
mod stream;

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::Path;

use armi::{Error, Group, Result};

use super::in_order::in_order;
use super::input::Input;
use super::outcome::Fault;
use super::output::write_text;
use crate::{Distribution, PVector};
use header::{Head, MOST_AXES, elements};
use packed::Packed;

pub use element::{NpyElement, NpyType};
pub use header::{NpyHeader, NpyStart};
pub use stream::{NpyOutput, try_for_each_npy_element};

const ELEMENTS_A_READ: usize = 16 << 10;

/// An array from a `.npy` file.
#[derive(Debug)]
#[non_exhaustive]
pub struct NpyArray<T: NpyElement> {
    /// The length along each axis.
    pub shape: Vec<usize>,
    /// The elements in C order, where the last index changes fastest, in balanced blocks.
    pub values: PVector<T>,
}

/// Reads only the type and the shape of a `.npy` file. Collective; waits.
#[track_caller]
pub fn read_npy_header(group: &Group, path: impl AsRef<Path>) -> Result<NpyHeader> {
    let _operation = armi::operation("read_npy_header");
    if let Some((_, head)) = Packed::open(group, path.as_ref())? {
        return Ok(head.header);
    }
    let input = Input::open(group, path.as_ref())?;
    Ok(input.settle(group, Head::read(&input))?.header)
}

/// Reads a `.npy` file of version 1, 2 or 3, in either byte order, in C or Fortran order. Collective;
/// waits.
///
/// Elements of another type than `T` are converted, and one that this would change is an error. An
/// archive such as `a.npy.gz`, a pipe, or `-` for standard input is read by rank 0 and dealt out.
///
/// ```
/// use pcontainers::{PVector, io};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.npy");
/// armi::Runtime::threads(2).run(|world| {
///     io::write_npy_shaped(&PVector::from_fn(world, 6, |i| i as i32)?, &path, &[2, 3])?;
///     let array = io::read_npy::<f64>(world, &path)?;
///     assert_eq!((array.shape, array.values.get(5)?), (vec![2, 3], 5.0));
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn read_npy<T: NpyElement>(group: &Group, path: impl AsRef<Path>) -> Result<NpyArray<T>> {
    let _operation = armi::operation("read_npy");
    Ok(read_npy_if(group, path.as_ref(), |_| Ok(()))?.0)
}

/// Collective: as [`read_npy`], after `admit` has seen the shape.
#[track_caller]
pub(crate) fn read_npy_if<T: NpyElement, A>(
    group: &Group,
    path: &Path,
    admit: impl FnOnce(&[usize]) -> Result<A>,
) -> Result<(NpyArray<T>, A)> {
    let mut stored = Vec::new();
    let (admitted, head) = if let Some((packed, head)) = Packed::open(group, path)? {
        let admitted = admit(&head.header.shape)?;
        packed.deal(group, &head, &mut |run: Vec<T>| {
            stored.try_reserve(run.len()).map_err(std::io::Error::from)?;
            stored.extend(run);
            Ok(())
        })?;
        (admitted, head)
    } else {
        let input = Input::open(group, path)?;
        let head = input.settle(group, Head::read(&input))?;
        let admitted = admit(&head.header.shape)?;
        stored = input
            .settle(group, read_elements(&input, &head, block_of(group, group.rank(), &head)))?;
        (admitted, head)
    };
    Ok((in_c_order(group, head, stored)?, admitted))
}

/// The elements that the member `rank` gets.
fn block_of(group: &Group, rank: usize, head: &Head) -> Range<usize> {
    Distribution::block(head.len, group.size()).ranges(rank).next().unwrap_or(0..0)
}

/// Collective: the array of which each member has `stored` its block, in the order of the file.
#[track_caller]
fn in_c_order<T: NpyElement>(group: &Group, head: Head, stored: Vec<T>) -> Result<NpyArray<T>> {
    let (blocks, own) =
        (Distribution::block(head.len, group.size()), block_of(group, group.rank(), &head));
    let shape = head.header.shape;
    if !head.fortran_order || shape.iter().filter(|&&side| side > 1).count() < 2 {
        return Ok(NpyArray { shape, values: PVector::from_parts(group, blocks, stored)? });
    }
    // Reading in the file's order and sending each element home spares the disk a strided walk.
    let values = PVector::from_distribution(group, blocks, |_| T::default())?;
    for (position, value) in own.zip(stored) {
        values.set(index_in_c_order(position, &shape), value);
    }
    values.fence()?;
    Ok(NpyArray { shape, values })
}

fn index_in_c_order(fortran_position: usize, shape: &[usize]) -> usize {
    let step = |(index, rest): (usize, usize), &side| (index * side + rest % side, rest / side);
    shape.iter().fold((0, fortran_position), step).0
}

fn read_elements<T: NpyElement>(
    input: &Input,
    head: &Head,
    range: Range<usize>,
) -> Result<Vec<T>, Fault> {
    let start = head.data + (range.start * head.header.element.size()) as u64;
    read_run(&mut input.at(start)?, head, range)
}

/// The elements in `range`, from a `file` that stands at the first of them.
fn read_run<T: NpyElement>(
    file: &mut dyn Read,
    head: &Head,
    range: Range<usize>,
) -> Result<Vec<T>, Fault> {
    let stored = head.header.element;
    let size = stored.size();
    let mut values = Vec::new();
    values.try_reserve_exact(range.len()).map_err(std::io::Error::from)?;
    let mut bytes = Vec::new();
    while values.len() < range.len() {
        bytes.resize(size * ELEMENTS_A_READ.min(range.len() - values.len()), 0);
        file.read_exact(&mut bytes).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => Fault::in_file("the data ends before the header says"),
            _ => error.into(),
        })?;
        if head.big_endian {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        if stored == T::TYPE {
            values.extend(bytes.chunks_exact(size_of::<T>()).map(T::decode));
            continue;
        }
        for value in bytes.chunks_exact(size).map(|bytes| stored.decode(bytes)) {
            let converted = T::exactly(value).ok_or_else(|| {
                let (index, name) = (range.start + values.len(), std::any::type_name::<T>());
                Fault::in_file(format!("element {index} is {value}, which {name} cannot hold"))
            })?;
            values.push(converted);
        }
    }
    Ok(values)
}

/// Writes a vector as a `.npy` file with one axis, as an [`Output`](super::Output) does. Collective; fences
/// the vector and waits.
#[track_caller]
pub fn write_npy<T: NpyElement>(vector: &PVector<T>, path: impl AsRef<Path>) -> Result<()> {
    let _operation = armi::operation("write_npy");
    write_npy_shaped(vector, path, &[vector.len()])
}

/// Like [`write_npy`], for a vector that holds an array of this shape in C order. Collective;
/// fences the vector and waits.
///
/// ```
/// use pcontainers::{PVector, io};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("table.npy");
/// armi::Runtime::threads(3).run(|world| {
///     io::write_npy_shaped(&PVector::from_fn(world, 6, |i| i as f64)?, &path, &[2, 3])?;
///     assert_eq!(io::read_npy_header(world, &path)?.shape, [2, 3]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn write_npy_shaped<T: NpyElement>(
    vector: &PVector<T>,
    path: impl AsRef<Path>,
    shape: &[usize],
) -> Result<()> {
    let _operation = armi::operation("write_npy_shaped");
    let group = vector.group();
    group.agree("the array's shape", shape.to_vec())?;
    if shape.len() > MOST_AXES {
        return Err(Error::misuse(format!("an array may have at most {MOST_AXES} axes")));
    }
    if elements(shape) != Some(vector.len()) {
        let len = vector.len();
        return Err(Error::misuse(format!("{len} elements do not make the shape {shape:?}")));
    }
    let header = match group.rank() {
        0 => NpyStart::to_bytes(T::TYPE, shape, false),
        _ => Vec::new(),
    };
    write_text(group, path, &[header, NpyType::to_bytes(&in_order(vector)?)])
}
