//! Requests, answers and refusals.

use std::fmt::Display;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Body, Frame, Incoming};
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::{Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;
use tokio::time::timeout;

const MOST_JSON_BYTES: usize = 1 << 20;
/// How long the rest of a refused body is read. Closing at once could make the client miss the refusal.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) type Answer = Response<Either<Full<Bytes>, Pieces>>;

/// Why a request or a job has failed. `kind` is for programs, and `message` for people.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Refusal {
    pub kind: &'static str,
    pub message: String,
    #[serde(skip)]
    status: StatusCode,
}

macro_rules! kinds {
    ($($kind:ident = $status:ident),*) => {
        impl Refusal {$(
            pub fn $kind(message: impl Display) -> Self {
                Self { kind: stringify!($kind), message: message.to_string(), status: StatusCode::$status }
            }
        )*}
    };
}

kinds!(
    bad_request = BAD_REQUEST,
    unauthorized = UNAUTHORIZED,
    not_found = NOT_FOUND,
    timeout = REQUEST_TIMEOUT,
    gone = GONE,
    too_large = PAYLOAD_TOO_LARGE,
    busy = TOO_MANY_REQUESTS,
    long_headers = REQUEST_HEADER_FIELDS_TOO_LARGE,
    failed = INTERNAL_SERVER_ERROR,
    stopping = SERVICE_UNAVAILABLE,
    memory = INSUFFICIENT_STORAGE
);

impl Refusal {
    pub fn into_answer(self) -> Answer {
        let mut answer = json(&serde_json::json!({ "error": self }));
        *answer.status_mut() = self.status;
        match self.status {
            StatusCode::UNAUTHORIZED => {
                answer.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            StatusCode::TOO_MANY_REQUESTS => answer.headers_mut().insert(RETRY_AFTER, 1.into()),
            _ => None,
        };
        answer
    }
}

pub(crate) fn json(value: &serde_json::Value) -> Answer {
    let mut answer = Response::new(Either::Left(format!("{value}\n").into()));
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    answer
}

/// An answer whose body is what is sent to the channel. An error there breaks the connection, so that the client
/// cannot take a part for the whole.
pub(crate) fn stream(
    content_type: &'static str,
    len: Option<usize>,
) -> (mpsc::Sender<io::Result<Bytes>>, Answer) {
    let (sender, receiver) = mpsc::channel(2);
    let mut answer = Response::new(Either::Right(Pieces(receiver)));
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    answer.headers_mut().extend(len.map(|len| (CONTENT_LENGTH, len.into())));
    (sender, answer)
}

pub(crate) struct Pieces(mpsc::Receiver<io::Result<Bytes>>);

impl Body for Pieces {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(context).map(|piece| Some(piece?.map(Frame::data)))
    }
}

/// A request whose token is right.
pub(crate) struct Request {
    head: Parts,
    /// `None` once it has ended, or has stalled.
    body: Option<Incoming>,
    idle: Duration,
}

impl Request {
    pub(super) fn new(request: hyper::Request<Incoming>, idle: Duration) -> Self {
        let (head, body) = request.into_parts();
        Self { head, body: Some(body).filter(|body| !body.is_end_stream()), idle }
    }

    pub(super) fn head(&self) -> &Parts {
        &self.head
    }

    /// The method, and the parts of the path after `/v1/`.
    pub fn route(&self) -> (String, Vec<String>) {
        let parts =
            self.head.uri.path().strip_prefix("/v1/").into_iter().flat_map(|path| path.split('/'));
        (self.head.method.to_string(), parts.map(str::to_owned).collect())
    }

    pub fn no_such_route(&self) -> Refusal {
        Refusal::not_found(format_args!(
            "there is no such route for {}; try GET /v1/problems",
            self.head.method
        ))
    }

    /// The value of the one parameter that this route takes in its URL.
    pub fn parameter(&self, name: &str) -> Result<Option<&str>, Refusal> {
        let Some(query) = self.head.uri.query() else { return Ok(None) };
        let value = query
            .strip_prefix(name)
            .and_then(|rest| rest.strip_prefix('='))
            .filter(|it| !it.contains('&'));
        value.map(Some).ok_or_else(|| {
            Refusal::bad_request(format_args!("the only parameter of this route is `{name}`"))
        })
    }

    /// The length that the client has announced for the body.
    pub fn len(&self) -> Option<u64> {
        self.head.headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
    }

    /// The next piece of the body, unless it has ended.
    pub async fn piece(&mut self) -> Result<Option<Bytes>, Refusal> {
        while let Some(mut body) = self.body.take() {
            let stalled = |_| {
                Refusal::timeout(format_args!("no more of the body has come for {:?}", self.idle))
            };
            let Some(frame) = timeout(self.idle, body.frame()).await.map_err(stalled)? else {
                break;
            };
            let frame = frame.map_err(|_| Refusal::bad_request("the body is cut short"))?;
            self.body = Some(body);
            if let Ok(piece) = frame.into_data() {
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }

    pub async fn json<T: DeserializeOwned>(&mut self) -> Result<T, Refusal> {
        let too_large = || {
            Refusal::too_large(format_args!(
                "JSON may have {MOST_JSON_BYTES} bytes; PUT larger inputs as data"
            ))
        };
        if self.len().is_some_and(|len| len > MOST_JSON_BYTES as u64) {
            return Err(too_large());
        }
        let mut text = Vec::new();
        while let Some(piece) = self.piece().await? {
            text.extend_from_slice(&piece);
            if text.len() > MOST_JSON_BYTES {
                return Err(too_large());
            }
        }
        serde_json::from_slice(&text)
            .map_err(|cause| Refusal::bad_request(format_args!("the JSON is wrong: {cause}")))
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if let Some((mut body, runtime)) =
            self.body.take().zip(tokio::runtime::Handle::try_current().ok())
        {
            runtime.spawn(timeout(
                LINGER,
                async move { while let Some(Ok(_)) = body.frame().await {} },
            ));
        }
    }
}
