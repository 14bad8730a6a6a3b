//! How errors of other types become an [`Error`].

use std::error::Error as StdError;
use std::panic::Location;
use std::path::Path;
use std::{io, iter};

use super::origin::MOST_CAUSES;
use super::{Error, ErrorKind, Site};

type Link<'a> = &'a (dyn StdError + 'static);

/// An error that [`try_run`](crate::try_run) and [`Error::wrap`] accept. You never implement it.
///
/// | Accepted | For example |
/// |---|---|
/// | every [`std::error::Error`] | `io::Error`, an enum made with thiserror, armi's own [`Error`] |
/// | whatever lends one through `AsRef` | `anyhow::Error`, `Box<dyn Error + Send + Sync>` |
/// | other boxes, and texts | `Box<dyn Error>`, `Box<dyn Error + Send>`, `String`, `&str` |
///
/// The compiler infers `Family`, which only keeps those three rows apart. A generic function of your
/// own passes it on:
///
/// ```
/// use armi::{AnyError, Group, Runtime};
///
/// fn on_two_threads<E: AnyError<Family>, Family>(program: fn(&Group) -> Result<(), E>) -> bool {
///     Runtime::threads(2).try_run(program).is_ok()
/// }
/// assert!(!on_two_threads(|_| Err("out of cheese")));
/// ```
#[diagnostic::on_unimplemented(
    message = "armi cannot use `{Self}` as an error",
    note = "implement `std::error::Error` for it, or turn it into a `String`"
)]
pub trait AnyError<Family>: sealed::Lend<Family> {}

impl<E: sealed::Lend<Family>, Family> AnyError<Family> for E {}

mod sealed {
    use super::{Link, StdError};

    pub enum Standard {}
    pub enum Report {}
    pub enum Listed {}

