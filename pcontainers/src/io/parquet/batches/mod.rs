//! A table whose rows are spread over a group, as Arrow record batches.

mod read;
mod rows;
mod shuffle;

use std::fmt;
use std::sync::Arc;

use armi::{Error, ErrorKind, Group, Result};
use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};

use super::cast;
use super::dataset::settle;
use super::schema::{merge, merge_everywhere};
pub(super) use read::BatchReader;

/// A table of which each location holds some rows, as Arrow record batches. All batches on all
/// locations have one schema.
///
/// This is for programs that run Polars, DataFusion or Arrow's own kernels on each location, and
/// leave reading, shuffling and writing to armi. Cloning copies no data.
///
/// ```
/// use std::sync::Arc;
///
/// use pcontainers::io::RecordBatches;
/// use pcontainers::io::arrow_array::{ArrayRef, RecordBatch, StringArray};
///
/// armi::Runtime::threads(3).run(|world| {
///     let cities: ArrayRef = Arc::new(StringArray::from(vec!["Ulm", "Graz"]));
///     let batch = RecordBatch::try_from_iter([("city", cities)]).map_err(armi::Error::other)?;
///     let by_city = RecordBatches::from_local(world, vec![batch])?.shuffle(&["city"])?;
///     // A location has all three rows of a city, or none.
///     assert_eq!(by_city.local_len() % 3, 0);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone)]
pub struct RecordBatches {
    group: Group,
    schema: SchemaRef,
    local: Vec<RecordBatch>,
}

/// The error for values that do not fit into one table.
fn not_one_table(cause: String) -> Error {
    Error::new(ErrorKind::Codec, format!("record batches: {cause}"))
}

impl RecordBatches {
    /// A table of the members' `batches`, in rank order. No row moves. Collective; waits.
    ///
    /// A member may have no batches. Where schemas differ, the batches are converted to one that
    /// holds them all, as the parts of a folder are.
    #[track_caller]
    pub fn from_local(group: &Group, batches: Vec<RecordBatch>) -> Result<Self> {
        let _operation = armi::operation("RecordBatches::from_local");
        let mut own = None;
        let merged = batches.iter().try_for_each(|batch| widen(&mut own, batch.schema_ref()));
        let schema = common_schema(group, merged.map(|()| own), not_one_table)?;
        let local =
            batches.into_iter().map(|batch| cast::batch(batch, &schema).map_err(not_one_table));
        Ok(RecordBatches { group: group.clone(), local: settle(group, local.collect())?, schema })
    }

    /// The group over which the rows are spread. Local.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The schema of all batches, which a location knows even if it has none. Local.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// This location's batches. Local.
    pub fn local(&self) -> &[RecordBatch] {
        &self.local
    }

    /// Gives up this location's batches. Local.
    pub fn into_local(self) -> Vec<RecordBatch> {
        self.local
    }

    /// How many rows this location has. Local.
    pub fn local_len(&self) -> usize {
        self.local.iter().map(RecordBatch::num_rows).sum()
    }

    /// A copy of the table in which all rows that agree in the columns `keys` are on one location.
    /// Collective; waits.
    ///
    /// A key's location depends on its value and not on its Arrow type, so two tables that are
    /// shuffled by matching columns can be joined locally. A key that is one string, `i64` or `u64`
    /// goes to its [`hash_owner`](crate::hash_owner). Nulls are equal. A location's rows keep the
    /// order that they had in the table.
    #[track_caller]
    pub fn shuffle(&self, keys: &[&str]) -> Result<Self> {
        let _operation = armi::operation("RecordBatches::shuffle");
        let local = shuffle::by_key(&self.group, &self.schema, &self.local, keys)?;
        Ok(RecordBatches { group: self.group.clone(), schema: self.schema.clone(), local })
    }

    /// For batches that have the `schema`, which is the same on all members.
    pub(super) fn new(group: &Group, schema: SchemaRef, local: Vec<RecordBatch>) -> Self {
        RecordBatches { group: group.clone(), schema, local }
    }
}

impl fmt::Debug for RecordBatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("RecordBatches"))
            .field("schema", &self.schema)
            .field("local_len", &self.local_len())
            .finish_non_exhaustive()
    }
}

/// Makes `schema` hold the data of `more` too.
fn widen(schema: &mut Option<Schema>, more: &Schema) -> Result<(), String> {
    *schema = Some(schema.as_ref().map_or_else(|| Ok(more.clone()), |old| merge(old, more))?);
    Ok(())
}

/// Collective.
#[track_caller]
fn common_schema(
    group: &Group,
    own: Result<Option<Schema>, String>,
    explain: impl Fn(String) -> Error,
) -> Result<SchemaRef> {
    let merged = merge_everywhere(group, own)?.map_err(|cause| explain(cause).on_every_member())?;
    Ok(Arc::new(merged.unwrap_or_else(Schema::empty)))
}
