"""Requests to one server or agent."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from ._errors import Error, Unreachable
from ._socket import PatientSocket

T = TypeVar("T")


@dataclass
class Body:
    """What a request sends, a piece at a time."""

    length: int
    pieces: Callable[[], Iterable[bytes | memoryview]]


class NotConnected(Unreachable):
    """Nothing has been sent."""


class Endpoint:
    """Any thread may use it. It keeps its connections open for later requests. `reread` reads its connection file."""

    def __init__(
        self, connection: Mapping[str, str], silence: float, reread: Callable[[], Mapping[str, str]] | None = None
    ) -> None:
        self._connection = connection
        self._reread = reread
        self._silence = silence
        self._idle: list[http.client.HTTPConnection] = []
        self._lock = threading.Lock()

    @property
    def url(self) -> str:
        return self._connection["url"]

    def ask(self, method: str, path: str, question: object = None) -> Any:
        """Sends JSON, if any, and returns the JSON of the answer."""
        text = b"" if question is None else json.dumps(question, allow_nan=False).encode()
        return self.request(method, path, Body(len(text), lambda: [text]), json.load)

    def request(self, method: str, path: str, body: Body | None, read: Callable[[http.client.HTTPResponse], T]) -> T:
        used = self._connection
        try:
            return self._request(method, path, body, read)
        except Error as error:
            # The request was not taken, so it is safe to repeat for a server that has started again.
            if not (isinstance(error, NotConnected) or error.kind == "unauthorized") or not self._has_restarted(used):
                raise
        return self._request(method, path, body, read)

    def _has_restarted(self, used: Mapping[str, str]) -> bool:
        with contextlib.suppress(Error):
            self._connection = self._reread() if self._reread else used
        return self._connection != used

    def _request(self, method: str, path: str, body: Body | None, read: Callable[[http.client.HTTPResponse], T]) -> T:
        link = None
        try:
            link = self._idle_link() or self._connect(self._probe)
            try:
                result = self._exchange(link, method, path, body, read)
            except BaseException:
                link.close()
                raise
        except (OSError, http.client.HTTPException) as cause:
            message = f"{self.url} does not answer: {cause or type(cause).__name__}"
            if link:
                raise Unreachable(message) from cause
            hint = "It has stopped since it wrote its connection file, or a tunnel to it is closed."
            raise NotConnected(f"{message}. {hint}") from cause
        if link.sock is not None:
            with self._lock:
                self._idle.append(link)
        return result

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _exchange(
        self,
        link: http.client.HTTPConnection,
        method: str,
        path: str,
        body: Body | None,
        read: Callable[[http.client.HTTPResponse], T],
    ) -> T:
        link.putrequest(method, f"/v1/{path}", skip_accept_encoding=True)
        link.putheader("Authorization", f"Bearer {self._connection['token']}")
        link.putheader("Content-Length", str(body.length if body else 0))
        # A server that refuses an upload stops reading it, and its answer says why.
        with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
            link.endheaders()
            for piece in body.pieces() if body else ():
                link.send(piece)
        with link.getresponse() as response:
            if response.status >= 400:
                raise _refusal(response)
            result = read(response)
            response.read()
            return result

    def _idle_link(self) -> http.client.HTTPConnection | None:
        with self._lock:
            while self._idle:
                link = self._idle.pop()
                if not cast(PatientSocket, link.sock).has_ended():
                    return link
                link.close()
        return None

    def _connect(self, probe: Callable[[], None]) -> http.client.HTTPConnection:
        address = urlsplit(self.url)
        is_secure = address.scheme == "https"
        link = http.client.HTTPConnection(address.hostname or "", address.port or (443 if is_secure else 80))
        inner = socket.create_connection((link.host, link.port), self._silence / 2)
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.sock = PatientSocket(self._secure(inner) if is_secure else inner, probe)
        return link

    def _secure(self, plain: socket.socket) -> ssl.SSLSocket:
        """Accepts only the certificate in the connection file, under any name, so that it works through a tunnel."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        secure = context.wrap_socket(plain)
        shown = "".join(ssl.DER_cert_to_PEM_cert(secure.getpeercert(binary_form=True) or b"").split())
        if not "".join(self._connection.get("certificate", "").split()).startswith(shown):
            secure.close()
            raise Error(f"{self.url} has another certificate than its connection file", "unauthorized")
        return secure

    def _probe(self) -> None:
        def give_up() -> None:
            raise TimeoutError(f"it has been silent for {self._silence:g} seconds")

        # A refusal is a sign of life too.
        with contextlib.closing(self._connect(give_up)) as link, contextlib.suppress(Error):
            self._exchange(link, "GET", "status", None, json.load)


def _refusal(response: http.client.HTTPResponse) -> Error:
    try:
        error = json.load(response)["error"]
        return Error(error["message"], error["kind"])
    except (ValueError, KeyError, TypeError):
        return Error(f"the answer is {response.status} {response.reason}")
