"""A socket that waits for as long as its server shows signs of life."""

import io
import selectors
import socket
from collections.abc import Callable
from typing import Any


class PatientSocket:
    """What `http.client` needs of a socket.

    A transfer can stall while the server's ranks compute. So a timeout only calls `probe`, which raises if the server
    does not answer on another connection.
    """

    def __init__(self, inner: socket.socket, probe: Callable[[], None]) -> None:
        self._inner = inner
        self._probe = probe
        self._is_closed = False
        self._readers = 0

    def _patiently(self, step: Callable[[Any], int], buffer: Any) -> int:
        while True:
            try:
                return step(buffer)
            except TimeoutError:
                self._probe()

    def sendall(self, data: Any) -> None:
        left = memoryview(data)
        while left:
            left = left[self._patiently(self._inner.send, left) :]

    def recv_into(self, buffer: Any) -> int:
        return self._patiently(self._inner.recv_into, buffer)

    def makefile(self, _mode: str) -> io.BufferedReader:
        self._readers += 1
        return io.BufferedReader(_Reader(self))

    def release(self) -> None:
        """A reader has ended. As with a real socket, one that is open delays the closing."""
        self._readers -= 1
        if self._is_closed:
            self.close()

    def close(self) -> None:
        self._is_closed = True
        if self._readers == 0:
            self._inner.close()

    def has_ended(self) -> bool:
        """Whether the server has closed this idle connection."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._inner, selectors.EVENT_READ)
            return bool(selector.select(0))


class _Reader(io.RawIOBase):
    def __init__(self, source: PatientSocket) -> None:
        self._source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._source.recv_into(buffer)

    def close(self) -> None:
        if not self.closed:
            self._source.release()
        super().close()
