//! A location's pool of coroutine stacks.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use corosensei::stack::DefaultStack;

/// Stacks that a location keeps for reuse, and may have whatever the others hold.
const SPARE: usize = 64;

/// How many stacks the pools of this process have mapped.
static MAPPED: AtomicUsize = AtomicUsize::new(0);

/// A stack and its guard page take two of a process's mappings. An eighth of those is left over,
/// since the allocator aborts when it gets none.
static MOST_MAPPED: LazyLock<usize> = LazyLock::new(|| {
    let text = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    text.trim().parse().unwrap_or(65_530) / 16 * 7
});

pub(super) struct Stacks {
    bytes: usize,
    spare: Vec<DefaultStack>,
    /// Spare or in use.
    mapped: usize,
}

impl Stacks {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, spare: Vec::new(), mapped: 0 }
    }

    /// Sees to it that there is a spare stack. False if that has to wait for one in use.
    pub fn reserve(&mut self) -> std::io::Result<bool> {
        if self.spare.is_empty() && (self.mapped < SPARE || MAPPED.load(Relaxed) < *MOST_MAPPED) {
            match DefaultStack::new(self.bytes) {
                Ok(stack) => self.spare.push(stack),
                Err(error) if self.mapped == 0 => return Err(error),
                Err(_) => return Ok(false),
            }
            self.mapped += 1;
            MAPPED.fetch_add(1, Relaxed);
        }
        Ok(!self.spare.is_empty())
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn take(&mut self) -> DefaultStack {
        self.spare.pop().expect("a reserved stack")
    }

    pub fn give_back(&mut self, stack: DefaultStack) {
        if self.spare.len() < SPARE {
            self.spare.push(stack);
        } else {
            self.mapped -= 1;
            MAPPED.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        MAPPED.fetch_sub(self.mapped, Relaxed);
    }
}
