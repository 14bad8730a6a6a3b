//! The settings of a sort that may spill, and the ways to start one.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use armi::{Group, Result, Wire};
use pcontainers::io::{self, Output, Source};

use super::budget::Budget;
use super::lines::LineSorter;
use super::rows::RowSorter;
use crate::KeyBytes;

/// The settings of a sort that may not fit into memory: how much memory it may use, and where it writes the
/// rest. The [module](super) has an example.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Spill {
    memory: Option<u64>,
    temp_dir: Option<PathBuf>,
}

impl Spill {
    /// The default settings. Local.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the bytes that each location may use for the sort's data, its worker threads included. Local.
    ///
    /// The default is nine tenths of the location's [free memory](Group::free_memory). If the members have
    /// different amounts, all use the smallest. An amount below 4 KiB counts as 4 KiB.
    pub fn memory(self, bytes: u64) -> Self {
        Spill { memory: Some(bytes), ..self }
    }

    /// Sets the folder for this location's temporary file. No other location needs to see it. Local.
    ///
    /// The default is [`std::env::temp_dir`]. The file has no name there, so it never outlives the
    /// process.
    pub fn temp_dir(self, folder: impl Into<PathBuf>) -> Self {
        Spill { temp_dir: Some(folder.into()), ..self }
    }

    /// Sorts the lines of `input` into `output`, as `LC_ALL=C sort` does. Collective; waits.
    ///
    /// The input is any [`Source`], and the result is written as by an [`Output`]: it appears whole or
    /// not at all, and may replace the input.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("fruit.txt");
    /// std::fs::write(&path, "pear\nfig\napple")?;
    /// let spill = palgorithms::spill::Spill::new().memory(256 << 20);
    /// armi::Runtime::threads(2).run(|world| spill.sort_lines(world, &path, &path))?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "apple\nfig\npear\n");
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_lines(
        &self,
        group: &Group,
        input: impl Into<Source>,
        output: impl AsRef<Path>,
    ) -> Result<()> {
        let _operation = armi::operation("Spill::sort_lines");
        io::check_writable(group, &output)?;
        let mut sorter = self.lines(group)?;
        let read = io::try_for_each_block(group, input, |text| sorter.push_text(text));
        sorter.check().and(read)?;
        let batches = sorter.finish()?;
        let mut output = Output::create(group, output)?;
        for batch in batches {
            output.append(batch?.blocks())?;
            if output.is_closed() {
                break;
            }
        }
        output.finish()
    }

    /// Starts a sort of lines. Collective; waits.
    #[track_caller]
    pub fn lines(&self, group: &Group) -> Result<LineSorter> {
        let _operation = armi::operation("Spill::lines");
        LineSorter::new(group, self.budget(group)?, self.temp_dir.as_deref())
    }

    /// Starts a sort of rows in the order of their `Ord`, as [`sort`](crate::sort) does. Collective; waits.
    #[track_caller]
    pub fn rows<T: Wire + Ord + Clone + Send + Sync>(
        &self,
        group: &Group,
    ) -> Result<RowSorter<'static, T>> {
        let _operation = armi::operation("Spill::rows");
        let (budget, folder) = (self.budget(group)?, self.temp_dir.as_deref());
        RowSorter::new(group, budget, folder, Box::new(T::cmp), Box::new(crate::sort))
    }

    /// Starts a sort of rows in the order of `compare`, which must be total and the same on every
    /// member. Collective; waits.
    #[track_caller]
    pub fn rows_by<'a, T: Wire + Clone + Send + Sync>(
        &self,
        group: &Group,
        compare: impl Fn(&T, &T) -> Ordering + Sync + 'a,
    ) -> Result<RowSorter<'a, T>> {
        let _operation = armi::operation("Spill::rows_by");
        let (budget, folder) = (self.budget(group)?, self.temp_dir.as_deref());
        let compare = Rc::new(compare);
        let shared = compare.clone();
        let sort = Box::new(move |rows: &mut _| crate::sort_by(rows, &*shared));
        RowSorter::new(group, budget, folder, Box::new(move |a, b| compare(a, b)), sort)
    }

    /// Starts a sort of rows in the order of `key`. Collective; waits.
    #[track_caller]
    pub fn rows_by_key<'a, T: Wire + Clone + Send + Sync, K: Ord>(
        &self,
        group: &Group,
        key: impl Fn(&T) -> K + Sync + 'a,
    ) -> Result<RowSorter<'a, T>> {
        let _operation = armi::operation("Spill::rows_by_key");
        let (budget, folder) = (self.budget(group)?, self.temp_dir.as_deref());
        let key = Rc::new(key);
        let shared = key.clone();
        let sort = Box::new(move |rows: &mut _| crate::sort_by_key(rows, &*shared));
        RowSorter::new(group, budget, folder, Box::new(move |a, b| key(a).cmp(&key(b))), sort)
    }

    /// Starts a sort of rows by the fields that `fields` pushes, as [`sort_by_fields`](crate::sort_by_fields)
    /// does. Collective; waits.
    #[track_caller]
    pub fn rows_by_fields<'a, T: Wire + Clone + Send + Sync>(
        &self,
        group: &Group,
        fields: impl Fn(&T, &mut KeyBytes) + Sync + 'a,
    ) -> Result<RowSorter<'a, T>> {
        let _operation = armi::operation("Spill::rows_by_fields");
        let (budget, folder) = (self.budget(group)?, self.temp_dir.as_deref());
        let fields = Rc::new(fields);
        let shared = fields.clone();
        let sort = Box::new(move |rows: &mut _| crate::sort_by_fields(rows, &*shared));
        let key = move |row: &T| {
            let mut key = KeyBytes::new();
            fields(row, &mut key);
            key
        };
        RowSorter::new(group, budget, folder, Box::new(move |a, b| key(a).cmp(&key(b))), sort)
    }

    /// Collective. The sorts share data out evenly, so no member may take more than another can.
    #[track_caller]
    fn budget(&self, group: &Group) -> Result<Budget> {
        let own = self.memory.unwrap_or_else(|| group.free_memory() / 10 * 9);
        group.all_reduce(own, u64::min).map(Budget::new)
    }
}
