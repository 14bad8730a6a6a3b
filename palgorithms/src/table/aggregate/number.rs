//! The values that can be summed and averaged.

use armi::{Error, Wire, fail};

/// A value that the numeric aggregates take: a number of up to 64 bits, a `bool`, or an `Option` of one. `None`
/// and NaN count as missing. All methods are local.
pub trait Number: Copy {
    /// The type in which such numbers are added: `u64`, `i64` or `f64`.
    type Sum: Copy + Default + Wire;

    /// This number as a term of a sum. A missing number gives zero.
    fn to_sum(self) -> Self::Sum;

    /// Adds two sums.
    fn add_sums(first: Self::Sum, second: Self::Sum) -> Self::Sum;

    /// The nearest `f64`, or `None` if the number is missing.
    fn to_f64(self) -> Option<f64>;
}

macro_rules! integers {
    ($sum:ty: $($type:ty),*) => {$(
        impl Number for $type {
            type Sum = $sum;

            #[inline]
            fn to_sum(self) -> $sum {
                self as $sum
            }

            #[inline]
            fn add_sums(first: $sum, second: $sum) -> $sum {
                first.checked_add(second).unwrap_or_else(|| overflow(stringify!($sum)))
            }

            #[inline]
            fn to_f64(self) -> Option<f64> {
                Some(self as $sum as f64)
            }
        }
    )*};
}

integers!(u64: bool, u8, u16, u32, u64, usize);
integers!(i64: i8, i16, i32, i64, isize);

#[cold]
fn overflow(sum: &str) -> ! {
    fail(Error::other(format_args!("a group's sum overflows `{sum}`: sum the values as `f64`")))
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Number for $type {
            type Sum = f64;

            #[inline]
            fn to_sum(self) -> f64 {
                self.to_f64().unwrap_or(0.0)
            }

            #[inline]
            fn add_sums(first: f64, second: f64) -> f64 {
                first + second
            }

            #[inline]
            fn to_f64(self) -> Option<f64> {
                (!self.is_nan()).then_some(self.into())
            }
        }
    )*};
}

floats!(f32, f64);

impl<N: Number> Number for Option<N> {
    type Sum = N::Sum;

    #[inline]
    fn to_sum(self) -> N::Sum {
        self.map(N::to_sum).unwrap_or_default()
    }

    #[inline]
    fn add_sums(first: N::Sum, second: N::Sum) -> N::Sum {
        N::add_sums(first, second)
    }

    #[inline]
    fn to_f64(self) -> Option<f64> {
        self?.to_f64()
    }
}
