//! Feeds each kind of input to a sorter, and checks and writes the result.

use std::path::Path;

use armi::{Error, Group, Result};
use armi_examples::{Progress, random};
use palgorithms::spill::{Batches, Spill};
use pcontainers::Distribution;
use pcontainers::io::{self, Decimal, LineBuffer, NpyOutput, NpyType, Output};

use crate::check::{Batch, Check, Digest};
use crate::element::Element;
use crate::sink::Sink;

pub struct Job<'a> {
    pub world: &'a Group,
    pub spill: Spill,
    pub output: Option<&'a Path>,
    pub progress: Progress,
}

pub struct Sorted {
    pub count: u64,
    pub spilled_runs: usize,
}

/// Each way to sort returns `None` if the reader of its output has gone before the end.
impl Job<'_> {
    pub fn sort_lines(&self, input: &Path) -> Result<Option<Sorted>> {
        let (mut sorter, mut digest) = (self.spill.lines(self.world)?, Digest::default());
        self.progress.stage("reading");
        let read = io::try_for_each_block(self.world, input, |text| {
            LineBuffer::split(text).for_each(|line| digest.add(line));
            sorter.push_text(text)
        });
        sorter.check().and(read)?;
        self.deliver(digest, || sorter.finish(), |path, _| Output::create(self.world, path))
    }

    pub fn sort_numbers(&self, input: &Path) -> Result<Option<Sorted>> {
        // A short spelling lies in the number itself, and needs less room as text than the sort has used.
        let heap_bytes = |number: &Decimal| match number.as_str().len() {
            ..=24 => 0,
            len => len + 24,
        };
        let mut sorter = self.spill.rows(self.world)?.heap_bytes(heap_bytes);
        let mut digest = Digest::default();
        self.progress.stage("reading");
        let read = io::try_for_each_number(self.world, input, |number: Decimal| {
            digest.add(&number);
            sorter.push(number)
        });
        sorter.check().and(read)?;
        self.deliver(digest, || sorter.finish(), |path, _| Output::create(self.world, path))
    }

    pub fn sort_keys(&self, count: usize, as_npy: bool) -> Result<Option<Sorted>> {
        // A key and its text need a little more room than its sort does.
        let mut sorter = self.spill.rows::<u64>(self.world)?.heap_bytes(|_| 4);
        let mut digest = Digest::default();
        self.progress.stage("generating");
        let own = Distribution::block(count, self.world.size());
        let pushed = own.ranges(self.world.rank()).flatten().try_for_each(|index| {
            let key = random(0, index as u64);
            digest.add(&key);
            sorter.push(key)
        });
        sorter.check().and(pushed)?;
        let sort = || sorter.finish();
        match as_npy {
            true => self.deliver(digest, sort, |path, len| self.npy_output::<u64>(path, len)),
            false => self.deliver(digest, sort, |path, _| Output::create(self.world, path)),
        }
    }

    pub fn sort_array(&self, input: &Path) -> Result<Option<Sorted>> {
        match io::read_npy_header(self.world, input)?.element {
            NpyType::Bool => self.sort_elements::<bool>(input),
            NpyType::U8 => self.sort_elements::<u8>(input),
            NpyType::U16 => self.sort_elements::<u16>(input),
            NpyType::U32 => self.sort_elements::<u32>(input),
            NpyType::U64 => self.sort_elements::<u64>(input),
            NpyType::I8 => self.sort_elements::<i8>(input),
            NpyType::I16 => self.sort_elements::<i16>(input),
            NpyType::I32 => self.sort_elements::<i32>(input),
            NpyType::I64 => self.sort_elements::<i64>(input),
            NpyType::F32 => self.sort_elements::<f32>(input),
            NpyType::F64 => self.sort_elements::<f64>(input),
            other => Err(Error::other(format!("elements of type {other:?} cannot be sorted"))),
        }
    }

    fn sort_elements<T: Element>(&self, input: &Path) -> Result<Option<Sorted>> {
        let (mut sorter, mut digest) = (self.spill.rows(self.world)?, Digest::default());
        self.progress.stage("reading");
        let read = io::try_for_each_npy_element(self.world, input, |element: T| {
            digest.add(&element.key());
            sorter.push(element.key())
        });
        sorter.check().and(read)?;
        self.deliver(digest, || sorter.finish(), |path, len| self.npy_output::<T>(path, len))
    }

    fn npy_output<T: Element>(&self, path: &Path, len: u64) -> Result<NpyOutput<T>> {
        NpyOutput::create(self.world, path, len as usize)
    }

    /// Checks each batch before it is written, and the whole result before the file gets its name.
    fn deliver<B: Batch, S: Sink<B>>(
        &self,
        input: Digest,
        sort: impl FnOnce() -> Result<Batches<'static, B>>,
        create: impl FnOnce(&Path, u64) -> Result<S>,
    ) -> Result<Option<Sorted>> {
        self.progress.stage("sorting");
        let (batches, mut check) = (sort()?, Check::new(self.world, input)?);
        let sorted = Sorted { count: check.total(), spilled_runs: batches.spilled_runs() };
        let mut sink = self.output.map(|path| create(path, sorted.count)).transpose()?;
        self.progress.counted(if sink.is_some() { "writing" } else { "checking" }, sorted.count);
        for batch in batches {
            let batch = batch?;
            let count = check.batch(self.world, batch.items())?;
            if let Some(sink) = &mut sink
                && sink.write(batch)?.is_break()
            {
                return Ok(None);
            }
            self.progress.advance(count);
        }
        check.finish()?;
        sink.map_or(Ok(()), S::close)?;
        Ok(Some(sorted))
    }
}