    pub trait Lend<Family> {
        fn lend<R>(&self, f: impl FnOnce(Link<'_>) -> R) -> R;
    }

    impl<E: StdError + 'static> Lend<Standard> for E {
        fn lend<R>(&self, f: impl FnOnce(Link<'_>) -> R) -> R {
            f(self)
        }
    }

    // Not through `Into<Box<dyn Error>>`, whose box hides the type of anyhow's outermost error.
    impl<E: AsRef<dyn StdError + Send + Sync>> Lend<Report> for E {
        fn lend<R>(&self, f: impl FnOnce(Link<'_>) -> R) -> R {
            f(self.as_ref())
        }
    }

    macro_rules! listed {
        ($($kind:ty => |$error:ident| $link:expr;)*) => {$(
            impl Lend<Listed> for $kind {
                fn lend<R>(&self, f: impl FnOnce(Link<'_>) -> R) -> R {
                    let $error = self;
                    f($link)
                }
            }
        )*};
    }

    listed! {
        Box<dyn StdError> => |error| &**error;
        Box<dyn StdError + Send> => |error| &**error;
        String => |text| &*Box::<dyn StdError>::from(text.as_str());
        &str => |text| &*Box::<dyn StdError>::from(*text);
    }
}

impl Error {
    /// Converts an error of any type, and keeps its chain of causes and its [`io_kind`](Self::io_kind).
    ///
    /// The [`kind`](Self::kind) is that of the first error in the chain that `?` would convert, and
    /// otherwise [`Other`](ErrorKind::Other). If the chain holds one of armi's errors, its rank and its
    /// lost ranks are kept too. So a loss is still a loss after it has been through an `anyhow::Error`.
    ///
    /// ```
    /// use anyhow::Context;
    ///
    /// let read = std::fs::read("mesh.dat").context("cannot load the mesh");
    /// let error = read.map_err(armi::Error::wrap).unwrap_err();
    /// assert_eq!(error.kind(), armi::ErrorKind::Io);
    /// assert!(format!("{error:?}").starts_with("cannot load the mesh: No such file"));
    /// ```
    #[cold]
    pub fn wrap<Family>(error: impl AnyError<Family>) -> Self {
        error.lend(Self::from_chain)
    }

    /// Makes `source` the cause of this error, in place of any earlier one. The error takes over its
    /// [`io_kind`](Self::io_kind), and keeps its own [`kind`](Self::kind). A cause whose text the
    /// message already quotes is not printed again.
    ///
    /// ```
    /// let cause = std::fs::read("mesh.dat").unwrap_err();
    /// let error = armi::Error::other("cannot load the mesh").with_source(cause);
    /// assert_eq!(error.to_string(), "cannot load the mesh");
    /// assert!(format!("{error:?}").starts_with("cannot load the mesh: No such file"));
    /// ```
    #[cold]
    #[must_use]
    pub fn with_source<Family>(self, source: impl AnyError<Family>) -> Self {
        source.lend(|source| self.caused_by(source))
    }

    fn from_chain(top: Link<'_>) -> Self {
        let mut error = match chain(top).find_map(|link| link.downcast_ref::<Self>()) {
            Some(ours) => ours.clone(),
            None => Self::new(chain(top).find_map(kind_of).unwrap_or(ErrorKind::Other), ""),
        };
        (error.0.message, error.0.origin) = (text_of(top), Default::default());
        error.caused_by(top)
    }

    fn caused_by(mut self, source: Link<'_>) -> Self {
        let (message, origin) = (&self.0.message, &mut self.0.origin);
        let (mut causes, mut above) = (Vec::new(), message.clone());
        for text in chain(source).map(text_of) {
            // Many errors both print their source and return it.
            if !quotes(&above, &text) {
                above.clone_from(&text);
                causes.push(text);
            }
        }
        let ours = || chain(source).filter_map(|link| link.downcast_ref::<Self>());
        let line = ours().find_map(|error| error.0.origin.line.clone());
        let is_new = |line: &String| !causes.iter().chain([message]).any(|it| it.contains(line));
        origin.line = origin.line.take().or(line.filter(is_new));
        origin.io_kind = chain(source).find_map(io_kind_of).or(origin.io_kind);
        origin.set_causes(causes);
        self
    }

    #[cold]
    fn converted(kind: ErrorKind, source: Link<'_>, site: Site) -> Self {
        let mut error = Self::new(kind, source).caused_by(source);
        // `map_err(Error::from)` is called from a line of std's, which would help nobody.
        if !Path::new(site.file()).ends_with("core/src/ops/function.rs") {
            error.0.origin.line.get_or_insert_with(|| site.to_string());
        }
        error
    }
}

fn chain(top: Link<'_>) -> impl Iterator<Item = Link<'_>> {
    iter::successors(Some(top), |&link| link.source()).take(MOST_CAUSES + 1)
}

fn text_of(link: Link<'_>) -> String {
    link.downcast_ref::<Error>().map_or_else(|| link.to_string(), |ours| ours.0.message.clone())
}

/// Whether `text` stands in `message` as whole words.
fn quotes(message: &str, text: &str) -> bool {
    message.match_indices(text).any(|(at, _)| {
        !message[..at].ends_with(char::is_alphanumeric)
            && !message[at + text.len()..].starts_with(char::is_alphanumeric)
    })
}

fn io_kind_of(link: Link<'_>) -> Option<io::ErrorKind> {
    let of_ours = || link.downcast_ref::<Error>()?.io_kind();
    link.downcast_ref::<io::Error>().map(io::Error::kind).or_else(of_ours)
}

macro_rules! convert {
    ($($kind:ident: $($source:ty),*;)*) => {
        $($(impl From<$source> for Error {
            #[track_caller]
            fn from(source: $source) -> Self {
                Self::converted(ErrorKind::$kind, &source, Location::caller())
            }
        })*)*

        fn kind_of(link: Link<'_>) -> Option<ErrorKind> {
            $(if $(link.is::<$source>())||* {
                return Some(ErrorKind::$kind);
            })*
            None
        }
    };
}

convert! {
    Io: io::Error;
    Parse: std::num::ParseIntError, std::num::ParseFloatError, std::str::ParseBoolError;
    Parse: std::char::ParseCharError, std::net::AddrParseError;
    Parse: std::str::Utf8Error, std::string::FromUtf8Error;
}
