//! Bounds the mail that other processes can pile up for a location that is not reading it.
//!
//! Each time that [`LIMIT`] bytes have been posted to a mailbox, it is *full* until its location has
//! taken what was in it then. Meanwhile messages for it stay with their senders, whose budgets they
//! count against. A full mailbox has mail, and a location that polls or waits takes all of its mail.
//! So a location that needs a message always makes room for it, and nothing can deadlock.

use crate::transport::process::Mailboxes;

const LIMIT: usize = 4 << 20;
/// What a message in a mailbox costs beside its bytes.
const OVERHEAD: usize = 128;

#[derive(Clone, Default)]
struct Backlog {
    /// Posted since the mailbox was last full.
    bytes: usize,
    /// How many events its location must have taken before it has room again.
    full_until: Option<u64>,
}

pub(super) struct Backlogs {
    threads: Vec<Backlog>,
    /// How many of them are full.
    full: usize,
}

impl Backlogs {
    pub fn new(threads: usize) -> Self {
        Self { threads: vec![Backlog::default(); threads], full: 0 }
    }

    #[inline]
    pub fn has_room(&self, thread: usize) -> bool {
        self.threads[thread].full_until.is_none()
    }

    #[inline]
    pub fn any_has_room(&self) -> bool {
        self.full < self.threads.len()
    }

    /// After a message of this length has been posted.
    #[inline]
    pub fn add(&mut self, mailboxes: &Mailboxes, thread: usize, length: usize) {
        let Backlog { bytes, full_until } = &mut self.threads[thread];
        *bytes += length + OVERHEAD;
        if *bytes >= LIMIT {
            *bytes = 0;
            self.full += usize::from(full_until.replace(mailboxes.posted(thread)).is_none());
        }
    }

    /// Looks whether full mailboxes have been read, and says whether one has.
    #[inline]
    pub fn reopen(&mut self, mailboxes: &Mailboxes) -> bool {
        let before = self.full;
        if before > 0 {
            for (thread, Backlog { full_until, .. }) in self.threads.iter_mut().enumerate() {
                let is_read =
                    full_until.take_if(|until| mailboxes.taken(thread) >= *until).is_some();
                self.full -= usize::from(is_read);
            }
        }
        self.full < before
    }

    /// Once the locations have stopped, and what arrives is thrown away.
    pub fn clear(&mut self) {
        self.threads.fill(Backlog::default());
        self.full = 0;
    }
}
