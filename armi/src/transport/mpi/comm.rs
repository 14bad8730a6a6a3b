//! A communicator of our own, on which MPI returns its errors.

#![allow(unsafe_code)]

use std::ffi::c_int;

use mpi::ffi;

use super::request::{Pending, call, output};
use super::session::{is_finalized, outside_any_run, refusal};
use crate::error::Result;

/// The most bytes in one MPI message, whose counts are 32-bit.
pub(super) const MOST_BYTES: usize = 1 << 30;
const PART: c_int = MOST_BYTES as c_int;

#[derive(Debug)]
pub(crate) struct Comm {
    pub(super) raw: ffi::MPI_Comm,
    pub rank: usize,
    pub size: usize,
}

// SAFETY: a communicator is a handle that any thread may use, at the level that `Session` checks.
unsafe impl Send for Comm {}

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Min,
    Max,
    Sum,
}

impl Comm {
    /// Collective over `comm`.
    pub fn duplicate_of(comm: &impl mpi::traits::Communicator) -> Result<Self> {
        outside_any_run(|| {
            // SAFETY: MPI is running, so rsmpi's handle is valid while it is borrowed.
            unsafe {
                // Its collectives and its ranks would be about two different groups of processes.
                if output(|flag| call!(MPI_Comm_test_inter(comm.as_raw(), flag)))? != 0 {
                    return Err(refusal("a run cannot use an inter-communicator: merge it first"));
                }
                Self::duplicate_raw(comm.as_raw())
            }
        })
    }

    pub fn duplicate(&self) -> Result<Self> {
        // SAFETY: ours is valid until we drop it.
        unsafe { Self::duplicate_raw(self.raw) }
    }

    /// # Safety
    /// `raw` is a valid communicator.
    pub(super) unsafe fn duplicate_raw(raw: ffi::MPI_Comm) -> Result<Self> {
        // SAFETY: `MPI_Comm_dup` writes a new communicator.
        unsafe { Self::own(output(|new| call!(MPI_Comm_dup(raw, new)))?) }
    }

    /// The processes that share memory with this one, in the same order. Collective.
    pub fn node(&self) -> Result<Self> {
        // SAFETY: `MPI_Comm_split_type` writes a new communicator.
        unsafe {
            Self::own(output(|new| {
                call!(MPI_Comm_split_type(
                    self.raw,
                    ffi::RSMPI_COMM_TYPE_SHARED,
                    0,
                    ffi::RSMPI_INFO_NULL,
                    new
                ))
            })?)
        }
    }

