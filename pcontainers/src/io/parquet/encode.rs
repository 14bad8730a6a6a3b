//! Turns a location's rows into record batches.

use arrow_array::RecordBatch;
use arrow_schema::FieldRef;
use serde::Serialize;
use serde_arrow::ArrayBuilder;

use super::layout::Layout;
use super::schema::cause;
use crate::io::RowVisitor;

const BATCH_BYTES: usize = 1 << 20;
const MAX_BATCH_ROWS: usize = 8192;

pub struct Encode<'a> {
    pub row: FieldRef,
    /// The batches have the schema of the row's [`Layout`].
    pub sink: &'a mut dyn FnMut(RecordBatch) -> Result<(), String>,
}

impl RowVisitor for Encode<'_> {
    type Output = Result<(), String>;

    fn visit(self, mut rows: impl ExactSizeIterator<Item: Serialize>) -> Self::Output {
        self.encode(rows.len(), &mut |builder, count| {
            rows.by_ref().take(count).try_for_each(|row| builder.push((row,)))
        })
    }
}

impl Encode<'_> {
    /// `push` adds the next so many rows.
    fn encode(
        self,
        mut left: usize,
        push: &mut dyn FnMut(&mut ArrayBuilder, usize) -> serde_arrow::Result<()>,
    ) -> Result<(), String> {
        let explain = |error: serde_arrow::Error| error.to_string();
        let layout = Layout::of(&self.row);
        let mut builder = ArrayBuilder::from_arrow(&[self.row]).map_err(explain)?;
        // A few rows first, to see how large they are.
        let mut count = left.min(16);
        while count > 0 {
            push(&mut builder, count).map_err(explain)?;
            let rows = builder.to_arrow().map_err(explain)?.remove(0);
            (self.sink)(layout.columns(&rows).map_err(cause)?)?;
            left -= count;
            let fitting = BATCH_BYTES * count / rows.get_buffer_memory_size().max(1);
            count = fitting.clamp(1, MAX_BATCH_ROWS).min(left);
        }
        Ok(())
    }
}
