//! Turns a value into a row that reads back as it was.

use std::mem::take;

use serde::de::value::Error;
use serde::ser::{self, Error as _, Impossible, Serialize};

use super::Csv;
use super::formula::needs_guard;

type Name = &'static str;

/// Rows as text. A tuple, a struct or a sequence gives as many fields as it has, so they may nest.
pub(super) struct Encoder<'a> {
    settings: &'a Csv,
    separator: u8,
    text: Vec<u8>,
    /// How many fields the current row has.
    width: usize,
    /// Whether the row is a list of one item, which a reader of lists would split at a `|`.
    is_lone: bool,
    /// The struct's field that is being written.
    field: Option<Name>,
    /// The current row's columns so far, if they are wanted. One outside a struct has no name.
    names: Option<Vec<Option<Name>>>,
}

impl<'a> Encoder<'a> {
    pub fn new(settings: &'a Csv) -> Self {
        let separator = settings.separator.unwrap_or(b',');
        Encoder {
            settings,
            separator,
            text: Vec::new(),
            width: 0,
            is_lone: false,
            field: None,
            names: None,
        }
    }

    /// The name of each column of `row`.
    pub fn names_in(settings: &Csv, row: &impl Serialize) -> Result<Vec<Option<Name>>, Error> {
        let mut encoder = Encoder { names: Some(Vec::new()), ..Encoder::new(settings) };
        row.serialize(&mut encoder)?;
        Ok(encoder.names.unwrap_or_default())
    }

    pub fn width_of(settings: &Csv, row: &impl Serialize) -> Result<usize, Error> {
        let mut encoder = Encoder::new(settings);
        row.serialize(&mut encoder)?;
        Ok(encoder.width)
    }

    pub fn push_row(&mut self, row: &impl Serialize) -> Result<(), Error> {
        let start = self.text.len();
        row.serialize(&mut *self)?;
        self.end_row(start)
    }

    pub fn into_text(self) -> Vec<u8> {
        self.text
    }

    fn end_row(&mut self, start: usize) -> Result<(), Error> {
        if self.width == 1 && self.text.len() == start && self.settings.null.as_deref() == Some("")
        {
            let cause = "an empty null in a single column would be a blank line, which readers \
                         pass over: give `Csv::null` a text";
            return Err(Error::custom(cause));
        }
        // A row with no text at all would pass for a blank line. Where quotes tell a text from a null,
        // separators are enough to keep it from that.
        let width = take(&mut self.width).max(1);
        if self.text.len() - start < width && (width == 1 || self.settings.null.is_none()) {
            self.text.truncate(start);
            self.text.extend(vec![&b"\"\""[..]; width].join(&self.separator));
        }
        self.text.push(b'\n');
        Ok(())
    }

    fn start_field(&mut self) {
        if self.width > 0 {
            self.text.push(self.separator);
        }
        self.width += 1;
        if let Some(names) = &mut self.names {
            names.push(self.field);
        }
    }

    fn push_field(&mut self, field: &[u8]) -> Result<(), Error> {
        self.start_field();
        let guard = self.settings.guard_formulas && needs_guard(field);
        let is_like_null = self.settings.null.as_ref().is_some_and(|null| null.as_bytes() == field);
        let would_split = take(&mut self.is_lone) && field.contains(&b'|');
        if !guard && !is_like_null && !would_split && !needs_quotes(field, self.separator) {
            self.text.extend_from_slice(field);
            return Ok(());
        }
        self.text.extend(if guard { &b"\"'"[..] } else { b"\"" });
        for &byte in field {
            self.text.push(byte);
            if byte == b'"' {
                self.text.push(byte);
            }
        }
        self.text.push(b'"');
        Ok(())
    }

    fn start_container(&mut self) -> Result<&mut Self, Error> {
        match self.field.filter(|_| self.names.is_some()) {
            None => Ok(self),
            Some(field) => Err(Error::custom(format_args!(
                "the field `{field}` is a container inside a struct, so its columns have no names: \
                 set `Csv::columns`, or `Csv::header(false)`"
            ))),
        }
    }
}

/// Whether a reader could take any of `field` for a separator, padding, a comment or a preamble.
pub(super) fn needs_quotes(field: &[u8], separator: u8) -> bool {
    let is_mark = |byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\r' | b'\n');
    field.iter().any(|&byte| byte == separator || is_mark(byte))
        || matches!(field, [b' ' | b'#', ..] | [.., b' '])
        || field.starts_with(b"sep=")
        || field.starts_with("\u{feff}".as_bytes())
}

fn unsupported<T>(what: &str) -> Result<T, Error> {
    Err(Error::custom(format_args!("{what} cannot be written as CSV; JSON lines can hold it")))
}

macro_rules! numbers {
    ($library:ident: $($method:ident $number:ty),*) => {$(
        fn $method(self, number: $number) -> Result<(), Error> {
            self.push_field($library::Buffer::new().format(number).as_bytes())
        }
    )*};
}

impl ser::Serializer for &mut Encoder<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeStructVariant = Impossible<(), Error>;
    type SerializeMap = Impossible<(), Error>;

    numbers!(itoa: serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    numbers!(itoa: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    numbers!(itoa: serialize_u128 u128, serialize_i128 i128);
    numbers!(ryu: serialize_f32 f32, serialize_f64 f64);

    fn serialize_bool(self, flag: bool) -> Result<(), Error> {
        self.serialize_str(if flag { "true" } else { "false" })
    }

    fn serialize_char(self, letter: char) -> Result<(), Error> {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Result<(), Error> {
        self.push_field(text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Error> {
        self.push_field(bytes)
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.start_field();
        self.text.extend(self.settings.null.as_deref().unwrap_or_default().as_bytes());
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.serialize_str("")
    }

    fn serialize_unit_struct(self, name: Name) -> Result<(), Error> {
        self.serialize_str(name)
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Result<(), Error> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, v: &T) -> Result<(), Error> {
        v.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Self, Error> {
        self.is_lone = self.width == 0 && len == Some(1);
        self.start_container()
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        self.start_container()
    }

    fn serialize_tuple_struct(self, _: Name, _: usize) -> Result<Self, Error> {
        self.start_container()
    }

    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, Error> {
        self.start_container()
    }

    fn serialize_tuple_variant(self, name: Name, _: u32, variant: Name, _: usize) -> Unsupported {
        unsupported(&format!("the tuple variant `{name}::{variant}`"))
    }

    fn serialize_struct_variant(self, name: Name, _: u32, variant: Name, _: usize) -> Unsupported {
        unsupported(&format!("the struct variant `{name}::{variant}`"))
    }

    fn serialize_map(self, _: Option<usize>) -> Unsupported {
        unsupported("a row that is or holds a map, or that has a flattened field,")
    }
}

type Unsupported = Result<Impossible<(), Error>, Error>;

macro_rules! sequences {
    ($($sequence:ident $method:ident),*) => {$(
        impl ser::$sequence for &mut Encoder<'_> {
            type Ok = ();
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
                value.serialize(&mut **self)
            }

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

sequences!(SerializeSeq serialize_element, SerializeTuple serialize_element);
sequences!(SerializeTupleStruct serialize_field);

impl ser::SerializeStruct for &mut Encoder<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: Name, v: &T) -> Result<(), Error> {
        self.field = Some(name);
        v.serialize(&mut **self)
    }

    fn end(self) -> Result<(), Error> {
        self.field = None;
        Ok(())
    }
}
