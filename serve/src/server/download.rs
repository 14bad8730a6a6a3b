//! Sends an array or a table to a client, a piece at a time.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use pcontainers::io::NpyStart;

use super::catalog::Stored;
use super::front::Front;
use crate::data::Form;
use crate::http::{Answer, stream};

/// So many pieces of one download are asked for ahead.
const WINDOW: usize = 4;
/// The mark at the end of an Arrow stream.
const END_BYTES: usize = 8;

pub(super) fn get(front: &Front, data: Arc<Stored>) -> Answer {
    let (start, end, (body, answer)) = match &data.description.form {
        Form::Array { element, shape, is_fortran } => {
            let header = NpyStart::to_bytes(*element, shape, *is_fortran);
            let len = header.len() + data.description.bytes() as usize;
            (header, Vec::new(), stream("application/x-npy", Some(len)))
        }
        Form::Table { empty, .. } => {
            let (schema, end) = empty.split_at(empty.len().saturating_sub(END_BYTES));
            (schema.to_vec(), end.to_vec(), stream("application/vnd.apache.arrow.stream", None))
        }
    };
    // A table's piece is a whole stream, whose schema and end must not be repeated.
    let (repeated_start, repeated_end) =
        if end.is_empty() { (0, 0) } else { (start.len(), end.len()) };
    let commands = front.commands.clone();
    tokio::spawn(async move {
        let parts = Vec::from_iter(
            data.description
                .parts
                .iter()
                .enumerate()
                .flat_map(|(rank, part)| (0..part.pieces).map(move |at| (rank, at))),
        );
        let (mut parts, mut asked) = (parts.into_iter(), VecDeque::new());
        body.send(Ok(start.into())).await?;
        loop {
            let more = parts.by_ref().take(WINDOW - asked.len());
            asked.extend(more.map(|(rank, piece)| commands.piece(rank, data.number(), piece)));
            let Some(oldest) = asked.pop_front() else { return body.send(Ok(end.into())).await };
            match oldest.value().await.map(Bytes::from) {
                Ok(piece) => {
                    body.send(Ok(piece.slice(repeated_start..piece.len() - repeated_end))).await?
                }
                Err(refusal) => return body.send(Err(io::Error::other(refusal.message))).await,
            }
        }
    });
    answer
}
