//! One request from a server to its agent.

use std::io::{Error, Result};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{AUTHORIZATION, HOST};
use hyper::{Method, Request, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::{Connection, tls};

const TIME_LIMIT: Duration = Duration::from_secs(3);

/// It is an error unless the answer is a success.
pub(crate) async fn send(to: &Connection, method: Method, path: &str, body: String) -> Result<()> {
    let url: Uri = to.url.parse().map_err(Error::other)?;
    let (Some(host), Some(port)) = (url.host(), url.port_u16()) else {
        return Err(Error::other("the URL lacks its host or its port"));
    };
    let request =
        Request::builder().method(method).uri(path).header(HOST, format!("{host}:{port}"));
    let request = request
        .header(AUTHORIZATION, format!("Bearer {}", to.token))
        .body(Full::from(body))
        .map_err(Error::other)?;
    let host = host.trim_matches(['[', ']']);
    let sent = async {
        let socket = TcpStream::connect((host, port)).await?;
        match &to.certificate {
            None => exchange(socket, request).await,
            Some(certificate) => {
                let name = host.to_owned().try_into().map_err(Error::other)?;
                exchange(tls::connector(certificate)?.connect(name, socket).await?, request).await
            }
        }
    };
    tokio::time::timeout(TIME_LIMIT, sent).await?
}

async fn exchange(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    request: Request<Full<Bytes>>,
) -> Result<()> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(socket)).await.map_err(Error::other)?;
    // The connection ends when the sender is dropped.
    let (answer, _) = tokio::join!(
        async move { sender.send_request(request).await.map(|it| it.status()) },
        connection
    );
    match answer.map_err(Error::other)? {
        status if status.is_success() => Ok(()),
        status => Err(Error::other(format!("it answers {status}"))),
    }
}
