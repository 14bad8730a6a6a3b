//! The types of NumPy's elements, and how they turn into one another.

use std::fmt;

use armi::{Error, ErrorKind, Result, Wire};
use serde::{Deserialize, Serialize};

/// A type that `.npy` files are read into and written from: `bool`, the integers of 8 to 64 bits,
/// `f32` and `f64`.
pub trait NpyElement: Wire + Copy + Default + sealed::Bytes {
    /// What NumPy calls it.
    const TYPE: NpyType;
}

pub(super) use sealed::Value;

mod sealed {
    /// Any element, exactly.
    #[derive(Clone, Copy)]
    pub enum Value {
        Integer(i128),
        Float(f64),
    }

    pub trait Bytes: Sized {
        /// From little-endian bytes, as many as the type has.
        fn decode(bytes: &[u8]) -> Self;

        fn encode(self, bytes: &mut [u8]);

        fn value(self) -> Value;

        /// `None` unless the value stays the same.
        fn exactly(value: Value) -> Option<Self>;
    }
}

use sealed::Bytes;

impl Value {
    fn integer(self) -> Option<i128> {
        match self {
            Value::Integer(value) => Some(value),
            // The cast saturates, at a value that no element type holds.
            Value::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }

    fn float(self) -> Option<f64> {
        match self {
            Value::Integer(value) => (value as f64 as i128 == value).then_some(value as f64),
            Value::Float(value) => Some(value),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Integer(value) => write!(f, "{value}"),
            Value::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Bytes for bool {
    fn decode(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }

    fn encode(self, bytes: &mut [u8]) {
        bytes[0] = self.into();
    }

    fn value(self) -> Value {
        Value::Integer(self.into())
    }

    fn exactly(value: Value) -> Option<Self> {
        value.integer().filter(|value| (0..=1).contains(value)).map(|value| value == 1)
    }
}

macro_rules! numbers {
    ($variant:ident, $exactly:expr, $($type:ty),*) => {$(
        impl Bytes for $type {
            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().expect("the bytes of one element"))
            }

            #[inline]
            fn encode(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }

            fn value(self) -> Value {
                Value::$variant(self.into())
            }

            fn exactly(value: Value) -> Option<Self> {
                $exactly(value)
            }
        }
    )*};
}

fn narrowed(value: Value) -> Option<f32> {
    value.float().filter(|&x| f64::from(x as f32) == x || x.is_nan()).map(|x| x as f32)
}

numbers!(Integer, |v: Value| v.integer()?.try_into().ok(), u8, u16, u32, u64, i8, i16, i32, i64);
numbers!(Float, narrowed, f32);
numbers!(Float, Value::float, f64);

/// IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction.
fn half_float(bits: u16) -> f64 {
    let (exponent, fraction) = ((bits >> 10) & 0x1f, f64::from(bits & 0x3ff));
    let size = match exponent {
        0x1f if fraction == 0.0 => f64::INFINITY,
        0x1f => f64::NAN,
        0 => fraction / f64::from(1 << 24),
        _ => (1024.0 + fraction) * f64::from(1 << exponent) / f64::from(1 << 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

macro_rules! types {
    ($($variant:ident: $type:ty = $code:literal),*) => {
        /// The type of the elements in a `.npy` file.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum NpyType {
            $(#[doc = concat!("`", stringify!($type), "`.")] $variant,)*
            /// A float of 16 bits. Rust has none, so it is read into `f32` or `f64`.
            F16,
        }

        $(impl NpyElement for $type {
            const TYPE: NpyType = NpyType::$variant;
        })*

        impl NpyType {
            pub(super) fn from_code(code: &str) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    "f2" => Some(Self::F16),
                    _ => None,
                }
            }

            pub(super) fn code(self) -> &'static str {
                match self { $(Self::$variant => $code,)* Self::F16 => "f2" }
            }

            /// Returns the size of one element in bytes. Local.
            pub fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$type>(),)* Self::F16 => 2 }
            }

            pub(super) fn decode(self, bytes: &[u8]) -> Value {
                match self {
                    $(Self::$variant => <$type>::decode(bytes).value(),)*
                    Self::F16 => Value::Float(half_float(u16::decode(bytes))),
                }
            }
        }
    };
}

types!(
    Bool: bool = "b1",
    U8: u8 = "u1", U16: u16 = "u2", U32: u32 = "u4", U64: u64 = "u8",
    I8: i8 = "i1", I16: i16 = "i2", I32: i32 = "i4", I64: i64 = "i8",
    F32: f32 = "f4", F64: f64 = "f8"
);

impl NpyType {
    /// Returns NumPy's name for the type, such as `float64`. Local.
    pub fn name(self) -> String {
        let kind = [("b", "bool"), ("u", "uint"), ("i", "int"), ("f", "float")];
        let (_, kind) = kind
            .into_iter()
            .find(|(letter, _)| self.code().starts_with(letter))
            .unwrap_or_default();
        if self == Self::Bool { kind.to_owned() } else { format!("{kind}{}", 8 * self.size()) }
    }

    /// Reads little-endian `bytes` as elements of this type, and converts them to `T`. Local.
    ///
    /// # Errors
    /// If `T` cannot hold one of them exactly.
    pub fn convert<T: NpyElement>(self, bytes: &[u8]) -> Result<Vec<T>> {
        if self == T::TYPE {
            return Ok(bytes.chunks_exact(size_of::<T>()).map(T::decode).collect());
        }
        let exactly = |value: Value| {
            let refusal = || format!("it has {value}, which {} cannot hold", T::TYPE.name());
            T::exactly(value).ok_or_else(|| Error::new(ErrorKind::Parse, refusal()))
        };
        bytes.chunks_exact(self.size()).map(|bytes| exactly(self.decode(bytes))).collect()
    }

    /// Returns the little-endian bytes of `elements`. Local.
    pub fn to_bytes<T: NpyElement>(elements: &[T]) -> Vec<u8> {
        let mut bytes = vec![0; size_of_val(elements)];
        for (element, bytes) in elements.iter().zip(bytes.chunks_exact_mut(size_of::<T>())) {
            element.encode(bytes);
        }
        bytes
    }
}
