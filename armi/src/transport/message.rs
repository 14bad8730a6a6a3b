//! The bytes of a message, on their way out and on their way in.

use std::ops::Deref;

/// The longest message that travels without a buffer of its own.
pub(super) const SMALL: usize = 56;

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
    #[cfg(feature = "mpi")]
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

    #[inline]
    pub fn into_message(self) -> Message {
        if self.tail.is_empty() && self.head.len() <= SMALL {
            let mut bytes = [0; SMALL];
            bytes[..self.head.len()].copy_from_slice(self.head);
            Message::Small { length: self.head.len() as u8, bytes }
        } else {
            Message::Heap(self.into_vec())
        }
    }
}

/// A message that has arrived.
pub(crate) enum Message {
    Small {
        length: u8,
        bytes: [u8; SMALL],
    },
    Heap(Vec<u8>),
    /// Read in place from the sender's shared memory.
    #[cfg(feature = "mpi")]
    Shared(super::shm::Lease),
}

impl Deref for Message {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Small { length, bytes } => &bytes[..usize::from(*length)],
            Self::Heap(bytes) => bytes,
            #[cfg(feature = "mpi")]
            Self::Shared(lease) => lease.bytes(),
        }
    }
}

/// A message from another process, for one of this one's threads.
#[cfg(feature = "mpi")]
pub(crate) struct Delivery {
    pub from: usize,
    pub thread: usize,
    pub message: Message,
}
