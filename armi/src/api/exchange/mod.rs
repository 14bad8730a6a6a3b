//! A bulk exchange of items by destination, streamed in bounded memory.
//!
//! Only packing and unpacking know the type of the items. The object, its calls and its fence are in
//! `channel`, which is compiled once.

mod batch;
mod channel;
mod numbers;

use std::any::{Any, type_name};
use std::fmt;
use std::marker::PhantomData;

pub use batch::Batch;
use channel::{Channel, Receiver};
use numbers::Casts;

use super::Group;
use crate::codec::{self, Wire};
use crate::error::Result;

/// Sends copies of many items of type `T` to the members of a group, each of which collects what it
/// gets in an inbox of type `I`.
///
/// This is the tool for sorting, rebalancing and redistributing. Unlike
/// [`all_to_all`](Group::all_to_all), it never holds a packed copy of all the data. Items leave in
/// batches while they are being sent, and a sender that outruns a receiver is slowed. Beside the
/// runtime's [own buffers](crate::Runtime::memory), a sender keeps about 2 MiB of unfinished batches
/// at most, however large the group is. Only an item or a [whole batch](Self::send_batch) that is
/// larger needs more.
///
/// Items from one sender reach a member in the order in which they were sent. Integers of up to 64
/// bits and floats travel at the speed of `memcpy`, and other items are packed one by one.
///
/// ```
/// use armi::Exchange;
///
/// armi::Runtime::threads(3).run(|world| {
///     let words = [["apple", "fig"], ["pear", "plum"], ["lime", "quince"]][world.rank()];
///     // Each word goes to the member that its length chooses.
///     let mut exchange = Exchange::new(world, Vec::new(), |inbox, batch| batch.append_to(inbox));
///     for word in words {
///         exchange.send(word.len() % 3, 0, &[word.to_string()])?;
///     }
///     let mut mine = exchange.finish()?;
///     mine.sort();
///     assert_eq!(mine.join(" "), ["fig quince", "lime pear plum", "apple"][world.rank()]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct Exchange<T: Wire, I: 'static> {
    channel: Channel,
    casts: Option<&'static Casts<T>>,
    inbox: PhantomData<I>,
}

impl<T: Wire, I: 'static> Exchange<T, I> {
    /// Starts an exchange, with `inbox` as this member's. Collective; does not wait.
    ///
    /// `receive` is given each batch that arrives here, and no batch is empty. It runs like a method,
    /// so it must not wait. All members use the same types `T` and `I`.
    #[track_caller]
    pub fn new(group: &Group, inbox: I, receive: fn(&mut I, Batch<'_, T>)) -> Self {
        let casts = Casts::of();
        let receiver = Box::new(Inbox { inbox, receive, casts });
        let channel = Channel::new(group, type_name::<Self>(), receiver);
        Exchange { channel, casts, inbox: PhantomData }
    }

    /// Sends copies of `items` to the member `to`, which may be this one. One-sided; waits only while
    /// the receiver is too far behind, and may run methods.
    ///
    /// A long slice is cut into several batches, and short ones that follow each other to one member
    /// with the same `tag` are joined. The tag means nothing to the exchange. The receiver finds it in
    /// [`Batch::tag`], so it can say which part of the data the items belong to, or how many to expect.
    ///
    /// # Errors
    /// If `to` is no member, or if an item cannot be packed. The items before that one are sent.
    #[track_caller]
    #[inline]
    pub fn send(&mut self, to: usize, tag: usize, items: &[T]) -> Result<()> {
        match self.casts {
            Some(casts) => {
                self.channel.send_numbers(to, tag, size_of::<T>(), (casts.to_bytes)(items))
            }
            None => self.pack(to, tag, items),
        }
    }

    #[track_caller]
    fn pack(&mut self, to: usize, tag: usize, mut items: &[T]) -> Result<()> {
        self.channel.check_member(to)?;
        while !items.is_empty() {
            let outbox = self.channel.outbox(to, tag);
            let mut packed = Ok(());
            while packed.is_ok()
                && !outbox.is_full()
                && let Some(item) = items.split_off_first()
            {
                packed = codec::append(outbox.bytes(), item).map(|()| outbox.count(1));
            }
            self.channel.send_if_full(to);
            packed?;
        }
        Ok(())
    }

    /// Like [`send`](Self::send), but `items` arrive as one batch, neither cut nor joined to others. One-sided;
    /// waits only while the receiver is too far behind.
    ///
    /// This is for items that belong together, such as the bytes of whole lines, or that have a tag of
    /// their own, such as their position. Keep a batch to about 100 KB, since it is buffered whole.
    ///
    /// # Errors
    /// If `to` is no member, or if an item cannot be packed. Nothing is sent then.
    #[track_caller]
    pub fn send_batch(&mut self, to: usize, tag: usize, items: &[T]) -> Result<()> {
        let mut packed = Vec::new();
        let bytes = match self.casts {
            Some(casts) => (casts.to_bytes)(items),
            None => {
                items.iter().try_for_each(|item| codec::append(&mut packed, item))?;
                &packed
            }
        };
        self.channel.send_batch(to, tag, items.len(), bytes)
    }

    /// Waits until all members' items have arrived, and returns this member's inbox. Collective; waits.
    ///
    /// It ends with an [`Object::fence`](crate::Object::fence), and runs no methods after that.
    #[track_caller]
    pub fn finish(self) -> Result<I> {
        self.channel.finish().map(Self::unwrap_inbox)
    }

    /// Like [`finish`](Self::finish), with
    /// [`Object::fence_all_or_none`](crate::Object::fence_all_or_none). Collective; waits.
    ///
    /// To move items so that the loss of a location destroys none, let go of the originals only after
    /// this has returned `Ok`.
    #[track_caller]
    pub fn finish_all_or_none(self) -> Result<I> {
        self.channel.finish_all_or_none().map(Self::unwrap_inbox)
    }

    fn unwrap_inbox(receiver: Box<dyn Receiver>) -> I {
        let Ok(typed) = (receiver as Box<dyn Any>).downcast::<Inbox<T, I>>() else {
            unreachable!("a channel gives back the receiver that it was made with")
        };
        typed.inbox
    }
}

impl<T: Wire, I: 'static> fmt::Debug for Exchange<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").finish_non_exhaustive()
    }
}

struct Inbox<T: 'static, I> {
    inbox: I,
    receive: fn(&mut I, Batch<'_, T>),
    casts: Option<&'static Casts<T>>,
}

impl<T: Wire, I: 'static> Receiver for Inbox<T, I> {
    fn receive(&mut self, sender: usize, tag: usize, count: usize, bytes: &[u8]) {
        (self.receive)(&mut self.inbox, Batch::new(sender, tag, count, bytes, self.casts));
    }
}
