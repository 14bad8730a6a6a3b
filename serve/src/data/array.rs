//! An array whose type of element is known only when the program runs.

use std::fmt;

use armi::{Error, ErrorKind, Group, Result};
use pcontainers::io::{NpyElement, NpyType};
use pcontainers::{Distribution, PVector};
use serde_json::Value;

use super::{Data, Form, Part};

/// An input or an output that is an array of any shape and any type of number, spread over the ranks.
///
/// Where a problem needs one type and one number of axes, it can take a `PVector`, a `PMatrix` or a `PArray`
/// instead.
///
/// ```
/// use armi_serve::Array;
///
/// armi::Runtime::threads(2).run(|world| {
///     let own_row = [world.rank() as u8; 3];
///     let array = Array::from_local(world, &[2, 3], &own_row)?;
///     assert_eq!(array.to_vector::<f64>()?.get_range(2..4)?, [0.0, 1.0]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct Array {
    pub(super) group: Group,
    element: NpyType,
    shape: Vec<usize>,
    /// In C order.
    data: Data,
}

/// How many elements each of `ranks` gets of a new array. Whole rows, where there are enough, make a matrix
/// without moving.
pub(crate) fn planned_counts(shape: &[usize], ranks: usize) -> Vec<usize> {
    let len: usize = shape.iter().product();
    let row_len =
        shape.first().filter(|&&rows| rows >= 8 * ranks).map_or(1, |rows| len / rows).max(1);
    let block = (len / row_len).div_ceil(ranks) * row_len;
    (0..ranks).map(|rank| len.saturating_sub(rank * block).min(block)).collect()
}

impl Array {
    /// The array of this shape whose elements, in C order, are the members' `elements` in rank order. Collective;
    /// waits.
    ///
    /// # Errors
    /// If their number does not fit the shape.
    #[track_caller]
    pub fn from_local<T: NpyElement>(
        group: &Group,
        shape: &[usize],
        elements: &[T],
    ) -> Result<Self> {
        let _operation = armi::operation("Array::from_local");
        Self::from_bytes(group, T::TYPE, shape, NpyType::to_bytes(elements))
    }

    /// As [`from_local`](Self::from_local), for elements that are given as little-endian bytes. Collective; waits.
    #[track_caller]
    pub fn from_bytes(
        group: &Group,
        element: NpyType,
        shape: &[usize],
        bytes: Vec<u8>,
    ) -> Result<Self> {
        let _operation = armi::operation("Array::from_bytes");
        group.agree("the type and the shape of an array", (element, shape.to_vec()))?;
        let form = Form::Array { element, shape: shape.to_vec(), is_fortran: false };
        let data = Data::new(group, form, Part::Array(bytes))?;
        let expected = shape
            .iter()
            .try_fold(element.size() as u64, |bytes, &side| bytes.checked_mul(side as u64));
        let is_whole =
            data.description.parts.iter().all(|part| part.bytes.is_multiple_of(element.size()));
        if expected != Some(data.description.bytes()) || !is_whole {
            let len = data.description.bytes() / element.size() as u64;
            return Err(Error::misuse(format!("{len} elements do not make the shape {shape:?}")));
        }
        Ok(Self { group: group.clone(), element, shape: shape.to_vec(), data })
    }

    /// Collective.
    #[track_caller]
    pub(crate) fn from_data(group: &Group, data: Data) -> Result<Self> {
        let Form::Array { element, shape, is_fortran } = data.description.form.clone() else {
            return Err(Error::misuse("a table is no array"));
        };
        let array = Self { group: group.clone(), element, shape, data };
        if is_fortran { array.in_c_order() } else { Ok(array) }
    }

    pub(crate) fn into_data(self) -> Data {
        self.data
    }

    /// The type of the elements. Local.
    pub fn element_type(&self) -> NpyType {
        self.element
    }

    /// The length along each axis. Local.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// This location's elements, as little-endian bytes. Those of all locations, joined in rank order, are in C
    /// order. Local.
    pub fn local_bytes(&self) -> &[u8] {
        match &*self.data.part {
            Part::Array(bytes) => bytes,
            #[cfg(feature = "parquet")]
            Part::Table(_) => unreachable!("an array's part is an array"),
        }
    }

    /// How many elements each rank has.
    pub(super) fn counts(&self) -> Vec<usize> {
        self.data.description.parts.iter().map(|part| part.bytes / self.element.size()).collect()
    }

    /// The elements in C order, converted to `T`. Collective; waits.
    ///
    /// # Errors
    /// If `T` cannot hold some element exactly.
    #[track_caller]
    pub fn to_vector<T: NpyElement>(&self) -> Result<PVector<T>> {
        let _operation = armi::operation("Array::to_vector");
        let own = self.group.first_error(self.element.convert(self.local_bytes()))?;
        PVector::from_local(
            &self.group,
            own.map_err(|error| Error::new(ErrorKind::Parse, error).on_every_member())?,
        )
    }

    /// The same array, if its elements are in Fortran order now. Collective.
    #[track_caller]
    fn in_c_order(self) -> Result<Self> {
        let (group, size) = (&self.group, self.element.size());
        let counts = planned_counts(&self.shape, group.size());
        let places = Distribution::from_counts(&counts)?;
        let result = group.register((size, vec![0_u8; size * counts[group.rank()]]));
        let put = |(size, bytes): &mut (usize, Vec<u8>), (offset, element): (usize, u64)| {
            bytes[offset * *size..][..*size].copy_from_slice(&element.to_le_bytes()[..*size]);
        };
        let first: usize = self.counts()[..group.rank()].iter().sum();
        for (position, bytes) in (first..).zip(self.local_bytes().chunks(size)) {
            let (index, _) = self.shape.iter().fold((0, position), |(index, rest), side| {
                (index * side + rest % side, rest / side)
            });
            let place = places.place(index).expect("both orders have the same positions");
            let element = bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte));
            result.async_rmi(place.owner, put, (place.offset, element));
        }
        Self::from_bytes(group, self.element, &self.shape, result.into_inner()?.1)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array").field("element", &self.element).field("shape", &self.shape).finish()
    }
}

/// The type, the shape and the bytes of an array that is written out in JSON, as nested lists of numbers.
pub(crate) fn literal_array(value: &Value) -> Result<(NpyType, Vec<usize>, Vec<u8>), String> {
    let (mut shape, mut level) = (Vec::new(), vec![value]);
    while let Some(Value::Array(first)) = level.first() {
        shape.push(first.len());
        let lists =
            level.iter().map(|item| item.as_array().filter(|list| list.len() == first.len()));
        let lists: Option<Vec<_>> = lists.collect();
        level = lists
            .ok_or("is a list whose rows have different lengths")?
            .into_iter()
            .flatten()
            .collect();
    }
    fn all<T: NpyElement>(
        items: &[&Value],
        get: fn(&Value) -> Option<T>,
    ) -> Option<(NpyType, Vec<u8>)> {
        let elements: Vec<T> = items.iter().map(|item| get(item)).collect::<Option<_>>()?;
        Some((T::TYPE, NpyType::to_bytes(&elements)))
    }
    let found = all(&level, Value::as_i64)
        .or_else(|| all(&level, Value::as_u64))
        .or_else(|| all(&level, Value::as_f64));
    match found.or_else(|| all(&level, Value::as_bool)).filter(|_| !shape.is_empty()) {
        Some((element, bytes)) => Ok((element, shape, bytes)),
        None => Err(r#"must be an array: a list of numbers, or {"data": NAME}"#.to_owned()),
    }
}
