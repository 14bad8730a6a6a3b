//! How the HTTP thread has rank 0 call the ranks' stores.

use std::rc::Rc;
use std::sync::mpsc;
use std::thread::{self, Thread};

use armi::{Handle, Reply};
use bytes::Bytes;
use tokio::sync::oneshot;

use super::store::Store;
use crate::data::{Form, PartSize};
use crate::http::Refusal;

/// One that expects a reply keeps its `Inbox::token` until then.
type Command = Box<dyn FnOnce(Handle<Store>, Rc<()>) + Send>;

/// The HTTP thread's end. Commands are passed on in the order in which they were given.
#[derive(Clone)]
pub(super) struct Commands {
    sender: mpsc::Sender<Command>,
    thread: Thread,
}

/// Rank 0's end.
pub(super) struct Inbox {
    receiver: mpsc::Receiver<Command>,
    token: Rc<()>,
}

/// The answer to a command, which has been given already.
pub(super) struct Pending<T>(oneshot::Receiver<Result<T, String>>);

impl<T> Pending<T> {
    pub async fn value(self) -> Result<T, Refusal> {
        self.0
            .await
            .map_err(|_| Refusal::stopping("the server is stopping"))?
            .map_err(Refusal::failed)
    }
}

impl Commands {
    /// Call it on rank 0's own thread.
    pub fn new() -> (Self, Inbox) {
        let (sender, receiver) = mpsc::channel();
        (Self { sender, thread: thread::current() }, Inbox { receiver, token: Rc::new(()) })
    }

    /// Has rank 0 look for commands and jobs.
    pub fn wake(&self) {
        self.thread.unpark();
    }

    fn give(&self, command: impl FnOnce(Handle<Store>, Rc<()>) + Send + 'static) {
        _ = self.sender.send(Box::new(command));
        self.wake();
    }

    fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(Handle<Store>) -> Reply<Result<T, String>> + Send + 'static,
    ) -> Pending<T> {
        let (sender, receiver) = oneshot::channel();
        self.give(move |stores, token| {
            call(stores).then(move |answer| {
                drop(token);
                _ = sender.send(answer);
            });
        });
        Pending(receiver)
    }

    pub fn begin(
        &self,
        rank: usize,
        number: u64,
        form: Form,
        bytes: usize,
        prefault: bool,
    ) -> Pending<()> {
        self.ask(move |stores| {
            stores.future_rmi(rank, Store::begin, (number, form, bytes, prefault))
        })
    }

    pub fn append(&self, rank: usize, number: u64, piece: Bytes) -> Pending<()> {
        self.ask(move |stores| stores.slice_future_rmi(rank, Store::append, number, &piece))
    }

    pub fn size(&self, rank: usize, number: u64) -> Pending<PartSize> {
        self.ask(move |stores| stores.future_rmi(rank, Store::size, number))
    }

    pub fn piece(&self, rank: usize, number: u64, piece: usize) -> Pending<Vec<u8>> {
        self.ask(move |stores| stores.future_rmi(rank, Store::piece, (number, piece)))
    }

    pub fn free(&self, number: u64) {
        self.give(move |stores, _| {
            (0..stores.size()).for_each(|rank| stores.async_rmi(rank, Store::free, number))
        });
    }
}

impl Inbox {
    /// Makes the calls for the commands that are here, and says whether there were any. Does not wait.
    pub fn pass_on(&self, stores: Handle<Store>) -> bool {
        // Bounded, so that busy clients cannot keep rank 0 from its jobs.
        self.receiver
            .try_iter()
            .take(1024)
            .map(|command| command(stores, self.token.clone()))
            .count()
            > 0
    }

    pub fn expects_replies(&self) -> bool {
        Rc::strong_count(&self.token) > 1
    }
}
