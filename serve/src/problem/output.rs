//! The types that a problem can return.

use armi::{Error, Result};
use pcontainers::io::{NpyElement, NpyType};
use pcontainers::{Distribution, PArray, PMatrix, PVector};
use serde::Serialize;
use serde_json::Value;

use super::number::Number;
use super::{Json, Type};
use crate::Array;
use crate::data::Data;

/// A type that a problem can return: any [`Input`](super::Input) but a path or an `Option`.
///
/// An array or a table stays in the job until the client fetches it. Any other value goes into the job's answer.
/// A plain value must be the same on all ranks, or the job fails, because that is usually a forgotten reduction. Of a
/// [`Json`], the client gets what rank 0 has returned, and a NaN or an infinity in it arrives as null.
pub trait Output: Give {}

impl<T: Give> Output for T {}

/// All that a problem returns: `()`, one [`Output`], or a tuple of two to four.
pub trait Outputs<const N: usize>: GiveAll<N> {}

impl<T: GiveAll<N>, const N: usize> Outputs<N> for T {}

pub enum Returned {
    /// Only rank 0's counts.
    Json(Value),
    /// All ranks must agree on it.
    Plain(Value),
    Data(Data),
}

impl Returned {
    pub(crate) fn bytes(&self) -> u64 {
        if let Self::Data(data) = self { data.description.bytes() } else { 0 }
    }
}

pub trait Give {
    const TYPE: Type;

    /// Collective.
    fn give(self) -> Result<Returned>;
}

pub trait GiveAll<const N: usize> {
    const TYPES: [Type; N];

    /// Collective.
    fn give_all(self) -> Result<Vec<Returned>>;
}

impl<T: Serialize> Give for Json<T> {
    const TYPE: Type = Type::any_json("JSON");

    fn give(self) -> Result<Returned> {
        serde_json::to_value(self.0).map(Returned::Json).map_err(Error::other)
    }
}

macro_rules! plain_outputs {
    ($($type:ty),*) => {$(
        impl Give for $type {
            const TYPE: Type = <Self as super::input::Take>::TYPE;

            fn give(self) -> Result<Returned> {
                Ok(Returned::Plain(self.into()))
            }
        }
    )*};
}

plain_outputs!(bool, i64, u64, usize, String, Vec<String>);

impl Give for f64 {
    const TYPE: Type = <Self as super::input::Take>::TYPE;

    fn give(self) -> Result<Returned> {
        serde_json::to_value(Number::from(self)).map(Returned::Plain).map_err(Error::other)
    }
}

impl Give for Array {
    const TYPE: Type = Type::array(None, None);

    fn give(self) -> Result<Returned> {
        Ok(Returned::Data(self.into_data()))
    }
}

impl<T: NpyElement> Give for PVector<T> {
    const TYPE: Type = Type::array(Some(T::TYPE), Some(1));

    fn give(mut self) -> Result<Returned> {
        let (group, len) = (self.group().clone(), self.len());
        if !self.distribution().is_contiguous() {
            self.redistribute(Distribution::block(len, group.size()))?;
        }
        Array::from_local(&group, &[len], &self.into_local()?)?.give()
    }
}

impl Give for PMatrix {
    const TYPE: Type = Type::array(Some(NpyType::F64), Some(2));

    fn give(self) -> Result<Returned> {
        Array::from_matrix(&self, &[self.shape().0, self.shape().1])?.give()
    }
}

impl<T: NpyElement, const N: usize> Give for PArray<T, N> {
    const TYPE: Type = Type::array(Some(T::TYPE), Some(N));

    fn give(self) -> Result<Returned> {
        Array::from_local(self.group(), &self.shape(), &self.to_vector()?.into_local()?)?.give()
    }
}

#[cfg(feature = "parquet")]
impl Give for pcontainers::io::RecordBatches {
    const TYPE: Type = Type::TABLE;

    fn give(self) -> Result<Returned> {
        crate::data::table::into_data(self).map(Returned::Data)
    }
}

impl<T: Give> GiveAll<1> for T {
    const TYPES: [Type; 1] = [T::TYPE];

    fn give_all(self) -> Result<Vec<Returned>> {
        Ok(vec![self.give()?])
    }
}

macro_rules! tuples {
    ($($count:literal: $($output:ident $at:tt)*;)*) => {$(
        impl<$($output: Give),*> GiveAll<$count> for ($($output,)*) {
            const TYPES: [Type; $count] = [$($output::TYPE),*];

            fn give_all(self) -> Result<Vec<Returned>> {
                Ok(vec![$(self.$at.give()?),*])
            }
        }
    )*};
}

tuples! {
    0: ;
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
}
