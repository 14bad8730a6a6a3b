//! Sorting and linear algebra.

use armi::Result;
use palgorithms::linalg;
use pcontainers::io::NpyType;
use pcontainers::{PMatrix, PVector};

use crate::problem::bad_input;
use crate::{Array, Job, Problem};

pub(super) fn problems() -> Vec<Problem> {
    vec![
        Problem::new("ping", "Does nothing, on all ranks.", [], [], |_: &Job| Ok(()))
            .cost(0.0, 1.0),
        Problem::new(
            "sort",
            "Sorts numbers of any type. NaN comes last.",
            ["values"],
            ["sorted"],
            sort,
        )
        .cost(30.0, 1.0),
        Problem::new(
            "solve",
            "Solves a @ x = b, for a square a and a vector or a matrix b.",
            ["a", "b"],
            ["x"],
            solve,
        )
        .cost(0.1, 1.5),
        Problem::new(
            "product",
            "The product a @ b of a matrix with a matrix or a vector.",
            ["a", "b"],
            ["c"],
            product,
        )
        .cost(0.1, 1.5),
    ]
}

/// Every type is sorted as integers that have the same order, so that the sort is compiled once.
fn sort(job: &Job, values: Array) -> Result<Array> {
    let (group, element, size) = (job.group(), values.element_type(), values.element_type().size());
    let &[len] = values.shape() else {
        return Err(bad_input(
            "values",
            format_args!("must have one axis, but has the shape {:?}", values.shape()),
        ));
    };
    job.require_memory(3 * 8 * len as u64)?;
    let (sign, all) = (1 << (8 * size - 1), u64::MAX >> (64 - 8 * size));
    // The bits of infinity, and the bits to flip in a number with the sign and in one without.
    let (infinity, flips) = match element {
        NpyType::F16 => (0x7c00, [all, sign]),
        NpyType::F32 => (f32::INFINITY.to_bits().into(), [all, sign]),
        NpyType::F64 => (f64::INFINITY.to_bits(), [all, sign]),
        NpyType::I8 | NpyType::I16 | NpyType::I32 | NpyType::I64 => (u64::MAX, [sign; 2]),
        _ => (u64::MAX, [0; 2]),
    };
    let key = |bits: u64| {
        let bits = if bits & !sign > infinity { bits & !sign } else { bits };
        bits ^ flips[usize::from(bits & sign == 0)]
    };
    let bytes = values.local_bytes();
    let keys = match size {
        1 => keys_of::<1>(bytes, key),
        2 => keys_of::<2>(bytes, key),
        4 => keys_of::<4>(bytes, key),
        _ => keys_of::<8>(bytes, key),
    };
    let mut keys = PVector::from_local(group, keys)?;
    job.progress(0.1, "sorting")?;
    palgorithms::sort_unstable(&mut keys)?;

    let keys = keys.into_local()?;
    let mut sorted = Vec::with_capacity(size * keys.len() + 8);
    for key in keys {
        sorted.extend_from_slice(&(key ^ flips[usize::from(key & sign != 0)]).to_le_bytes());
        sorted.truncate(sorted.len() - (8 - size));
    }
    Array::from_bytes(group, element, &[len], sorted)
}

fn keys_of<const SIZE: usize>(bytes: &[u8], key: impl Fn(u64) -> u64) -> Vec<u64> {
    let widened = |element: &[u8; SIZE]| {
        let mut bits = [0; 8];
        bits[..SIZE].copy_from_slice(element);
        key(u64::from_le_bytes(bits))
    };
    bytes.as_chunks().0.iter().map(widened).collect()
}

/// The rows of `a` and the columns of `b`, if `b` has as many rows as `a` has columns.
fn outer_sides(a: &Array, b: &Array) -> Result<(usize, usize)> {
    match (a.shape(), b.shape()) {
        (&[rows, inner], &[len]) if inner == len => Ok((rows, 1)),
        (&[rows, inner], &[len, columns]) if inner == len => Ok((rows, columns)),
        (&[_, inner], other) => Err(bad_input(
            "b",
            format_args!(
                "must be a vector or a matrix of {inner} rows, but has the shape {other:?}"
            ),
        )),
        (other, _) => {
            Err(bad_input("a", format_args!("must be a matrix, but has the shape {other:?}")))
        }
    }
}

fn matrix_of(input: &str, array: &Array) -> Result<PMatrix> {
    array.to_matrix().map_err(|cause| {
        bad_input(input, format_args!("is no matrix of floats: {}", cause.message()))
    })
}

fn solve(job: &Job, a: Array, b: Array) -> Result<Array> {
    let (rows, columns) = outer_sides(&a, &b)?;
    if a.shape() != [rows, rows] {
        return Err(bad_input(
            "a",
            format_args!("must be square, but has the shape {:?}", a.shape()),
        ));
    }
    job.require_memory(bytes_of(&[(rows, rows), (rows, columns)]))?;
    let (matrix, right) = (matrix_of("a", &a)?, matrix_of("b", &b)?);
    job.progress(0.1, "solving")?;
    Array::from_matrix(&linalg::solve(&matrix, &right)?, b.shape())
}

fn product(job: &Job, a: Array, b: Array) -> Result<Array> {
    let ((rows, columns), inner) = (outer_sides(&a, &b)?, b.shape()[0]);
    job.require_memory(bytes_of(&[(rows, inner), (inner, columns), (rows, columns)]))?;
    let (left, right) = (matrix_of("a", &a)?, matrix_of("b", &b)?);
    job.progress(0.1, "multiplying")?;
    Array::from_matrix(&linalg::product(&left, &right)?, &[rows, columns][..b.shape().len()])
}

/// Of matrices with these shapes, each of which is copied twice on its way.
fn bytes_of(shapes: &[(usize, usize)]) -> u64 {
    shapes.iter().map(|&(rows, columns)| 3.0 * 8.0 * rows as f64 * columns as f64).sum::<f64>()
        as u64
}
