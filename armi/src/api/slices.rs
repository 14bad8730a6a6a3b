//! Calls that carry a borrowed slice of plain data.
//!
//! After the arguments come the slice's length in bytes, a count of padding bytes, the padding, and
//! the data. In a call that is a message of its own, the padding aligns the data, and the method
//! reads it where it lies.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::panic::Location as Site;

use bytemuck::Pod;
use serde::Serialize;

use super::calls::{answer_each_call, each_call, or_end_run, packing_failed, reading, writing};
use super::{Handle, Reply, assert_captures_nothing};
use crate::codec::{self, Decoder, Scratch, Sink, Wire};
use crate::engine::{LONE_CALL_OFFSET, Method};
use crate::error::{Error, ErrorKind, Result};

const ALIGNMENT: usize = 64;

#[inline]
fn take_items<'a, E: Pod>(rest: &mut Decoder<'a>) -> Result<Cow<'a, [E]>> {
    let (length, padding): (usize, u8) = rest.item()?;
    rest.bytes(padding.into())?;
    codec::aligned(rest.bytes(length)?)
        .ok_or_else(|| Error::new(ErrorKind::Codec, "a slice ends inside an item"))
}

impl<T: 'static> Handle<T> {
    /// Like [`async_rmi`](Self::async_rmi), and `f` also gets `items`, which travel at the speed of
    /// `memcpy`. Does not wait.
    ///
    /// ```
    /// # armi::Runtime::threads(2).run(|world| {
    /// let table = world.register(vec![0.0f64; 8]);
    /// let row = [1.0, 2.0, 3.0, 4.0];
    /// table.slice_rmi(0, |table, at: usize, row| table[at..at + 4].copy_from_slice(row), 4 * world.rank(), &row);
    /// # world.fence() })?; Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn slice_rmi<A: Wire, E: Pod>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A, &[E]) + Copy + Send + 'static,
        args: A,
        items: &[E],
    ) {
        assert_captures_nothing!(f);
        let method = writing::<T, _>(f, move |piece, run| {
            each_call(run, |args, rest| take_items(rest).map(|items| f(piece, args, &items)))
        });
        or_end_run(self.send_slice(to, method, &args, items, Site::caller()));
    }

    /// [`slice_rmi`](Self::slice_rmi) with a reply. Does not wait.
    #[track_caller]
    pub fn slice_future_rmi<A: Wire, E: Pod, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&mut T, A, &[E]) -> R + Copy + Send + 'static,
        args: A,
        items: &[E],
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        let method = writing::<T, _>(f, move |piece, run| {
            answer_each_call(run, |args, rest| Ok(f(piece, args, &take_items(rest)?)))
        });
        let site = Site::caller();
        self.request(to, |slot| self.send_slice(to, method, &(slot, args), items, site))
    }

    /// [`slice_rmi`](Self::slice_rmi) with a reply, for a method that only reads. Does not wait.
    #[track_caller]
    pub fn slice_read_rmi<A: Wire, E: Pod, R: Wire>(
        &self,
        to: usize,
        f: impl Fn(&T, A, &[E]) -> R + Copy + Send + 'static,
        args: A,
        items: &[E],
    ) -> Reply<R> {
        assert_captures_nothing!(f);
        let method = reading::<T, _>(f, move |piece, run| {
            answer_each_call(run, |args, rest| Ok(f(piece, args, &take_items(rest)?)))
        });
        let site = Site::caller();
        self.request(to, |slot| self.send_slice(to, method, &(slot, args), items, site))
    }

    fn send_slice<E: Pod>(
        &self,
        to: usize,
        method: Method,
        args: &impl Serialize,
        items: &[E],
        site: crate::error::Site,
    ) -> Result<()> {
        let mut space = MaybeUninit::uninit();
        let mut head = Scratch::new(&mut space);
        codec::encode_item(&mut head, args).map_err(|error| packing_failed(error, site))?;
        let bytes: &[u8] = bytemuck::cast_slice(items);
        let unpadded = LONE_CALL_OFFSET + head.written().len() + 9;
        let padding = if bytes.len() < 16 * ALIGNMENT {
            0
        } else {
            unpadded.next_multiple_of(ALIGNMENT) - unpadded
        };
        codec::encode(&mut head, &(bytes.len(), padding as u8))?;
        head.put(&[0; ALIGNMENT][..padding]);
        self.target.send_slowly(to, method, head.written(), bytes, site)
    }
}
