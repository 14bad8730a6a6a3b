//! Tells a program, when it reads a file, that its type of record needs the wrapper.
//!
//! The codec would say so only when a record first travels. That may be hours later, and on one
//! location it is never.

use std::any::type_name;
use std::fmt::Display;

use armi::{Error, Group, Result};
use serde::de::DeserializeOwned;

use crate::io::warning::warn;
use crate::saved::{UntypedPart, untyped_part};

/// Fails if records of type `T` cannot be sent. Local, with the same outcome on every member.
#[track_caller]
pub(in crate::io) fn check_sendable<T: DeserializeOwned>(input: &dyn Display) -> Result<()> {
    match untyped_part::<T>() {
        Some(part) => Err(unsendable(input, type_name::<T>(), &part)),
        None => Ok(()),
    }
}

/// As [`check_sendable`], for a reader whose records a program may have kept where they were read.
#[track_caller]
pub(in crate::io) fn warn_if_unsendable<T: DeserializeOwned>(group: &Group, input: &dyn Display) {
    if group.rank() == 0
        && let Err(error) = check_sendable::<T>(input)
    {
        warn(error);
    }
}

#[track_caller]
fn unsendable(input: &dyn Display, record: &str, part: &UntypedPart) -> Error {
    let (culprit, remedy) = match part.fields.join(".") {
        field if field.is_empty() => ("it".to_owned(), "it"),
        field => (format!("its field `{field}`"), "that field or the whole record"),
    };
    let fault = match part.is_flattening {
        true => "has a field with serde's `flatten`",
        false => "holds a `serde_json::Value`, or uses serde's `tag` or `untagged`",
    };
    let cause = format!(
        "`{record}` cannot be sent between locations, because {culprit} {fault}. Wrap {remedy} in \
         `pcontainers::io::SelfDescribing`"
    );
    Error::misuse(format_args!("{input}: {cause}")).on_every_member()
}
