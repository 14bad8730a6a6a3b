//! The header of a `.npy` file: a magic string, a version, a length and a Python dictionary.
//!
//! It is parsed here because its claims must be checked before they are used: npyz allocates for
//! the length that a header claims, and multiplies its shape unchecked.

use std::io::Read;

use super::element::NpyType;
use crate::io::input::Input;
use crate::io::outcome::{Fault, quoted};

const MAGIC: &[u8] = b"\x93NUMPY";
/// That of an array of numbers needs less than 2 KiB, but may be padded.
const LONGEST: usize = 1 << 20;
/// NumPy's own limit.
pub(super) const MOST_AXES: usize = 64;
const ALIGNMENT: usize = 64;
const CUT_SHORT: &str = "the file ends inside its header";

/// What a `.npy` file says of its array.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NpyHeader {
    /// The type of the elements.
    pub element: NpyType,
    /// The length along each axis. Empty for a single number.
    pub shape: Vec<usize>,
}

/// A header, and how the data lies after it.
pub(super) struct Head {
    pub header: NpyHeader,
    pub len: usize,
    pub big_endian: bool,
    pub fortran_order: bool,
    pub data: u64,
}

/// The number of elements in an array of this shape.
pub(super) fn elements(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1usize, |len, &side| len.checked_mul(side))
}

impl Head {
    pub fn read(input: &Input) -> Result<Self, Fault> {
        let (text, data) = Self::read_text(&mut input.at(0)?, Some(input.len))?;
        Self::parse(&text, data, Some(input.len - data))
    }

    /// Reads up to the data of a file of `len` bytes, and gives the dictionary and the data's offset.
    pub fn read_text(file: &mut dyn Read, len: Option<u64>) -> Result<(String, u64), Fault> {
        let mut start = Vec::new();
        file.take(10).read_to_end(&mut start)?;
        if let Some(2 | 3) = start.get(MAGIC.len()) {
            file.take(2).read_to_end(&mut start)?;
        }
        let (text_start, text_len) = match start.strip_prefix(MAGIC) {
            Some(&[1, _, a, b]) => (10, u32::from_le_bytes([a, b, 0, 0]) as usize),
            Some(&[2 | 3, _, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            Some(&[major @ (0 | 4..), minor, ..]) => {
                return Err(Fault::in_file(format!("version {major}.{minor} of .npy is unknown")));
            }
            Some(_) => return Err(Fault::in_file(CUT_SHORT)),
            None => return Err(Fault::in_file("this is no .npy file: it lacks the magic string")),
        };
        let data = text_start + text_len as u64;
        if len.is_some_and(|len| data > len) || text_len > LONGEST {
            let length = len.map_or(String::new(), |len| format!("the file has {len} and "));
            return Err(Fault::in_file(format!(
                "the header claims to be {text_len} bytes long, but {length}the limit is {LONGEST}"
            )));
        }
        let mut text = Vec::new();
        if file.take(text_len as u64).read_to_end(&mut text)? < text_len {
            return Err(Fault::in_file(CUT_SHORT));
        }
        Ok((String::from_utf8_lossy(&text).into_owned(), data))
    }

    /// An archive or a pipe has no `data_len` to check the shape against.
    pub fn parse(text: &str, data: u64, data_len: Option<u64>) -> Result<Self, Fault> {
        Self::from_dictionary(text, data, data_len).map_err(Fault::in_file)
    }

    fn from_dictionary(text: &str, data: u64, data_len: Option<u64>) -> Result<Self, String> {
        let lacks = |key| format!("the header has no valid '{key}': {}", quoted(text.trim()));
        let descr = value_of("descr", text).ok_or_else(|| lacks("descr"))?;
        let descr = descr.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next());
        let known = "only booleans, integers and floats of up to 64 bits can";
        let descr = descr.ok_or_else(|| format!("an array of records cannot be read: {known}"))?;
        let element = NpyType::from_code(descr.trim_start_matches(['<', '>', '|', '=']))
            .ok_or_else(|| format!("elements of type {} cannot be read: {known}", quoted(descr)))?;
        let fortran_order = match value_of("fortran_order", text) {
            Some(value) if value.starts_with("True") => true,
            Some(value) if value.starts_with("False") => false,
            _ => return Err(lacks("fortran_order")),
        };
        let shape = value_of("shape", text).and_then(parse_shape).ok_or_else(|| lacks("shape"))?;
        if shape.len() > MOST_AXES {
            return Err(format!(
                "the array has {} axes, and the limit is {MOST_AXES}",
                shape.len()
            ));
        }
        let bytes = |len: usize| len as u128 * element.size() as u128;
        let fits = |&len: &usize| data_len.is_none_or(|data_len| bytes(len) == data_len.into());
        let len = elements(&shape).filter(fits).ok_or_else(|| {
            let (size, data_len) = (element.size(), data_len.map_or("fewer".into(), |n| n.to_string()));
            format!("the header says shape {shape:?} and {size} bytes an element, but {data_len} bytes follow")
        })?;
        let big_endian =
            descr.starts_with('>') || (cfg!(target_endian = "big") && !descr.starts_with('<'));
        Ok(Head { header: NpyHeader { element, shape }, len, big_endian, fortran_order, data })
    }
}

/// The text from the value of `key` on.
fn value_of<'a>(key: &str, dictionary: &'a str) -> Option<&'a str> {
    let after = dictionary.split_once(key)?.1.strip_prefix(['\'', '"'])?;
    Some(after.trim_start().strip_prefix(':')?.trim_start())
}

