//! The objects on one location, and the time that their methods take.

use std::any::TypeId;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::time::Duration;

use armi::Group;

use crate::FixedState;

/// Of a method's calls, about one in this much of its running time is timed. Reading the clock then
/// costs about 2%.
const TIME_PER_SAMPLE: Duration = Duration::from_micros(5);
const LONGEST_STRIDE: u32 = 512;
/// Methods that share a sampler are measured less exactly, but without bias.
const SAMPLERS: usize = 256;

pub(super) struct Entry<K, T> {
    pub key: K,
    pub object: T,
    /// The seconds in its methods.
    pub load: Cell<f64>,
}

pub(super) struct Piece<K, T> {
    /// By slot.
    pub entries: Vec<Entry<K, T>>,
    group: Group,
    samplers: [Sampler; SAMPLERS],
}

/// Times every call of a slow method, and a sample of the calls of a quick one.
#[derive(Clone, Default)]
struct Sampler {
    /// How many calls are left out before the next is timed.
    countdown: Cell<u32>,
    /// How many were left out before it in all.
    skipped: Cell<u32>,
}

impl<K, T> Piece<K, T> {
    pub fn new(group: &Group) -> Self {
        Self {
            entries: Vec::new(),
            group: group.clone(),
            samplers: std::array::from_fn(|_| Sampler::default()),
        }
    }

    /// Runs the method `M` on the object in `slot`, by way of `call`.
    #[inline(always)]
    pub fn run<M: 'static, R>(
        &mut self,
        _method: M,
        slot: u32,
        call: impl FnOnce(&mut T) -> R,
    ) -> R {
        let (sampler, Entry { object, load, .. }) =
            (&self.samplers[sampler_of::<M>()], &mut self.entries[slot as usize]);
        sampler.run(&self.group, load, || call(object))
    }

    /// As [`run`](Self::run), for a method that only reads.
    #[inline(always)]
    pub fn read<M: 'static, R>(&self, _method: M, slot: u32, call: impl FnOnce(&T) -> R) -> R {
        let Entry { object, load, .. } = &self.entries[slot as usize];
        self.samplers[sampler_of::<M>()].run(&self.group, load, || call(object))
    }

    /// Runs `call` on every object, and times each.
    pub fn run_all(&mut self, mut call: impl FnMut(&K, &mut T)) {
        let mut start = self.group.now();
        for Entry { key, object, load } in &mut self.entries {
            call(key, object);
            let end = self.group.now();
            *load.get_mut() += (end - std::mem::replace(&mut start, end)).as_secs_f64();
        }
    }
}

/// This is a constant.
#[inline(always)]
fn sampler_of<M: 'static>() -> usize {
    FixedState::default().hash_one(TypeId::of::<M>()) as usize % SAMPLERS
}

impl Sampler {
    #[inline(always)]
    fn run<R>(&self, group: &Group, load: &Cell<f64>, call: impl FnOnce() -> R) -> R {
        match self.countdown.get().checked_sub(1) {
            Some(left) => {
                self.countdown.set(left);
                call()
            }
            None => self.time(group, load, call),
        }
    }

    #[cold]
    #[inline(never)]
    fn time<R>(&self, group: &Group, load: &Cell<f64>, call: impl FnOnce() -> R) -> R {
        let (before, start) = (group.now(), group.now());
        let result = call();
        let (end, stood_for) = (group.now(), self.skipped.get() + 1);
        // Reading the clock takes longer than many a method.
        let time = (end - start).saturating_sub(start - before);
        // A quick method that was interrupted must not count hundreds of times over.
        load.set(load.get() + (time + time.min(TIME_PER_SAMPLE) * (stood_for - 1)).as_secs_f64());

        let fitting = TIME_PER_SAMPLE.as_nanos() / time.as_nanos().max(1);
        let stride = fitting.min((2 * stood_for).min(LONGEST_STRIDE).into()) as u32;
        // A fixed stride could meet the same few objects again and again.
        let jitter = FixedState::default().hash_one((end, stood_for)) as u32 % (stride / 2 + 1);
        self.skipped.set((stride - jitter).saturating_sub(1));
        self.countdown.set(self.skipped.get());
        result
    }
}
