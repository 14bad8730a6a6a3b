//! The upload of an Arrow stream.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use bytes::Bytes;

use super::Upload;
use crate::data::table::{bytes_of, encode, form_of, pieces};
use crate::http::{Refusal, Request};
use crate::server::front::Front;

/// Rank 0 must hold a whole batch before it can cut it up.
const MOST_BATCH_BYTES: u64 = 256 << 20;

/// The rows go to the ranks in their order, by where they are in the body.
pub(super) async fn receive<'a>(
    front: &'a Front,
    start: Bytes,
    request: &mut Request,
) -> Result<Upload<'a>, Refusal> {
    let bad = |cause: String| {
        Refusal::bad_request(format_args!("the Arrow stream cannot be read: {cause}"))
    };
    let len = request
        .len()
        .ok_or_else(|| Refusal::bad_request("the upload of a table needs a Content-Length"))?;
    let (ranks, mut decoder, mut upload) = (front.machine.ranks, StreamDecoder::new(), None);
    // Where the batch that is being read began, and how far the body has been read.
    let (mut batch_start, mut read, mut next) = (0, 0, Some(start));
    while let Some(piece) = next {
        let mut buffer = Buffer::from(piece);
        while !buffer.is_empty() {
            let before = buffer.len();
            // Arrow panics on some damaged streams.
            let decoded = catch_unwind(AssertUnwindSafe(|| decoder.decode(&mut buffer)));
            let batch = decoded
                .map_err(|_| bad("it is damaged".into()))?
                .map_err(|cause| bad(cause.to_string()))?;
            read += (before - buffer.len()) as u64;
            if read - batch_start > MOST_BATCH_BYTES {
                return Err(Refusal::too_large(format_args!(
                    "a batch may have {MOST_BATCH_BYTES} bytes: write smaller ones"
                )));
            }
            if let (None, Some(schema)) = (&upload, decoder.schema()) {
                let form = catch_unwind(|| form_of(&schema))
                    .map_err(|_| bad("its schema is damaged".into()))?
                    .map_err(bad)?;
                upload =
                    Some(Upload::begin(front, form, &vec![len as usize / ranks; ranks]).await?);
            }
            let (Some(batch), Some(upload)) = (batch, &mut upload) else { continue };
            let (rows, span) = (batch.num_rows(), read - batch_start);
            // Columns of nulls take no bytes, and columns can share theirs, so a small batch can claim any size.
            if rows as u64 > 8 * span.max(1 << 20) || bytes_of(&batch) as u64 > front.machine.memory
            {
                return Err(bad("a batch claims more than it holds".into()));
            }
            let mut first = 0;
            for piece in pieces(batch) {
                let piece = piece.map_err(|cause| bad(cause.to_string()))?;
                let middle = batch_start as f64
                    + span as f64 * (first + piece.num_rows() / 2) as f64 / rows as f64;
                let rank = ((middle / len as f64 * ranks as f64) as usize).min(ranks - 1);
                first += piece.num_rows();
                upload
                    .append(rank, encode(piece.schema_ref(), Some(&piece)).map_err(bad)?.into())
                    .await?;
            }
            batch_start = read;
        }
        next = request.piece().await?;
    }
    decoder.finish().map_err(|cause| bad(cause.to_string()))?;
    upload.ok_or_else(|| bad("it has no schema".into()))
}