fn parse_shape(text: &str) -> Option<Vec<usize>> {
    let sides = text.strip_prefix('(')?.split_once(')')?.0.trim().split_terminator(',');
    // Python 2 wrote an L after long integers.
    sides.map(|side| side.trim().trim_end_matches('L').parse().ok()).collect()
}

/// Everything that a `.npy` file says before its first element. It is for programs that read or write the bytes
/// of the elements themselves.
///
/// ```
/// use pcontainers::io::{NpyStart, NpyType};
///
/// let bytes = NpyStart::to_bytes(NpyType::F64, &[2, 3], false);
/// let start = NpyStart::parse(&bytes)?.expect("the start is whole");
/// assert_eq!((start.header.shape, start.len), (vec![2, 3], bytes.len()));
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NpyStart {
    /// The type and the shape.
    pub header: NpyHeader,
    /// Whether the first index changes fastest, and not the last.
    pub is_fortran: bool,
    /// Whether an element's highest byte comes first.
    pub is_big_endian: bool,
    /// The number of bytes before the first element.
    pub len: usize,
}

impl NpyStart {
    /// Parses the first `bytes` of a file. Returns `None` if more bytes are needed. Local.
    pub fn parse(mut bytes: &[u8]) -> armi::Result<Option<Self>> {
        let head = Head::read_text(&mut bytes, None)
            .and_then(|(text, data)| Head::parse(&text, data, None));
        match head {
            Ok(Head { header, big_endian, fortran_order, data, .. }) => Ok(Some(Self {
                header,
                is_fortran: fortran_order,
                is_big_endian: big_endian,
                len: data as usize,
            })),
            Err(fault) if fault.cause == CUT_SHORT => Ok(None),
            Err(fault) => Err(armi::Error::new(fault.kind, fault.cause)),
        }
    }

    /// Returns the bytes with which NumPy would start a file of little-endian elements. The shape may have at most
    /// 64 axes. Local.
    pub fn to_bytes(element: NpyType, shape: &[usize], is_fortran: bool) -> Vec<u8> {
        let order = if element.size() == 1 { '|' } else { '<' };
        let sides: Vec<_> = shape.iter().map(usize::to_string).collect();
        let shape = sides.join(", ") + if sides.len() == 1 { "," } else { "" };
        let (code, fortran) = (element.code(), if is_fortran { "True" } else { "False" });
        let text = format!(
            "{{'descr': '{order}{code}', 'fortran_order': {fortran}, 'shape': ({shape}), }}"
        );
        let before = MAGIC.len() + 4;
        let len = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
        let padded = format!("{text:0$}\n", len - 1);
        [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), padded.as_bytes()].concat()
    }
}
