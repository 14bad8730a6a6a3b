//! Calls whose arguments are borrowed.

use std::borrow::Borrow;
use std::mem::MaybeUninit;
use std::panic::Location as Site;

use bytemuck::Pod;

use super::answers::Answers;
use super::borrowing::{Borrowing, Lent, Packer, RefArg, unpack_each};
use super::calls::{or_end_run, packing_failed, reading, writing};
use super::{Handle, Reply, assert_captures_nothing};
use crate::codec::{Scratch, Wire};
use crate::engine::{CallKind, Method, Outcome, Run, Slot};
use crate::error::Result;

#[inline(always)]
fn run_each<A: Borrowing>(run: Run<'_>, mut call: impl FnMut(A::At<'_>)) -> Result<Outcome> {
    unpack_each::<A>(run.count, run.bytes, |args| {
        call(args);
        Ok(())
    })?;
    Ok(Outcome::Ran)
}

#[inline(always)]
fn answer_each<A: Borrowing, R: Wire>(
    run: Run<'_>,
    mut call: impl FnMut(A::At<'_>) -> R,
) -> Result<Outcome> {
    let answers = Answers::to(&run);
    unpack_each::<(&Slot, A)>(run.count, run.bytes, |(slot, args)| {
        answers.give(slot, &call(args))
    })?;
    Ok(Outcome::Ran)
}

/// The three kinds of method for arguments of type `A`. `name` stands for one in statistics.
#[inline(always)]
pub(super) fn one_way<T: 'static, A: Borrowing + 'static>(
    name: impl Sized,
    f: impl Fn(&mut T, A::At<'_>) + Copy + Send + 'static,
) -> Method {
    writing::<T, A, _>(name, move |piece, run| run_each::<A>(run, |args| f(piece, args)))
}

#[inline(always)]
fn answering<T: 'static, A: Borrowing + 'static, R: Wire>(
    name: impl Sized,
    f: impl Fn(&mut T, A::At<'_>) -> R + Copy + Send + 'static,
) -> Method {
    writing::<T, A, _>(name, move |piece, run| answer_each::<A, R>(run, |args| f(piece, args)))
}

#[inline(always)]
fn only_reading<T: 'static, A: Borrowing + 'static, R: Wire>(
    name: impl Sized,
    f: impl Fn(&T, A::At<'_>) -> R + Copy + Send + 'static,
) -> Method {
    reading::<T, A, _>(name, move |piece, run| answer_each::<A, R>(run, |args| f(piece, args)))
}

#[inline(always)]
pub(super) fn one_way_by_ref<T: 'static, A: RefArg + ?Sized>(
    f: impl Fn(&mut T, &A) + Copy + Send + 'static,
) -> Method {
    one_way::<T, &A>(f, move |piece, args| f(piece, args.borrow()))
}

impl<T: 'static> Handle<T> {
    /// Like [`async_rmi`](Self::async_rmi), but takes the argument by reference. One-sided; does not wait.
    ///
    /// For a `str` or a slice of plain data, nothing is allocated at either end: the method reads it
    /// in the message. Any [`Wire`] value can be sent too, and is not cloned.
    ///
    /// ```
    /// # use std::collections::HashSet;
    /// # armi::Runtime::threads(2).run(|world| {
    /// let seen = world.register(HashSet::<String>::new());
    /// for word in "to be or not to be".split(' ') {
    ///     seen.ref_rmi(0, |seen, word| if !seen.contains(word) { seen.insert(word.into()); }, word);
    /// }
    /// world.fence()?;
    /// assert_eq!(seen.sync_rmi(0, |seen, ()| seen.len(), ())?, 4);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn ref_rmi<A: RefArg + ?Sized>(
        &self,
        to: usize,
        f: impl Fn(&mut T, &A) + Copy + Send + 'static,
        args: &A,
    ) {
        assert_captures_nothing!(f);
        or_end_run(self.send_borrowed(
            CallKind::OneWay,
            to,
            one_way_by_ref(f),
            &args,
            Site::caller(),
        ));
    }

    /// Like [`ref_rmi`](Self::ref_rmi), and the result of `f` comes in a [`Reply`]. One-sided; does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn ref_future_rmi<A: RefArg + ?Sized, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, &A) -> R + Copy + Send + 'static,
        args: &A,
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        self.ask(to, answering::<T, &A, R>(f, move |piece, args| f(piece, args.borrow())), args)
    }

    /// Like [`ref_future_rmi`](Self::ref_future_rmi), for a method that only reads the piece. One-sided; does not
    /// wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let names = world.register(vec!["ada".to_owned()]);
    /// let is_known = names.ref_read_rmi(0, |names, name: &str| names.iter().any(|it| it == name), "ada");
    /// assert!(is_known.value()?);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn ref_read_rmi<A: RefArg + ?Sized, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&T, &A) -> R + Copy + Send + 'static,
        args: &A,
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        self.ask(to, only_reading::<T, &A, R>(f, move |piece, args| f(piece, args.borrow())), args)
    }

    /// Like [`ref_rmi`](Self::ref_rmi), for a tuple or a struct that holds texts or slices. [`Borrowing`] lists the
    /// types. One-sided; does not wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let lengths = world.register([0; 2]);
    /// lengths.borrow_rmi(0, |lengths, (at, name)| lengths[at] = name.len(), (world.rank(), "four"));
    /// world.fence()?;
    /// assert_eq!(lengths.sync_rmi(0, |lengths, ()| *lengths, ())?, [4, 4]);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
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
        or_end_run(self.send_borrowed(CallKind::OneWay, to, method, &args, Site::caller()));
    }

    /// Like [`borrow_rmi`](Self::borrow_rmi), and the result of `f` comes in a [`Reply`]. One-sided; does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn borrow_future_rmi<A: Borrowing, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, Lent<'_, A>) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        self.ask(to, answering::<T, A::Static, R>(f, f), args)
    }

    /// Like [`borrow_future_rmi`](Self::borrow_future_rmi), for a method that only reads the piece. One-sided; does
    /// not wait.
    #[inline(always)]
    #[track_caller]
    pub fn borrow_read_rmi<A: Borrowing, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&T, Lent<'_, A>) -> R + Copy + Send + 'static,
        args: A,
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        self.ask(to, only_reading::<T, A::Static, R>(f, f), args)
    }

    /// Like [`async_rmi`](Self::async_rmi), and `f` also gets `items`, which travel at the speed of `memcpy`.
    /// One-sided; does not wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let table = world.register([0.0_f64; 4]);
    /// let (at, row) = (2 * world.rank(), [1.0, 2.0]);
    /// table.slice_rmi(0, |table, at: usize, row| table[at..at + 2].copy_from_slice(row), at, &row);
    /// world.fence()?;
    /// assert_eq!(table.sync_rmi(0, |table, ()| *table, ())?, [1.0, 2.0, 1.0, 2.0]);
    /// # Ok(()) })?; Ok::<(), armi::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn slice_rmi<A: Wire, E: Pod>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A, &[E]) + Copy + Send + 'static,
        args: A,
        items: &[E],
    ) {
        assert_captures_nothing!(f);
        let method = one_way::<T, (&A, &[E])>(f, move |piece, (args, items)| f(piece, args, items));
        or_end_run(self.send_borrowed(
            CallKind::OneWay,
            to,
            method,
            &(&args, items),
            Site::caller(),
        ));
    }

    /// Like [`slice_rmi`](Self::slice_rmi), and the result of `f` comes in a [`Reply`]. One-sided; does not wait.
    #[track_caller]
    pub fn slice_future_rmi<A: Wire, E: Pod, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A, &[E]) -> R + Copy + Send + 'static,
        args: A,
        items: &[E],
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        let method =
            answering::<T, (&A, &[E]), R>(f, move |piece, (args, items)| f(piece, args, items));
        self.ask(to, method, (&args, items))
    }

    /// Like [`slice_future_rmi`](Self::slice_future_rmi), for a method that only reads the piece. One-sided; does
    /// not wait.
    #[track_caller]
    pub fn slice_read_rmi<A: Wire, E: Pod, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&T, A, &[E]) -> R + Copy + Send + 'static,
        args: A,
        items: &[E],
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        let method =
            only_reading::<T, (&A, &[E]), R>(f, move |piece, (args, items)| f(piece, args, items));
        self.ask(to, method, (&args, items))
    }

    #[inline(always)]
    #[track_caller]
    fn ask<R: Wire>(&self, to: usize, method: Method, args: impl Borrowing) -> Reply<R> {
        let site = Site::caller();
        self.request(to, |slot| {
            self.send_borrowed(CallKind::WithReply, to, method, &(&slot, args), site)
        })
    }

    #[inline(always)]
    pub(super) fn send_borrowed(
        &self,
        kind: CallKind,
        to: usize,
        method: Method,
        args: &impl Borrowing,
        site: crate::error::Site,
    ) -> Result<()> {
        let mut space = MaybeUninit::uninit();
        let mut packer = Packer::new(Scratch::new(&mut space));
        args.pack(&mut packer).map_err(|error| packing_failed(error, site))?;
        if packer.has_long_count() {
            let (head, tail) = packer.finish();
            return self.target.detour(kind, to, method, head, tail, site);
        }
        let (head, tail) = packer.finish();
        self.target.send_packed(kind, to, method, head, tail, site)
    }
}