    /// # Safety
    /// `raw` is valid, and nobody else frees it.
    unsafe fn own(raw: ffi::MPI_Comm) -> Result<Self> {
        // SAFETY: each function writes its output.
        unsafe {
            call!(MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            let (rank, size) = (
                output(|rank| call!(MPI_Comm_rank(raw, rank)))?,
                output(|size| call!(MPI_Comm_size(raw, size)))?,
            );
            Ok(Self { raw, rank: rank as usize, size: size as usize })
        }
    }

    /// Sends `bytes`, as several messages if they exceed [`MOST_BYTES`].
    pub(super) fn send(&self, to: usize, tag: usize, bytes: Vec<u8>) -> Result<Pending<u8>> {
        let length = bytes.len();
        // SAFETY: each send only reads its part.
        unsafe {
            Pending::start(bytes, length, PART, |part, count, request| {
                call!(MPI_Isend(
                    part.cast(),
                    count,
                    ffi::RSMPI_UINT8_T,
                    to as c_int,
                    tag as c_int,
                    self.raw,
                    request
                ))
            })
        }
    }

    /// Receives what one `send` of exactly `length` bytes sent.
    pub(super) fn receive(&self, from: usize, tag: usize, length: usize) -> Result<Pending<u8>> {
        // SAFETY: each receive fills its part, since `send` cuts the same parts, in order.
        unsafe {
            Pending::start(
                Vec::<u8>::with_capacity(length),
                length,
                PART,
                |part, count, request| {
                    call!(MPI_Irecv(
                        part.cast(),
                        count,
                        ffi::RSMPI_UINT8_T,
                        from as c_int,
                        tag as c_int,
                        self.raw,
                        request
                    ))
                },
            )
        }
    }

    /// Starts to combine everyone's `values`, item by item. Collective.
    pub fn start_all_reduce(&self, values: &[u64], reduction: Reduction) -> Result<Pending<u64>> {
        let count = values.len();
        // SAFETY: the buffer holds the result and then the input, and the operation stays in them.
        unsafe {
            let op = match reduction {
                Reduction::Min => ffi::RSMPI_MIN,
                Reduction::Max => ffi::RSMPI_MAX,
                Reduction::Sum => ffi::RSMPI_SUM,
            };
            // Signed, because some MPIs compare unsigned numbers as though they were.
            Pending::start(values.repeat(2), 2 * count, c_int::MAX, |both, _, request| {
                call!(MPI_Iallreduce(
                    both.add(count).cast(),
                    both.cast(),
                    count as c_int,
                    ffi::RSMPI_INT64_T,
                    op,
                    self.raw,
                    request
                ))
            })
        }
    }

    /// Combines everyone's `values`, which are below 2^63. Collective; waits.
    pub fn all_reduce<const N: usize>(
        &self,
        values: [u64; N],
        reduction: Reduction,
        meanwhile: &mut dyn FnMut() -> Result<bool>,
    ) -> Result<[u64; N]> {
        let result = self.start_all_reduce(&values, reduction)?.wait(meanwhile)?;
        Ok(std::array::from_fn(|index| result[index]))
    }

    /// Starts to overwrite everyone's `bytes` with the root's, which are as many. Collective.
    pub fn start_broadcast(&self, root: usize, bytes: Vec<u8>) -> Result<Pending<u8>> {
        let length = bytes.len();
        // SAFETY: each broadcast stays in its part.
        unsafe {
            Pending::start(bytes, length, PART, |part, count, request| {
                call!(MPI_Ibcast(
                    part.cast(),
                    count,
                    ffi::RSMPI_UINT8_T,
                    root as c_int,
                    self.raw,
                    request
                ))
            })
        }
    }

    /// The root's `bytes`. Collective; waits.
    pub fn broadcast(&self, root: usize, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let own = if self.rank == root { bytes.len() } else { 0 };
        let [length] = self.all_reduce([own as u64], Reduction::Max, &mut || Ok(false))?;
        bytes.resize(length as usize, 0);
        self.start_broadcast(root, bytes)?.wait(&mut || Ok(false))
    }

    /// At rank 0, everyone's `bytes` joined in order, over a tree. Collective; waits.
    pub fn concatenate(&self, mut bytes: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let idle = &mut || Ok(false);
        for distance in
            (0..usize::BITS).map(|bit| 1 << bit).take_while(|&distance| distance < self.size)
        {
            if self.rank & distance != 0 {
                self.send(self.rank - distance, 0, bytes.len().to_ne_bytes().into())?.wait(idle)?;
                return self.send(self.rank - distance, 0, bytes)?.wait(idle).map(|_| None);
            }
            if self.rank + distance < self.size {
                let length = bytemuck::pod_read_unaligned(
                    &self.receive(self.rank + distance, 0, 8)?.wait(idle)?,
                );
                bytes.extend(self.receive(self.rank + distance, 0, length)?.wait(idle)?);
            }
        }
        Ok(Some(bytes))
    }

    /// Frees the communicator. Collective. Just dropping one leaks it, which is right after a failure.
    pub fn free(mut self) -> Result<()> {
        if is_finalized()? {
            return Ok(());
        }
        // SAFETY: we own it, and do not use it again.
        unsafe { call!(MPI_Comm_free(&mut self.raw)) }
    }
}
