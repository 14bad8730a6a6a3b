//! A stream's filters with their types hidden, so that the protocol handles only bytes.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;

use super::{DownFilter, Filter, Unchanged};
use crate::{Plain, Result, Wire, codec};

pub type Bytes = Plain<u8>;

/// What a stream's back ends receive and send.
#[derive(Clone, Copy, PartialEq)]
pub struct Types {
    id: TypeId,
    down: &'static str,
    up: &'static str,
}

impl Types {
    pub fn of<D: 'static, U: 'static>() -> Self {
        Self { id: TypeId::of::<(D, U)>(), down: type_name::<D>(), up: type_name::<U>() }
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` down and `{}` up", self.down, self.up)
    }
}

pub trait Filters {
    fn types(&self) -> Types;
    /// The name of the upward filter, unless it is recoverable.
    fn fragile_up(&self) -> Option<&'static str>;
    fn fragile_down(&self) -> Option<&'static str>;
    fn lift(&mut self, rank: usize, input: Box<dyn Any>) -> Result<Bytes>;
    fn merge(&mut self, wave: u64, packets: &[Bytes]) -> Result<Bytes>;
    fn finish(&mut self, packet: &[u8]) -> Result<Box<dyn Any>>;
    fn filter_down(&mut self, packet: Bytes, back_ends: &[usize]) -> Result<Option<Bytes>>;
}

struct Pair<F, G, D> {
    up: F,
    down: G,
    packet: PhantomData<D>,
}

/// Makes a location's own copy of the filters, from the packed pair `(F, G)`.
pub fn unpack_filters<F: Filter, G: DownFilter<D>, D: Wire>(
    bytes: &[u8],
) -> Result<Box<dyn Filters>> {
    let (up, down) = codec::unpack::<(F, G)>(bytes)?;
    Ok(Box::new(Pair { up, down, packet: PhantomData::<D> }))
}

impl<F: Filter, G: DownFilter<D>, D: Wire> Filters for Pair<F, G, D> {
    fn types(&self) -> Types {
        Types::of::<D, F::Input>()
    }

    fn fragile_up(&self) -> Option<&'static str> {
        (!F::RECOVERABLE).then(type_name::<F>)
    }

    fn fragile_down(&self) -> Option<&'static str> {
        (!G::RECOVERABLE).then(type_name::<G>)
    }

    fn lift(&mut self, rank: usize, input: Box<dyn Any>) -> Result<Bytes> {
        let input = input.downcast().expect("the type was checked when the stream was accepted");
        codec::to_bytes(&self.up.lift(rank, *input)?).map(Plain)
    }

    fn merge(&mut self, wave: u64, packets: &[Bytes]) -> Result<Bytes> {
        let packets = packets.iter().map(|bytes| codec::unpack(bytes));
        codec::to_bytes(&self.up.merge(wave, packets.collect::<Result<_>>()?)).map(Plain)
    }

    fn finish(&mut self, packet: &[u8]) -> Result<Box<dyn Any>> {
        Ok(Box::new(self.up.finish(codec::unpack(packet)?)))
    }

    fn filter_down(&mut self, packet: Bytes, back_ends: &[usize]) -> Result<Option<Bytes>> {
        if TypeId::of::<G>() == TypeId::of::<Unchanged>() {
            return Ok(Some(packet));
        }
        let filtered = self.down.filter(codec::unpack(&packet)?, back_ends);
        filtered.map(|packet| codec::to_bytes(&packet).map(Plain)).transpose()
    }
}
