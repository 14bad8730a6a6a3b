//! Moves each row of a table to the location that its key chooses.
//!
//! A member sends each other member one Arrow IPC stream, batch by batch, through an [`Exchange`].
//! One that fails still finishes the exchange, so nobody waits for it, and then all learn the error.

use std::hash::{Hash, Hasher};
use std::mem;
use std::sync::Arc;

use armi::{Error, ErrorKind, Exchange, Group, Result};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, SchemaRef};
use arrow_select::concat::concat_batches;
use arrow_select::take::take;

use crate::hash_owner;
use crate::io::parquet::column::Column;
use crate::io::parquet::dataset::settle;
use crate::io::parquet::value::Value;

/// Smaller pieces are joined, since every batch costs its receiver some work.
const MIN_BATCH_ROWS: usize = 8192;
/// A row's place in its batch is a `u32`.
const MAX_BATCH_ROWS: usize = 1 << 30;

/// The stream from each member.
type Streams = Exchange<u8, Vec<Vec<u8>>>;

/// Collective: the rows that belong here, in the rank order of their senders.
#[track_caller]
pub fn by_key(
    group: &Group,
    schema: &SchemaRef,
    batches: &[RecordBatch],
    keys: &[&str],
) -> Result<Vec<RecordBatch>> {
    group.agree("the keys of the shuffle", format!("{keys:?}"))?;
    let keys: Vec<usize> = match keys.iter().map(|key| schema.index_of(key)).collect() {
        Ok(_) if keys.is_empty() => return Err(Error::misuse("a shuffle needs a key")),
        Err(error) => return Err(Error::misuse(format!("cannot shuffle: {error}"))),
        Ok(keys) => keys,
    };
    let (rank, size) = (group.rank(), group.size());
    let slices = batches.iter().flat_map(|batch| {
        let starts = (0..batch.num_rows()).step_by(MAX_BATCH_ROWS);
        starts.map(|start| batch.slice(start, MAX_BATCH_ROWS.min(batch.num_rows() - start)))
    });
    let routed: Vec<_> = slices.map(|batch| Routed::new(batch, &keys, size)).collect();

    let mut exchange: Streams = Exchange::new(group, vec![Vec::new(); size], |streams, bytes| {
        bytes.append_to(&mut streams[bytes.sender()]);
    });
    let mut kept = Vec::new();
    let sent = (1..size)
        .try_for_each(|step| send(&mut exchange, (rank + step) % size, schema, &routed))
        .and_then(|()| {
            for_each_piece(rank, schema, &routed, &mut |piece| {
                kept.push(piece);
                Ok(())
            })
        });
    let streams = exchange.finish()?;

    let received = sent.and_then(|()| {
        let mut received = Vec::new();
        for (sender, stream) in streams.into_iter().enumerate() {
            if sender == rank {
                received.append(&mut kept);
            }
            let (mut decoder, mut stream) = (StreamDecoder::new(), Buffer::from_vec(stream));
            while let Some(batch) = decoder.decode(&mut stream).map_err(explain)? {
                received.push(batch);
            }
        }
        Ok(received)
    });
    settle(group, received)
}

fn send(exchange: &mut Streams, to: usize, schema: &SchemaRef, routed: &[Routed]) -> Result<()> {
    let mut stream = StreamWriter::try_new(Vec::new(), schema).map_err(explain)?;
    for_each_piece(to, schema, routed, &mut |piece| {
        stream.write(&piece).map_err(explain)?;
        exchange.send(to, 0, stream.get_ref())?;
        stream.get_mut().clear();
        Ok(())
    })
}

/// Gives `sink` the rows that belong to `owner`.
fn for_each_piece(
    owner: usize,
    schema: &SchemaRef,
    routed: &[Routed],
    sink: &mut dyn FnMut(RecordBatch) -> Result<()>,
) -> Result<()> {
    let (mut pieces, mut rows) = (Vec::new(), 0);
    for (index, batch) in routed.iter().enumerate() {
        if let Some(piece) = batch.rows_of(owner).map_err(explain)? {
            rows += piece.num_rows();
            pieces.push(piece);
        }
        if rows >= MIN_BATCH_ROWS || (rows > 0 && index + 1 == routed.len()) {
            let pieces = mem::take(&mut pieces);
            rows = 0;
            match concat_batches(schema, &pieces) {
                Ok(joined) => sink(joined)?,
                // Together they would overflow their offsets, or the keys of a dictionary.
                Err(_) => pieces.into_iter().try_for_each(&mut *sink)?,
            }
        }
    }
    Ok(())
}

fn explain(error: ArrowError) -> Error {
    Error::new(ErrorKind::Codec, format!("cannot shuffle: {error}"))
}

/// A batch, with its rows sorted by their owners.
struct Routed {
    batch: RecordBatch,
    rows: UInt32Array,
    /// Where the rows of each owner start, and then where the last ones end.
    starts: Vec<usize>,
}

impl Routed {
    fn new(batch: RecordBatch, keys: &[usize], size: usize) -> Self {
        let columns: Vec<_> = keys.iter().map(|&key| Column::new("", batch.column(key))).collect();
        let owner = |row| hash_owner(&Key(Value::Struct(&columns, row)), size);
        let owners: Vec<usize> = (0..batch.num_rows()).map(owner).collect();
        let mut starts = vec![0; size + 1];
        owners.iter().for_each(|&owner| starts[owner + 1] += 1);
        (0..size).for_each(|owner| starts[owner + 1] += starts[owner]);
        let (mut next, mut rows) = (starts.clone(), vec![0; owners.len()]);
        for (row, owner) in owners.into_iter().enumerate() {
            rows[next[owner]] = row as u32;
            next[owner] += 1;
        }
        drop(columns);
        Routed { batch, rows: rows.into(), starts }
    }

    fn rows_of(&self, owner: usize) -> Result<Option<RecordBatch>, ArrowError> {
        let rows = self.rows.slice(self.starts[owner], self.starts[owner + 1] - self.starts[owner]);
        if rows.is_empty() {
            return Ok(None);
        }
        let arrays = self.batch.columns().iter().map(|array| take(array, &rows, None).map(compact));
        RecordBatch::try_new(self.batch.schema(), arrays.collect::<Result<_, _>>()?).map(Some)
    }
}

/// Views keep the strings of all rows, also of those that were left out.
fn compact(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array,
    }
}

/// Hashes alike what a join finds equal, such as 2 and 2.0, or one time in two units.
struct Key<'a>(Value<'a>);

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let value = self.0;
        match value {
            Value::Int(number) => number.hash(state),
            Value::Text(text) | Value::Label(text) => text.hash(state),
            Value::Bool(flag) => flag.hash(state),
            Value::Bytes(bytes) => bytes.hash(state),
            Value::Time(..) => value.to_nanoseconds().hash(state),
            Value::LargeInt(_) | Value::Float(_) | Value::Decimal(_) => match value.to_integer() {
                Some(number) => (number as u64).hash(state),
                None => value.to_float().filter(|x| !x.is_nan()).map(f64::to_bits).hash(state),
            },
            Value::List(items, start, end) | Value::Map([items, _], start, end) => {
                (start..end).for_each(|row| Key(items.value(row)).hash(state));
            }
            Value::Struct(fields, row) => {
                fields.iter().for_each(|field| Key(field.value(row)).hash(state));
            }
            Value::Null | Value::Unsupported(_) => state.write_u8(0),
        }
    }
}
