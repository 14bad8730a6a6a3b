//! Calls that need not keep their order.

use std::fmt;
use std::panic::Location as Site;

use super::borrowed_calls::{one_way, one_way_by_ref};
use super::borrowing::{Borrowing, Lent, RefArg};
use super::calls::or_end_run;
use super::{Handle, assert_captures_nothing};
use crate::codec::Wire;
use crate::engine::CallKind;

/// Makes one-way calls on an object, in no promised order. [`Handle::unordered`] gives one.
///
/// Each call runs exactly once, before the next fence ends. It may run before or after any other call,
/// also one to the same member. In return, the calls of each method are gathered apart. So a program
/// that mixes methods is as fast as one that makes each method's calls in a row.
///
/// ```
/// # armi::Runtime::threads(2).run(|world| {
/// let (count, sum) = (world.register(0), world.register(0));
/// for number in 0..100_u64 {
///     count.unordered().async_rmi(0, |count, ()| *count += 1, ());
///     sum.unordered().async_rmi(0, |sum, number| *sum += number, number);
/// }
/// world.fence()?;
/// assert_eq!(sum.sync_rmi(0, |sum, ()| *sum, ())?, 2 * 4950);
/// # Ok(()) })?; Ok::<(), armi::Error>(())
/// ```
pub struct Unordered<T>(Handle<T>);

impl<T: 'static> Handle<T> {
    /// Returns a handle to the same object for calls whose order does not matter. Local; does not wait.
    #[inline(always)]
    pub fn unordered(&self) -> Unordered<T> {
        Unordered(*self)
    }
}

impl<T: 'static> Unordered<T> {
    /// As [`Handle::async_rmi`], in no promised order. One-sided; does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn async_rmi<A: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A) + Copy + Send + 'static,
        args: A,
    ) {
        assert_captures_nothing!(f);
        let method = Handle::one_way(f);
        or_end_run(self.0.target.send_value(
            CallKind::Unordered,
            to,
            method,
            &args,
            Site::caller(),
        ));
    }

    /// As [`Handle::ref_rmi`], in no promised order. One-sided; does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn ref_rmi<A: RefArg + ?Sized>(
        &self,
        to: usize,
        f: impl Fn(&mut T, &A) + Copy + Send + 'static,
        args: &A,
    ) {
        assert_captures_nothing!(f);
        or_end_run(self.0.send_borrowed(
            CallKind::Unordered,
            to,
            one_way_by_ref(f),
            &args,
            Site::caller(),
        ));
    }

    /// As [`Handle::borrow_rmi`], in no promised order. One-sided; does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn borrow_rmi<A: Borrowing>(
        &self,
        to: usize,
        f: impl Fn(&mut T, Lent<'_, A>) + Copy + Send + 'static,
        args: A,
    ) {
        assert_captures_nothing!(f);
        let method = one_way::<T, A::Static>(f, f);
        or_end_run(self.0.send_borrowed(CallKind::Unordered, to, method, &args, Site::caller()));
    }
}

impl<T> Clone for Unordered<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Unordered<T> {}

impl<T> fmt::Debug for Unordered<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Unordered").field(&self.0).finish()
    }
}
