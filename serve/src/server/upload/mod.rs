//! Takes an array or a table from a client, and deals it out to the ranks as it comes.

#[cfg(feature = "parquet")]
mod table;

use std::collections::VecDeque;

use bytes::{Buf, Bytes, BytesMut};
use pcontainers::io::NpyStart;
use serde_json::Value;

use super::catalog::{Catalog, Claim};
use super::commands::Pending;
use super::front::Front;
use crate::data::{Description, Form, planned_counts};
use crate::http::{Refusal, Request};

/// So many pieces of one upload may be on their way to the ranks.
const WINDOW: usize = 8;
/// An upload that needs at most this share of the free memory gets it at once, which is quicker. A larger one gets it as
/// its bytes arrive, so that slow clients can never hold all the memory.
const SMALL_SHARE: u64 = 8;
/// Enough to tell the format.
const MAGIC_BYTES: usize = 6;

pub(super) async fn put(
    front: &Front,
    name: &str,
    request: &mut Request,
) -> Result<Value, Refusal> {
    Catalog::check_name(name)?;
    let is_temporary = request.parameter("temporary")?.map_or(Ok(false), str::parse);
    let is_temporary =
        is_temporary.map_err(|_| Refusal::bad_request("`temporary` is true or false"))?;
    front.catalog.check_room(
        "the upload",
        request.len().unwrap_or(0),
        front.jobs.running_bytes(),
    )?;

    let mut start = BytesMut::new();
    while start.len() < MAGIC_BYTES
        && let Some(piece) = request.piece().await?
    {
        start.extend_from_slice(&piece);
    }
    let upload = match &start[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => array(front, start, request).await?,
        #[cfg(feature = "parquet")]
        [0xff, 0xff, 0xff, 0xff, ..] => table::receive(front, start.freeze(), request).await?,
        #[cfg(not(feature = "parquet"))]
        [0xff, 0xff, 0xff, 0xff, ..] => return Err(Refusal::bad_request(crate::data::NO_TABLES)),
        _ => {
            return Err(Refusal::bad_request(
                "the body must be a .npy file, or a table in Arrow's stream format",
            ));
        }
    };
    let (claim, description) = upload.finish().await?;
    let shown = front.catalog.insert(name.to_owned(), claim, description, None, is_temporary);
    if !is_temporary {
        front.news.notify_one();
    }
    Ok(shown)
}

/// Data that is on its way to the ranks. Dropping this frees what has arrived.
struct Upload<'a> {
    front: &'a Front,
    claim: Claim,
    /// What has been claimed, and has not arrived yet.
    ahead: u64,
    form: Form,
    pending: VecDeque<Pending<()>>,
}

impl<'a> Upload<'a> {
    /// `bytes` has what each rank will get.
    async fn begin(front: &'a Front, form: Form, bytes: &[usize]) -> Result<Self, Refusal> {
        let total = bytes.iter().sum::<usize>() as u64;
        front.catalog.check_room("the upload", total, front.jobs.running_bytes())?;
        let is_small = total
            <= front.catalog.free_bytes().saturating_sub(front.jobs.running_bytes()) / SMALL_SHARE;
        let (mut claim, ahead) = (front.catalog.claim(None), if is_small { total } else { 0 });
        claim.add(ahead);
        let begin = |(rank, &bytes)| {
            front.commands.begin(rank, claim.number(), form.clone(), bytes, is_small)
        };
        for begun in Vec::from_iter(bytes.iter().enumerate().map(begin)) {
            begun.value().await?;
        }
        Ok(Self { front, claim, ahead, form, pending: VecDeque::new() })
    }

    async fn append(&mut self, rank: usize, piece: Bytes) -> Result<(), Refusal> {
        let (Front { catalog, jobs, .. }, len) = (self.front, piece.len() as u64);
        if len > self.ahead {
            catalog.check_room(
                "the next piece of the upload",
                len - self.ahead,
                jobs.running_bytes(),
            )?;
            self.claim.add(len - self.ahead);
        }
        self.ahead = self.ahead.saturating_sub(len);
        self.pending.push_back(self.front.commands.append(rank, self.claim.number(), piece));
        self.wait_until(WINDOW).await
    }

    /// Waits until no more than so many pieces are on their way.
    async fn wait_until(&mut self, left: usize) -> Result<(), Refusal> {
        while self.pending.len() > left
            && let Some(oldest) = self.pending.pop_front()
        {
            oldest.value().await?;
        }
        Ok(())
    }

    async fn finish(mut self) -> Result<(Claim, Description), Refusal> {
        let sizes = (0..self.front.machine.ranks)
            .map(|rank| self.front.commands.size(rank, self.claim.number()));
        let (sizes, mut parts) = (Vec::from_iter(sizes), Vec::new());
        self.wait_until(0).await?;
        for size in sizes {
            parts.push(size.value().await?);
        }
        Ok((self.claim, Description { form: self.form, parts }))
    }
}

async fn array<'a>(
    front: &'a Front,
    mut start: BytesMut,
    request: &mut Request,
) -> Result<Upload<'a>, Refusal> {
    let head = loop {
        match NpyStart::parse(&start).map_err(Refusal::bad_request)? {
            Some(head) => break head,
            None => start.extend(
                request
                    .piece()
                    .await?
                    .ok_or_else(|| Refusal::bad_request("the .npy file ends inside its header"))?,
            ),
        }
    };
    let (element, shape, size) =
        (head.header.element, head.header.shape, head.header.element.size());
    let miscount = |found: &str| {
        Refusal::bad_request(format_args!(
            "the header says {shape:?} of {}, but {found} bytes follow",
            element.name()
        ))
    };
    // A length of 0 along one axis would hide any length along the others.
    let most = shape
        .iter()
        .try_fold(size, |bytes, &side| bytes.checked_mul(side.max(1)))
        .filter(|&bytes| bytes < 1 << 60);
    let total =
        most.map(|_| size * shape.iter().product::<usize>()).ok_or_else(|| miscount("fewer"))?;
    if let Some(len) =
        request.len().map(|len| len - head.len as u64).filter(|&len| len != total as u64)
    {
        return Err(miscount(&len.to_string()));
    }

    let mut left = Vec::from_iter(
        planned_counts(&shape, front.machine.ranks).into_iter().map(|count| count * size),
    );
    let form = Form::Array { element, shape: shape.clone(), is_fortran: head.is_fortran };
    let (mut upload, mut rank) = (Upload::begin(front, form, &left).await?, 0);
    start.advance(head.len);
    let (mut next, mut odd_bytes) = (Some(start.freeze()), BytesMut::new());
    while let Some(mut piece) = next {
        if head.is_big_endian {
            odd_bytes.extend_from_slice(&piece);
            let mut whole = odd_bytes.split_to(odd_bytes.len() / size * size);
            whole.chunks_mut(size).for_each(<[u8]>::reverse);
            piece = whole.freeze();
        }
        while !piece.is_empty() {
            rank =
                (rank..left.len()).find(|&rank| left[rank] > 0).ok_or_else(|| miscount("more"))?;
            let share = piece.split_to(piece.len().min(left[rank]));
            left[rank] -= share.len();
            upload.append(rank, share).await?;
        }
        next = request.piece().await?;
    }
    if left.iter().any(|&bytes| bytes > 0) || !odd_bytes.is_empty() {
        Err(miscount("fewer"))
    } else {
        Ok(upload)
    }
}
