//! The objects on one location, and the time that their methods take.

use std::any::TypeId;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::mem::{replace, take};
use std::time::Duration;

use armi::Group;

use crate::FixedState;

/// One call is timed for about this much of a method's running time, so that reading the clock costs
/// about 2%.
const TIME_PER_SAMPLE: Duration = Duration::from_micros(5);
const LONGEST_STRIDE: u32 = 512;
/// The most calls in a row that are timed because earlier ones were slow.
const MOST_CREDIT: u32 = 20_000;
/// Methods that share a sampler are measured less exactly.
const SAMPLERS: usize = 256;

/// An object with its key, and the seconds that its methods have taken.
pub(super) type Entry<K, T> = (K, T, f64);

/// The lists are by slot. A call touches only that of the objects, so more of those fit into the cache.
pub(super) struct Piece<K, T> {
    keys: Vec<K>,
    objects: Vec<T>,
    loads: Vec<Cell<f64>>,
    group: Group,
    samplers: [Sampler; SAMPLERS],
}

/// Times every call of a slow method, and a sample of the calls of a quick one.
#[derive(Clone, Default)]
struct Sampler {
    /// How many calls are left out before the next is timed.
    countdown: Cell<u32>,
    /// The value at which the countdown started. The timed call stands for that many others.
    skipped: Cell<u32>,
    /// How many more calls are all timed. A slow call pays for the timing of the next ones, so a method that
    /// is slow on only a few objects is not taken for a quick one.
    credit: Cell<u32>,
}

impl<K, T> Piece<K, T> {
    pub fn new(group: &Group) -> Self {
        Self {
            keys: Vec::new(),
            objects: Vec::new(),
            loads: Vec::new(),
            group: group.clone(),
            samplers: std::array::from_fn(|_| Sampler::default()),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &T)> {
        self.keys.iter().zip(&self.objects)
    }

    pub fn loads(&self) -> impl ExactSizeIterator<Item = (&K, f64)> {
        self.keys.iter().zip(self.loads.iter().map(Cell::get))
    }

    pub fn forget_loads(&self) {
        self.loads.iter().for_each(|load| load.set(0.0));
    }

    /// Takes all objects out.
    pub fn drain(&mut self) -> Vec<Entry<K, T>> {
        let entries = take(&mut self.keys)
            .into_iter()
            .zip(take(&mut self.objects))
            .zip(take(&mut self.loads));
        entries.map(|((key, object), load)| (key, object, load.get())).collect()
    }

    /// Puts objects into the slots from 0 on.
    pub fn fill(&mut self, entries: Vec<Entry<K, T>>) {
        let entries = entries.into_iter().map(|(key, object, load)| (key, object, Cell::new(load)));
        (self.keys, self.objects, self.loads) = entries.collect();
    }

    /// Runs the method `M` on the object in `slot`, by way of `call`.
    #[inline(always)]
    pub fn run<M: 'static, R>(
        &mut self,
        _method: M,
        slot: u32,
        call: impl FnOnce(&mut T) -> R,
    ) -> R {
        let (sampler, object) =
            (&self.samplers[sampler_of::<M>()], &mut self.objects[slot as usize]);
        match sampler.skips() {
            true => call(object),
            false => sampler.time(&self.group, &self.loads[slot as usize], || call(object)),
        }
    }

    /// As [`run`](Self::run), for a method that only reads.
    #[inline(always)]
    pub fn read<M: 'static, R>(&self, _method: M, slot: u32, call: impl FnOnce(&T) -> R) -> R {
        let (sampler, object) = (&self.samplers[sampler_of::<M>()], &self.objects[slot as usize]);
        match sampler.skips() {
            true => call(object),
            false => sampler.time(&self.group, &self.loads[slot as usize], || call(object)),
        }
    }

    /// Runs `call` on every object, and times each.
    pub fn run_all(&mut self, mut call: impl FnMut(&K, &mut T)) {
        let mut start = self.group.now();
        for ((key, object), load) in self.keys.iter().zip(&mut self.objects).zip(&mut self.loads) {
            call(key, object);
            let end = self.group.now();
            *load.get_mut() += (end - replace(&mut start, end)).as_secs_f64();
        }
    }
}

/// The compiler reduces this to a constant.
#[inline(always)]
fn sampler_of<M: 'static>() -> usize {
    FixedState::default().hash_one(TypeId::of::<M>()) as usize % SAMPLERS
}

impl Sampler {
    /// Whether the next call is left out.
    #[inline(always)]
    fn skips(&self) -> bool {
        let (left, is_due) = self.countdown.get().overflowing_sub(1);
        self.countdown.set(left);
        !is_due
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

        let earned = time.div_duration_f64(TIME_PER_SAMPLE) as u32;
        let credit = self.credit.get().saturating_add(earned).min(MOST_CREDIT);
        self.credit.set(credit.saturating_sub(1));
        let fitting =
            if credit > 0 { 1 } else { TIME_PER_SAMPLE.as_nanos() / time.as_nanos().max(1) };
        let stride = fitting.min((2 * stood_for).min(LONGEST_STRIDE).into()) as u32;
        // A fixed stride could meet the same few objects again and again.
        let jitter = FixedState::default().hash_one((end, stood_for)) as u32 % (stride / 2 + 1);
        self.skipped.set((stride - jitter).saturating_sub(1));
        self.countdown.set(self.skipped.get());
        result
    }
}
