//! The bytes of a message, on their way out and on their way in.

use std::ops::Deref;

use super::bulk;

/// A message that fits a cache line, beside a word that frames it. It needs no buffer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Short {
    pub(super) words: [u64; Self::WORDS],
    pub(super) length: u8,
}

impl Short {
    pub const WORDS: usize = 7;
    pub const BYTES: usize = 8 * Self::WORDS;
}

impl Deref for Short {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.words)[..self.length.into()]
    }
}

/// A message to send: `head`, then `tail`.
pub(crate) struct Outgoing<'a> {
    /// The transport may take this buffer. If it leaves it, the caller clears and reuses it.
    pub head: &'a mut Vec<u8>,
    /// Bulk data, kept apart so that it is copied only once.
    pub tail: &'a [u8],
    /// The receiver is known to poll until it has this message.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub awaited: bool,
}

impl Outgoing<'_> {
    #[inline]
    pub fn len(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    /// The bytes in a buffer that is not much larger than they are.
    pub fn into_vec(self) -> Vec<u8> {
        if self.tail.is_empty() && self.head.len() >= self.head.capacity() / 4 {
            std::mem::take(self.head)
        } else {
            [self.head, self.tail].concat()
        }
    }

    /// As `into_message`, for a location on another core.
    #[inline]
    pub fn into_mail(self) -> Message {
        if self.tail.len() > Short::BYTES {
            Message::Heap(bulk::concat([self.head, self.tail]))
        } else {
            self.into_message()
        }
    }

    #[inline]
    pub fn into_message(self) -> Message {
        if self.len() <= Short::BYTES && (self.head.is_empty() || self.tail.is_empty()) {
            let bytes = if self.tail.is_empty() { self.head } else { self.tail };
            let mut short = Short { length: bytes.len() as u8, ..Short::default() };
            bytemuck::bytes_of_mut(&mut short.words)[..bytes.len()].copy_from_slice(bytes);
            Message::Short(short)
        } else {
            Message::Heap(self.into_vec())
        }
    }
}

/// A message that has arrived.
pub(crate) enum Message {
    Short(Short),
    Heap(Vec<u8>),
    /// Read in place from the sender's shared memory.
    #[cfg(feature = "mpi")]
    Shared(super::shm::Lease),
}

impl Message {
    /// The same bytes, in this process's own memory.
    pub fn into_owned(self) -> Self {
        match self {
            #[cfg(feature = "mpi")]
            Self::Shared(lease) => Self::Heap(lease.bytes().to_vec()),
            own => own,
        }
    }
}

impl Deref for Message {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Short(short) => short,
            Self::Heap(bytes) => bytes,
            #[cfg(feature = "mpi")]
            Self::Shared(lease) => lease.bytes(),
        }
    }
}

/// An empty message is a heartbeat. In place of a thread, it names which kind it is.
#[cfg(feature = "mpi")]
pub(super) const ANSWER: usize = 0;
#[cfg(feature = "mpi")]
pub(super) const PING: usize = 1;

/// A message from another process, for one of this one's threads.
#[cfg(feature = "mpi")]
pub(crate) struct Delivery {
    pub thread: usize,
    pub message: Message,
}
