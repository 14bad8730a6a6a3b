//! Converts between record batches and rows of a serde type.

use armi::{Error, ErrorKind, Result, Wire};

use super::{RecordBatches, not_one_table};
use crate::PVector;
use crate::io::Rows;
use crate::io::described::check_sendable;
use crate::io::parquet::dataset::settle;
use crate::io::parquet::encode::Encode;
use crate::io::parquet::layout::Layout;
use crate::io::parquet::{decode, trace};

impl RecordBatches {
    /// A table of these rows, with the columns that [`write_parquet`](crate::io::write_parquet) would give them.
    /// The rows of a vector keep their order. Collective; fences the container.
    ///
    /// ```
    /// use pcontainers::PVector;
    /// use pcontainers::io::RecordBatches;
    ///
    /// #[derive(Clone, serde::Serialize, serde::Deserialize)]
    /// struct Stop {
    ///     town: String,
    ///     km: u32,
    /// }
    ///
    /// armi::Runtime::threads(2).run(|world| {
    ///     let stops = PVector::from_fn(world, 5, |i| Stop { town: format!("T{i}"), km: i as u32 })?;
    ///     let table = RecordBatches::from_rows(&stops)?;
    ///     assert_eq!(table.schema().field(1).name(), "km");
    ///     assert_eq!(table.to_vector::<Stop>()?.get(3)?.town, "T3");
    ///     Ok(())
    /// })?;
    /// # Ok::<(), armi::Error>(())
    /// ```
    #[track_caller]
    pub fn from_rows<T: Wire>(rows: &impl Rows<Row = T>) -> Result<Self> {
        let _operation = armi::operation("RecordBatches::from_rows");
        let row = settle(rows.group(), trace::row_field(rows)?.map_err(not_one_table))?;
        let (schema, mut local) = (Layout::of(&row).schema().clone(), Vec::new());
        let sink = &mut |batch| {
            local.push(batch);
            Ok(())
        };
        settle(rows.group(), rows.visit_rows(Encode { row, sink })?.map_err(not_one_table))?;
        Ok(Self::new(rows.group(), schema, local))
    }

    /// The rows as a serde type, converted as [`read_parquet`](crate::io::read_parquet) converts them. So a
    /// `String` field takes any of Arrow's types of text. No row moves. Collective; waits.
    ///
    /// # Errors
    /// If a row does not fit the type. The error names the first such row, counting from 1.
    #[track_caller]
    pub fn to_vector<T: Wire>(&self) -> Result<PVector<T>> {
        let _operation = armi::operation("RecordBatches::to_vector");
        check_sendable::<T>(&"record batches")?;
        let before = self.group.exclusive_scan(self.local_len(), |a, b| a + b)?.unwrap_or(0);
        let mut rows = Vec::with_capacity(self.local_len());
        let outcome = self.local.iter().try_for_each(|batch| decode::append(batch, &mut rows));
        let explain = |cause| {
            Error::new(
                ErrorKind::Parse,
                format!("row {} of the table: {cause}", before + rows.len() + 1),
            )
        };
        settle(&self.group, outcome.map_err(explain))?;
        PVector::from_local(&self.group, rows)
    }
}
