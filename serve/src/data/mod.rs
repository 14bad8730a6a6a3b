//! Arrays and tables as they stay in a job: a plain part on each rank, and a description that all share.

mod array;
mod matrix;
#[cfg(feature = "parquet")]
pub(crate) mod table;

use std::rc::Rc;

use armi::{Group, Plain, Result};
use pcontainers::io::NpyType;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use array::Array;
pub(crate) use array::{literal_array, planned_counts};

/// Data travels, and is saved, in pieces of about this size.
pub(crate) const PIECE_BYTES: usize = 1 << 20;

#[cfg(not(feature = "parquet"))]
pub(crate) const NO_TABLES: &str =
    "this server was built without the feature `parquet`, so it has no tables";

/// What the data is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Form {
    /// The parts, joined in rank order, are the elements in C order or else in Fortran's.
    Array { element: NpyType, shape: Vec<usize>, is_fortran: bool },
    /// Each column's name and type, and an Arrow stream that has the schema and no rows.
    Table { columns: Vec<(String, String)>, empty: Vec<u8> },
}

/// One rank's share.
pub enum Part {
    /// The elements, little-endian.
    Array(Vec<u8>),
    /// Each batch is a piece.
    #[cfg(feature = "parquet")]
    Table(Vec<pcontainers::io::arrow_array::RecordBatch>),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PartSize {
    pub bytes: usize,
    pub pieces: usize,
    /// 0 for an array.
    pub rows: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub form: Form,
    /// By rank.
    pub parts: Vec<PartSize>,
}

/// Data as one rank has it.
#[derive(Clone)]
pub struct Data {
    pub description: Description,
    pub part: Rc<Part>,
}

impl Data {
    /// Collective.
    #[track_caller]
    pub(crate) fn new(group: &Group, form: Form, part: Part) -> Result<Self> {
        let parts = group.all_gather(part.size())?;
        Ok(Self { description: Description { form, parts }, part: Rc::new(part) })
    }
}

impl Part {
    /// An empty part, with room for `bytes` of an array. `prefault` has the system map that room at once.
    pub(crate) fn new(form: &Form, bytes: usize, prefault: bool) -> Result<Self, String> {
        match form {
            Form::Array { .. } => {
                let mut elements = Plain::default();
                elements
                    .0
                    .try_reserve_exact(bytes)
                    .map_err(|_| format!("a rank has no room for {bytes} bytes"))?;
                if prefault {
                    elements.prefault();
                }
                Ok(Self::Array(elements.0))
            }
            #[cfg(feature = "parquet")]
            Form::Table { .. } => Ok(Self::Table(Vec::new())),
            #[cfg(not(feature = "parquet"))]
            Form::Table { .. } => Err(NO_TABLES.to_owned()),
        }
    }

    /// Adds any bytes of an array, or an Arrow stream.
    pub(crate) fn append(&mut self, piece: &[u8]) -> Result<(), String> {
        match self {
            Self::Array(elements) => elements.extend_from_slice(piece),
            #[cfg(feature = "parquet")]
            Self::Table(batches) => batches.extend(table::decode(piece)?),
        }
        Ok(())
    }

    pub(crate) fn piece(&self, number: usize) -> Result<Vec<u8>, String> {
        let piece = match self {
            Self::Array(elements) => {
                elements.chunks(PIECE_BYTES).nth(number).map(|piece| Ok(piece.to_vec()))
            }
            #[cfg(feature = "parquet")]
            Self::Table(batches) => {
                batches.get(number).map(|batch| table::encode(batch.schema_ref(), Some(batch)))
            }
        };
        piece.unwrap_or_else(|| Err(format!("there is no piece {number}")))
    }

    pub(crate) fn size(&self) -> PartSize {
        match self {
            Self::Array(elements) => PartSize {
                bytes: elements.len(),
                pieces: elements.len().div_ceil(PIECE_BYTES),
                rows: 0,
            },
            #[cfg(feature = "parquet")]
            Self::Table(batches) => PartSize {
                bytes: batches.iter().map(table::bytes_of).sum(),
                pieces: batches.len(),
                rows: batches.iter().map(|batch| batch.num_rows()).sum(),
            },
        }
    }
}

impl Description {
    pub(crate) fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes as u64).sum()
    }

    /// The elements of an array, or the cells of a table.
    pub(crate) fn elements(&self) -> usize {
        match &self.form {
            Form::Array { shape, .. } => shape.iter().product(),
            Form::Table { columns, .. } => columns.len() * self.rows(),
        }
    }

    fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows).sum()
    }

    /// As a client is told.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        let by_rank = Vec::from_iter(self.parts.iter().map(|part| part.bytes));
        let mut shown = match &self.form {
            Form::Array { element, shape, .. } => {
                json!({ "type": "array", "dtype": element.name(), "shape": shape })
            }
            Form::Table { columns, .. } => {
                let columns = Vec::from_iter(
                    columns.iter().map(|(name, kind)| json!({ "name": name, "type": kind })),
                );
                json!({ "type": "table", "columns": columns, "rows": self.rows() })
            }
        };
        (shown["bytes"], shown["bytes_by_rank"]) = (self.bytes().into(), by_rank.into());
        shown
    }
}
