//! Accepts connections, and lets in the requests that have the token.

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use armi::{Error, ErrorKind, Result};
use hyper::header::AUTHORIZATION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use subtle::ConstantTimeEq;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::{Answer, Connection, Refusal, Request, random_hex, tls};
use crate::ListenOptions;

const MOST_HEADER_BYTES: usize = 16 << 10;
const TOKEN_BYTES: usize = 32;
const BACKLOG: u32 = 1024;
/// So many refused connections at a time are kept for a moment, so that their clients can read why.
const MOST_LINGERING: usize = 64;

/// One thread does all HTTP.
pub(crate) fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("armi-http")
        .enable_all()
        .build()
}

pub(crate) struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    connection: Connection,
    idle: Duration,
    max_connections: usize,
}

impl Listener {
    /// Call it inside the runtime.
    pub fn bind(options: &ListenOptions) -> Result<Self> {
        let refuse = |cause: String| Error::new(ErrorKind::Setup, cause).on_every_member();
        let (address, files) =
            (options.listen, options.tls_certificate.as_ref().zip(options.tls_key.as_ref()));
        if !address.ip().is_loopback() && files.is_none() && !options.insecure {
            return Err(refuse(format!(
                "{address} is no loopback address, so it needs --tls-certificate and --tls-key, or else --insecure"
            )));
        }
        let tls = files.map(|(certificate, key)| tls::acceptor(certificate, key)).transpose();
        let (tls, certificate) = tls.map_err(|cause| refuse(cause.to_string()))?.unzip();
        let socket = listen(address)
            .map_err(|cause| refuse(format!("cannot listen on {address}: {cause}")))?;

        let bound = socket.local_addr()?;
        let place = match &options.host {
            Some(host) => format!("{host}:{}", bound.port()),
            None if bound.ip().is_unspecified() => {
                format!("{}:{}", rustix::system::uname().nodename().to_string_lossy(), bound.port())
            }
            None => bound.to_string(),
        };
        let url = format!("{}://{place}", if tls.is_some() { "https" } else { "http" });
        let connection = Connection { url, token: random_hex(TOKEN_BYTES)?, certificate };
        let idle = Duration::from_secs(options.idle_seconds.into());
        Ok(Self {
            socket,
            tls,
            connection,
            idle,
            max_connections: options.max_connections as usize,
        })
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Serves for ever.
    pub async fn serve<F>(self, route: impl Fn(Request) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<Answer, Refusal>> + Send + 'static,
    {
        let Self { socket, tls, connection, idle, max_connections } = self;
        let gate = Arc::new(Gate { token: connection.token, idle, route });
        let [places, lingering] =
            [max_connections, MOST_LINGERING].map(|most| Arc::new(Semaphore::new(most)));
        loop {
            let Ok((socket, _)) = socket.accept().await else {
                // Most likely no file descriptor is free just now.
                sleep(Duration::from_millis(20)).await;
                continue;
            };
            let Ok(place) = places.clone().try_acquire_owned() else {
                if tls.is_none() {
                    turn_away(socket, max_connections, &lingering);
                }
                continue;
            };
            _ = socket.set_nodelay(true);
            // This ends a connection whose client does not take what it has asked for.
            _ = rustix::net::sockopt::set_tcp_user_timeout(&socket, idle.as_millis() as u32);
            let (gate, tls) = (gate.clone(), tls.clone());
            tokio::spawn(async move {
                match tls {
                    None => gate.serve(socket).await,
                    Some(tls) => {
                        if let Ok(Ok(socket)) = timeout(idle, tls.accept(socket)).await {
                            gate.serve(socket).await;
                        }
                    }
                }
                drop(place);
            });
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn turn_away(socket: TcpStream, most: usize, lingering: &Arc<Semaphore>) {
    let body = serde_json::json!({ "error": Refusal::busy(format_args!("all {most} connections are in use")) }).to_string();
    let head = format!(
        "HTTP/1.1 429 Too Many Requests\r\nconnection: close\r\ncontent-length: {}",
        body.len()
    );
    // A new socket has room for so little.
    let Ok(mut socket) = socket.into_std() else { return };
    _ = socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes());
    if let (Ok(place), Ok(mut socket)) =
        (lingering.clone().try_acquire_owned(), TcpStream::from_std(socket))
    {
        tokio::spawn(timeout(Duration::from_secs(1), async move {
            while let Ok(1..) = socket.read(&mut [0; 4096]).await {}
            drop(place);
        }));
    }
}

struct Gate<R> {
    token: String,
    idle: Duration,
    route: R,
}

impl<R: Fn(Request) -> F, F: Future<Output = Result<Answer, Refusal>>> Gate<R> {
    async fn serve(&self, socket: impl AsyncRead + AsyncWrite + Unpin) {
        let answer = |request| async move {
            let request = Request::new(request, self.idle);
            let outcome = match self.admit(&request) {
                Ok(()) => (self.route)(request).await,
                Err(refusal) => Err(refusal),
            };
            Ok::<_, Infallible>(outcome.unwrap_or_else(Refusal::into_answer))
        };
        let mut settings = http1::Builder::new();
        settings.timer(TokioTimer::new()).header_read_timeout(self.idle);
        // A connection that breaks is its client's business.
        _ = settings.serve_connection(TokioIo::new(socket), service_fn(answer)).await;
    }

    fn admit(&self, request: &Request) -> Result<(), Refusal> {
        let head = request.head();
        let fields: usize =
            head.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
        if fields + head.uri.path_and_query().map_or(0, |it| it.as_str().len()) > MOST_HEADER_BYTES
        {
            return Err(Refusal::long_headers(format_args!(
                "the URL and the headers may have {MOST_HEADER_BYTES} bytes"
            )));
        }
        let given = head
            .headers
            .get(AUTHORIZATION)
            .and_then(|value| value.as_bytes().split_at_checked("Bearer ".len()));
        match given {
            Some((scheme, token))
                if scheme.eq_ignore_ascii_case(b"Bearer ")
                    && token.ct_eq(self.token.as_bytes()).into() =>
            {
                Ok(())
            }
            _ => Err(Refusal::unauthorized(
                "send the header `Authorization: Bearer TOKEN`, with the token in the connection file, which is new at each start",
            )),
        }
    }
}
