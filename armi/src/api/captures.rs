//! The check, at build time, that a method captures nothing.

use std::marker::PhantomData;

/// Stops the build unless `f` can be a method: a function, or a closure that captures nothing.
///
/// Every call makes this check. A container that takes its user's `f` and wraps it makes it too,
/// so that the compiler's note names the user's line.
///
/// ```
/// fn update_first(items: armi::Handle<Vec<u64>>, f: impl Fn(&mut u64) + Copy + Send + 'static) {
///     armi::assert_captures_nothing!(f);
///     items.async_rmi(0, move |items, ()| f(&mut items[0]), ());
/// }
/// ```
#[macro_export]
macro_rules! assert_captures_nothing {
    ($f:expr) => {
        // The constant belongs to the calling function, and its type is inferred from `f`.
        $crate::CapturesNothing::of(&$f, const { $crate::CapturesNothing::checked() })
    };
}

/// Lets [`assert_captures_nothing!`] speak of a type that has no name.
#[doc(hidden)]
pub struct CapturesNothing<F>(PhantomData<fn(F) -> F>);

impl<F> CapturesNothing<F> {
    pub const fn checked() -> Self {
        assert!(
            size_of::<F>() == 0,
            "a method must capture nothing and cannot be a function pointer: pass the value as an argument instead"
        );
        Self(PhantomData)
    }

    #[inline(always)]
    pub fn of(_: &F, _: Self) {}
}
