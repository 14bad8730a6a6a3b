//! What an error keeps of where it came from, and how it is stored.

use std::error::Error as _;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};

use anyhow::{Context, anyhow};
use armi::{Error, ErrorKind, Group, Result, codec};
use serde::{Deserialize, Serialize};

use crate::support::{assert_names_lines, last, next, times_line_is_named};

fn denied() -> Result<()> {
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "keep out"))? // line: denied
}

fn with_everything() -> Error {
    Error::wrap(denied().context("cannot read the mesh").context("cannot start").unwrap_err())
}

fn causes(error: &Error) -> Vec<String> {
    std::iter::successors(error.source(), |&cause| cause.source())
        .map(|it| it.to_string())
        .collect()
}

#[track_caller]
fn assert_has_everything(error: &Error) {
    assert_eq!((error.kind(), error.message()), (ErrorKind::Io, "cannot start"));
    assert_eq!(error.io_kind(), Some(io::ErrorKind::PermissionDenied));
    assert_eq!(causes(error), ["cannot read the mesh", "keep out"]);
    assert_eq!(times_line_is_named(error, "denied"), 1);
}

#[test]
fn an_error_is_one_pointer_and_has_its_auto_traits() {
    fn size<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Clone + Eq + 'static>() -> usize {
        size_of::<T>()
    }
    assert_eq!(size::<Result<()>>(), size_of::<usize>());
}

#[test]
fn a_question_mark_names_its_line() {
    let parse = |text: &str| -> Result<u8> { Ok(text.parse()?) }; // line: parse
    assert_names_lines(&parse("x").unwrap_err(), &["parse"]);
    assert_names_lines(&denied().unwrap_err(), &["denied"]);
    assert_eq!(denied().unwrap_err().message(), "keep out");
    let through_std = "".parse::<u8>().map_err(Error::from).unwrap_err();
    assert_eq!(through_std.to_string(), "cannot parse integer from empty string");
}

#[test]
fn debug_prints_the_chain_and_display_leaves_it_to_source() {
    let error = with_everything();
    assert_has_everything(&error);
    assert!(error.to_string().starts_with("cannot start, at "), "{error}");
    let full = format!("{error:?}");
    assert!(full.starts_with("cannot start: cannot read the mesh: keep out, at "), "{full}");
    assert_eq!(full, format!("{error:#}"));
    assert_eq!(format!("{:#}", anyhow::Error::from(error)).matches("keep out").count(), 1);
}

#[test]
fn a_question_mark_keeps_the_chain_inside_an_io_error() {
    let inner = anyhow!("bad magic").context("bad header");
    let error = Error::from(io::Error::new(io::ErrorKind::InvalidData, inner));
    assert_eq!((error.message(), causes(&error)), ("bad header", vec!["bad magic".to_owned()]));
}

#[test]
fn what_a_message_quotes_is_not_repeated() {
    let cause = denied().unwrap_err();
    let error = Error::other(format_args!("mesh.dat: {cause}")).with_source(cause);
    assert_eq!(format!("{error:?}").matches("keep out").count(), 1);
    assert_eq!(times_line_is_named(&error, "denied"), 1);
    assert_eq!(
        (error.kind(), error.io_kind()),
        (ErrorKind::Other, Some(io::ErrorKind::PermissionDenied))
    );
    assert_eq!(causes(&Error::other("line 15").with_source("5")), ["5"]);
}

#[test]
fn a_chain_that_leads_in_a_circle_is_cut() {
    #[derive(Debug)]
    struct Circle(bool);
    impl std::fmt::Display for Circle {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.0.fmt(f)
        }
    }
    impl std::error::Error for Circle {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(if self.0 { &Circle(false) } else { &Circle(true) })
        }
    }
    assert_eq!(causes(&Error::wrap(Circle(true))).len(), 64);
}

#[test]
fn equality_ignores_the_origin() {
    assert_eq!(with_everything(), Error::new(ErrorKind::Io, "cannot start"));
    assert_ne!(with_everything(), Error::other("cannot start"));
    assert_ne!(with_everything(), Error::new(ErrorKind::Io, "cannot stop"));
    assert_ne!(with_everything(), with_everything().on_every_member());
}

#[test]
fn every_io_kind_survives_the_codec() -> Result<()> {
    use io::ErrorKind::*;
    let of_system = (1..140).map(io::Error::from_raw_os_error);
    let named =
        [InvalidInput, InvalidData, WriteZero, UnexpectedEof, Unsupported, OutOfMemory, Other];
    for cause in of_system.chain(named.map(io::Error::from)) {
        let kind = cause.kind();
        assert_eq!(
            codec::unpack::<Error>(&codec::to_bytes(&Error::from(cause))?)?.io_kind(),
            Some(kind)
        );
    }
    Ok(())
}

/// The type as the first release declares it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Released(Box<ReleasedDetails>);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct ReleasedDetails {
    kind: ErrorKind,
    message: String,
    rank: Option<usize>,
    lost: Vec<usize>,
    is_common: bool,
}

#[test]
fn the_releases_bytes_and_json_load_and_are_written_unchanged() -> Result<()> {
    const BYTES: &[u8] = b"\x09\0\0\0\x04\0\0\0\0\0\0\0gone\x01\x02\0\0\0\0\0\0\0\
        \x01\0\0\0\0\0\0\0\x05\0\0\0\0\0\0\0\0";
    const JSON: &str = r#"{"kind":"Lost","message":"gone","rank":2,"lost":[5],"is_common":false}"#;
    let released: Released = serde_json::from_str(JSON).unwrap();
    assert_eq!(codec::to_bytes(&released)?, BYTES);

    // What follows an error must not be taken for a part of it.
    let (error, after): (Error, u8) = codec::unpack(&[BYTES, &[7]].concat())?;
    assert_eq!((error.kind(), error.to_string(), after), (ErrorKind::Lost, "gone".to_owned(), 7));
    assert_eq!((error.rank(), error.lost_ranks(), error.io_kind()), (Some(2), &[5][..], None));
    assert_eq!(codec::to_bytes(&error)?, BYTES);
    assert_eq!(serde_json::from_str::<Error>(JSON).unwrap(), error);
    assert_eq!(serde_json::to_string(&error.with_source(with_everything())).unwrap(), JSON);
    Ok(())
}

#[test]
fn a_message_that_looks_like_a_stored_origin_stays_a_message() -> Result<()> {
    let stored: Released = codec::unpack(&codec::to_bytes(&with_everything())?)?;
    for text in [&stored.0.message, &stored.0.message[..20]] {
        let back: Error = codec::unpack(&codec::to_bytes(&Error::other(text))?)?;
        assert_eq!((back.message(), back.io_kind()), (text, None));
    }
    Ok(())
}

fn calls_and_collectives_carry_the_origin(world: &Group) -> Result<()> {
    assert_has_everything(&world.register(()).sync_rmi(
        next(world),
        |(), ()| with_everything(),
        (),
    )?);
    let own = if world.rank() == last(world) { Err(with_everything()) } else { Ok(()) };
    assert_has_everything(&world.first_error(own.clone())?.unwrap_err());
    assert_has_everything(&world.contain(|_| own).unwrap_err());
    Ok(())
}

fn the_error_of_a_run_keeps_its_origin_in_every_process(setup: &testkit::Setup) {
    let error = setup.failure(|world| {
        if world.rank() == last(world) { Err(with_everything()) } else { world.fence() }
    });
    assert_has_everything(&error);
}

testkit::everywhere!(
    calls_and_collectives_carry_the_origin,
    the_error_of_a_run_keeps_its_origin_in_every_process
);
