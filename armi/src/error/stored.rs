//! How an [`Error`] is serialised.
//!
//! Programs have saved errors, so the fields of [`Fields`] keep their names, types and order, and no
//! field can be added: armi's codec does not say where a value ends. In that codec, an error's
//! [`Origin`] therefore follows the text in `message`, after [`MARK`]. Other programs read the other
//! formats, so there it is left out.

use std::borrow::Cow;
use std::io;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Details, Error, ErrorKind, Origin};

/// JSON escapes a NUL, so the last mark in a message is the one that an origin follows.
const MARK: &str = "\0origin";

#[derive(Serialize, Deserialize)]
#[serde(rename = "Error")]
struct Stored<'a>(Fields<'a>);

#[derive(Serialize, Deserialize)]
#[serde(rename = "Details")]
struct Fields<'a> {
    kind: ErrorKind,
    message: Cow<'a, str>,
    rank: Option<usize>,
    lost: Cow<'a, [usize]>,
    is_common: bool,
}

/// As JSON, so that a later version can add fields.
#[derive(Serialize, Deserialize)]
struct StoredOrigin {
    causes: Vec<String>,
    /// By name, since std promises no numbers.
    io_kind: Option<String>,
    line: Option<String>,
}

/// Whether a format whose errors have this type is armi's codec.
fn is_codec<FormatError>() -> bool {
    typeid::of::<FormatError>() == typeid::of::<Error>()
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Details { kind, ref message, rank, ref lost, is_common, ref origin } = *self.0;
        let message = if is_codec::<S::Error>() { join(message, origin) } else { message.into() };
        Stored(Fields { kind, message, rank, lost: lost.into(), is_common }).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Fields { kind, message, rank, lost, is_common } = Stored::deserialize(deserializer)?.0;
        let parts = if is_codec::<D::Error>() { split(&message) } else { None };
        let (message, origin) = parts.unwrap_or_else(|| (message.into_owned(), Origin::default()));
        Ok(Self(Box::new(Details { kind, message, rank, lost: lost.into(), is_common, origin })))
    }
}

fn join<'a>(message: &'a str, origin: &Origin) -> Cow<'a, str> {
    if origin.is_empty() && split(message).is_none() {
        return message.into();
    }
    let stored = StoredOrigin {
        causes: origin.causes().map(str::to_owned).collect(),
        io_kind: origin.io_kind.map(|kind| format!("{kind:?}")),
        line: origin.line.clone(),
    };
    let json = serde_json::to_string(&stored).expect("texts can be written as JSON");
    format!("{message}{MARK}{json}").into()
}

fn split(joined: &str) -> Option<(String, Origin)> {
    let (message, json) = joined.rsplit_once(MARK)?;
    let StoredOrigin { causes, io_kind, line } = serde_json::from_str(json).ok()?;
    let mut origin = Origin::default();
    (origin.io_kind, origin.line) = (io_kind.as_deref().map(io_kind_named), line);
    origin.set_causes(causes);
    Some((message.to_owned(), origin))
}

fn io_kind_named(name: &str) -> io::ErrorKind {
    use io::ErrorKind::{InvalidData, Other, UnexpectedEof, Unsupported, WriteZero};
    // The system's codes also lead to the kinds that stable Rust has no name for.
    let of_system = (1..256).map(|code| io::Error::from_raw_os_error(code).kind());
    let mut all =
        [InvalidData, Other, UnexpectedEof, Unsupported, WriteZero].into_iter().chain(of_system);
    all.find(|kind| format!("{kind:?}") == name).unwrap_or(Other)
}
