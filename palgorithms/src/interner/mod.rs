//! [`Interner`], which gives names dense numbers.

mod batch;

use std::fmt;
use std::path::Path;

use armi::{Error, ErrorKind, Group, Result};
use pcontainers::contents::{self, Contents, SectionSink, SectionSource};
use pcontainers::{PMap, PSet};

pub(crate) use batch::NameBatch;

/// So many names are asked about at a time, since each needs a `String` meanwhile.
const LOOKUP_LEN: usize = 1 << 16;

/// Gives names the numbers 0, 1, 2 and so on, and translates both ways. The names are spread over the
/// members of a group.
///
/// A name keeps its number. The new names of one call get the next numbers in the order of their
/// bytes, so the numbers depend neither on the number of locations nor on which location saw a name.
///
/// ```
/// use palgorithms::Interner;
///
/// armi::Runtime::threads(2).run(|world| {
///     let mut words = Interner::new(world);
///     let numbers = words.intern([["to", "be", "or"], ["not", "to", "be"]][world.rank()])?;
///     assert_eq!(numbers, [[3, 0, 2], [1, 3, 0]][world.rank()]);
///     assert_eq!((words.len(), words.number("or")?), (4, Some(2)));
///     assert_eq!(words.names(&[1, 0])?, ["not", "be"]);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
pub struct Interner {
    numbers: PMap<String, u64>,
    names: PMap<u64, String>,
    len: usize,
}

impl Interner {
    /// An interner with no name. Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group) -> Self {
        let _operation = armi::operation("Interner::new");
        Self { numbers: PMap::new(group), names: PMap::new(group), len: 0 }
    }

    /// The group whose members share the names. Local.
    pub fn group(&self) -> &Group {
        self.numbers.group()
    }

    /// The number of names on all locations. Local.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no name. Local.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the number of each of this member's `names`. Names that are new get their numbers now.
    /// Collective; waits.
    #[track_caller]
    pub fn intern(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<u64>> {
        let _operation = armi::operation("Interner::intern");
        let mut batch = NameBatch::new();
        let positions = Vec::from_iter(names.into_iter().map(|name| batch.add(name.as_ref())));
        let numbers = self.intern_batch(batch)?;
        Ok(positions.into_iter().map(|position| numbers[position]).collect())
    }

    /// Collective. As [`intern`](Self::intern), with the numbers in the order of the batch's names.
    #[track_caller]
    pub(crate) fn intern_batch(&mut self, batch: NameBatch) -> Result<Vec<u64>> {
        // A set puts a name on the same location as a map does.
        let new = PSet::<String>::new(self.group());
        batch.iter().for_each(|name| new.insert_ref(name));
        new.retain(|name| !self.numbers.local().contains_key(name))?;
        let mut new = new.into_vector()?;
        crate::sort(&mut new)?;
        for (index, name) in new.local_indices().zip(new.take_local()) {
            self.insert((self.len + index) as u64, name);
        }
        self.count()?;

        let (mut names, mut numbers) = (batch.iter(), Vec::with_capacity(batch.len()));
        for _ in (0..batch.len()).step_by(LOOKUP_LEN) {
            let some = Vec::from_iter(names.by_ref().take(LOOKUP_LEN).map(str::to_owned));
            let found = self.numbers.gather(&some)?.into_iter();
            numbers.extend(found.map(|number| number.expect("every name has been added")));
        }
        Ok(numbers)
    }

    #[track_caller]
    fn insert(&self, number: u64, name: String) {
        self.numbers.insert_ref(name.as_str(), number);
        self.names.insert(number, name);
    }

    /// Completes the inserts. Collective.
    #[track_caller]
    fn count(&mut self) -> Result<()> {
        self.numbers.fence()?;
        self.len = self.names.global_len()?;
        Ok(())
    }

    /// The number of a name, if it has one. One-sided; waits.
    #[track_caller]
    pub fn number(&self, name: &str) -> Result<Option<u64>> {
        let _operation = armi::operation("Interner::number");
        self.numbers.get(name)
    }

    /// The name with a number, if there is one. One-sided; waits.
    #[track_caller]
    pub fn name(&self, number: u64) -> Result<Option<String>> {
        let _operation = armi::operation("Interner::name");
        self.names.get(&number)
    }

    /// The name of each of `numbers`. This is much faster than asking for one at a time. One-sided;
    /// waits.
    ///
    /// # Errors
    /// If no name has one of the numbers.
    #[track_caller]
    pub fn names(&self, numbers: &[u64]) -> Result<Vec<String>> {
        let _operation = armi::operation("Interner::names");
        if let Some(number) = numbers.iter().find(|&&number| number >= self.len as u64) {
            let len = self.len;
            return Err(Error::misuse(format!("none of the {len} names has the number {number}")));
        }
        Ok(self.names.gather(numbers)?.into_iter().flatten().collect())
    }

    /// Writes the names and their numbers to one file, atomically. Collective; waits.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _operation = armi::operation("Interner::save");
        contents::save(self, path)
    }

    /// Reads an interner that was saved on any number of locations. Collective; waits.
    #[track_caller]
    pub fn load(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        let _operation = armi::operation("Interner::load");
        contents::load(group, path)
    }
}

impl Contents for Interner {
    const KIND: &'static str = "Interner";

    fn group(&self) -> &Group {
        self.group()
    }

    fn write_contents(&self, to: &mut impl SectionSink) -> Result<()> {
        self.names.fence()?;
        to.items::<(u64, String)>("names", self.names.local().iter())
    }

    fn read_contents(from: &impl SectionSource) -> Result<Self> {
        let (mut interner, len) = (Self::new(from.group()), from.count("names")?);
        let mut is_dense = true;
        from.for_each("names", |(number, name): (u64, String)| {
            is_dense &= number < len as u64;
            interner.insert(number, name);
        })?;
        interner.count()?;
        let is_dense = from.group().all_reduce(is_dense, |a, b| a && b)?;
        if interner.numbers.global_len()? != len || interner.len != len || !is_dense {
            let cause = "the saved names and numbers do not match one to one";
            return Err(Error::new(ErrorKind::Parse, cause).on_every_member());
        }
        Ok(interner)
    }
}

impl fmt::Debug for Interner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interner").field("len", &self.len).finish_non_exhaustive()
    }
}
