//! Makes records of rows. Only [`Records`] knows their type, so the rest is compiled once.

use std::marker::PhantomData;

use csv::ByteRecord;
use serde::de::DeserializeOwned;

use super::Csv;
use super::decode::{Fields, Outcome};
use super::row::{Cell, Row};
use super::shape::{Request, Shape};
use super::value::Spelling;

/// Where the records go.
pub(super) trait Records {
    fn request(&self) -> Request;

    /// Makes a record, and hands it on if it is to be kept. The inner result is the receiver's.
    fn decode(&mut self, fields: &mut Fields<'_, '_>, keep: bool) -> Outcome<armi::Result<()>>;
}

/// A closure that receives records.
pub(super) struct Receiver<T, F>(F, PhantomData<fn(T)>);

impl<T, F: FnMut(T) -> armi::Result<()>> Receiver<T, F> {
    pub fn new(f: F) -> Self {
        Receiver(f, PhantomData)
    }
}

impl<T: DeserializeOwned, F: FnMut(T) -> armi::Result<()>> Records for Receiver<T, F> {
    fn request(&self) -> Request {
        Request::of::<T>()
    }

    fn decode(&mut self, fields: &mut Fields<'_, '_>, keep: bool) -> Outcome<armi::Result<()>> {
        let record = T::deserialize(fields)?;
        Ok(if keep { self.0(record) } else { Ok(()) })
    }
}

pub(super) struct Decoder<'a> {
    pub request: Request,
    records: Box<dyn Records + 'a>,
    spelling: Spelling,
}

impl<'a> Decoder<'a> {
    pub fn new(settings: &Csv, records: Box<dyn Records + 'a>) -> Self {
        let spelling = Spelling::new(settings.decimal_comma, settings.null.clone());
        Decoder { request: records.request(), records, spelling }
    }

    /// `None` if `names` are a struct's fields in their order, so that there is nothing to look up.
    pub fn names_to_match<'n>(&self, names: Option<&'n ByteRecord>) -> Option<&'n ByteRecord> {
        let Shape::Struct(fields) = self.request.shape else { return names };
        names.filter(|names| !names.iter().eq(fields.iter().map(|field| field.as_bytes())))
    }

    /// Hands on the record in `cells`, if it is a good one. `text` is `bytes`, or else empty.
    #[inline]
    pub fn decode_quickly(
        &mut self,
        bytes: &[u8],
        text: &str,
        cells: &[Cell],
        names: Option<&ByteRecord>,
    ) -> Option<armi::Result<()>> {
        let mut fields = Fields::new(bytes, text, cells, names, &mut self.spelling);
        self.records.decode(&mut fields, true).ok()
    }

    /// Makes a record of the first `width` fields, or says what is wrong with them.
    pub fn decode(
        &mut self,
        row: &Row,
        width: usize,
        names: Option<&ByteRecord>,
        keep: bool,
    ) -> Outcome<armi::Result<()>> {
        loop {
            let known = self.spelling.nulls_learnt();
            let cells = &row.cells()[..width];
            let mut fields = Fields::new(row.bytes(), "", cells, names, &mut self.spelling);
            let outcome = self.records.decode(&mut fields, keep);
            if outcome.is_ok() || self.spelling.nulls_learnt() == known {
                return outcome;
            }
        }
    }

    /// Whether `row` makes a record when its fields go by position.
    pub fn takes(&mut self, row: &Row) -> bool {
        self.decode(row, row.width(), None, false).is_ok()
    }

    /// Whether `row` has the names of a struct in the place of that struct, as the header of a tuple
    /// such as `(String, Sale)` has.
    pub fn is_named_by(&mut self, row: &Row) -> bool {
        let mut fields = Fields::new(row.bytes(), "", row.cells(), None, &mut self.spelling);
        fields.look_for_names();
        _ = self.records.decode(&mut fields, false);
        fields.has_found_names()
    }
}
