"""What a user calls."""

import contextlib
import itertools
import json
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from concurrent import futures
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from . import _formats
from ._call import Call, Keep, Report
from ._endpoint import Endpoint
from ._errors import Error, Unreachable
from ._kept import Kept, path_of
from ._servers import Servers

MOST_CALLS_AT_ONCE = 64
#: One runs, while the next one's inputs travel.
FARMED_PER_SERVER = 2


def _ignore_progress(_fraction: float, _stage: str) -> None:
    pass


class Client:
    """A connection to a server, or to all servers of an agent. Any thread may use it."""

    def __init__(self, file: str | os.PathLike[str], url: str | None = None, silence: float = 10.0) -> None:
        path = Path(file).absolute()

        def read() -> dict[str, str]:
            return _read_connection(path) | ({"url": url} if url else {})

        self._first = Endpoint(read(), silence, read)
        self._servers = Servers(self._first, silence)
        self._problems: dict[str, dict[str, Any]] = {}
        self._threads = futures.ThreadPoolExecutor(MOST_CALLS_AT_ONCE, "armi_client")
        self._pending: set[futures.Future[Any]] = set()

    def problems(self) -> dict[str, dict[str, Any]]:
        """Each problem's help, inputs and outputs, by its name."""
        found = {problem["name"]: problem for problem in self._first.ask("GET", "problems")["problems"]}
        self._problems = self._problems | found
        return found

    def status(self) -> dict[str, Any]:
        """What the server or the agent says of itself, such as its ranks and its free memory."""
        return dict(self._first.ask("GET", "status"))

    def call(self, problem: str, /, *, keep: Keep = None, progress: bool | Report | None = None, **inputs: Any) -> Any:
        """Runs a problem, and returns its output, or a tuple if it has several. Ctrl-C cancels the job.

        An output that `keep` gives a name stays in the server, and comes back as a `Kept`. A table comes back as a
        pandas frame if an input was one, and otherwise as an Arrow table.

        On a terminal, a long call shows a progress bar. `progress` turns that on or off, or is a function that is told
        the fraction that is done and the stage.
        """
        with _reporter(problem, progress) as report:
            future = self._start(Call(self._describe(problem), inputs, keep), report)
            with _cancelling([future]):
                return future.result()

    def submit(
        self, problem: str, /, *, keep: Keep = None, progress: Report | None = None, **inputs: Any
    ) -> futures.Future[Any]:
        """As `call`, without waiting. The future's `cancel` also stops a job that is running.

        The future counts as pending until it is done. To follow it, give a function as `progress`, which another thread
        then calls.

        Arrays are sent in the background, so do not change them before the future is done.
        """
        if progress and not callable(progress):
            raise Error("the `progress` of `submit` must be a function", "bad_request")
        return self._start(Call(self._describe(problem), inputs, keep), progress or _ignore_progress)

    def farm(
        self, problem: str, each: Iterable[Mapping[str, Any]], /, *, progress: bool | None = None, **shared: Any
    ) -> Iterator[Any]:
        """Calls a problem once for each dict of inputs, on all servers, and yields the results in the same order.

        `shared` has the inputs that are the same in all calls. No server gets more than two calls at a time, and `each`
        is read only a little ahead. The first failure is raised, and cancels the calls after it.
        """
        described = self._describe(problem)
        started = (self._start(Call(described, {**shared, **it}, None), most_at_once=FARMED_PER_SERVER) for it in each)
        window: deque[futures.Future[Any]] = deque()
        total = len(each) if isinstance(each, Sized) else None
        with _bar(problem, progress, total=total, unit="call") as bar, _cancelling(window):
            while True:
                window.extend(itertools.islice(started, MOST_CALLS_AT_ONCE // 2 - len(window)))
                if not window:
                    return
                result = window[0].result()
                window.popleft()
                bar.update()
                yield result

    def put(self, name: str, data: Any, *, beside: Kept | None = None) -> Kept:
        """Keeps an array or a table under a name, which replaces older data of that name.

        The inputs of one call must be on one server. So with an agent, put the later ones `beside` the first.
        """
        upload = _formats.encode(name, data)

        def put_on(server: Endpoint) -> Kept:
            kept = Kept.upload(server, name, upload)
            self._delete_elsewhere(server, [name])
            return kept

        return self._servers.run(put_on, {"bytes": upload.length}, only=self._server_of(beside) if beside else None)

    def kept(self, name: str) -> Kept:
        """The data that has this name now, whoever has put it there."""
        holders = self._holders(name)
        if len(holders) != 1:
            raise Error(f"{len(holders) or 'no'} servers have data called {name!r}", "not_found")
        return Kept(holders[0], holders[0].ask("GET", f"{path_of(name)}/info"))

    def get(self, name: str) -> Any:
        """Fetches the data that has this name."""
        return self.kept(name).get()

    def data(self) -> list[Kept]:
        """All data that has a name."""
        found: list[Kept] = []
        for server in self._servers.ranked({}):
            # An agent lists a dead server for a few more seconds.
            with contextlib.suppress(*[Unreachable] if self._servers.has_agent else []):
                found.extend(Kept(server, it) for it in server.ask("GET", "data")["data"])
        return found

    def close(self) -> None:
        """Cancels the calls that have not ended, and closes the connections. Named data stays in the servers."""
        for future in self._pending.copy():
            future.cancel()
        self._threads.shutdown()
        self._servers.close()

    def __enter__(self) -> "Client":  # noqa: PYI034 - `Self` needs Python 3.11.
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _server_of(self, kept: Kept) -> Endpoint:
        """Its own server may have restarted since, or may be known to another client only."""
        if kept.server in self._servers.ranked({}):
            return kept.server
        return next(iter(self._holders(kept.name, kept.info["version"])), kept.server)

    def _delete_elsewhere(self, server: Endpoint, names: Iterable[str]) -> None:
        """So that a name stands for one piece of data on all servers of an agent."""
        for name in names:
            for other in set(self._holders(name)) - {server}:
                with contextlib.suppress(Error):
                    other.ask("DELETE", path_of(name))

    def _holders(self, name: str, version: str | None = None) -> list[Endpoint]:
        def holds(server: Endpoint) -> bool:
            with contextlib.suppress(Error):
                return version in (None, server.ask("GET", f"{path_of(name)}/info")["version"])
            return False

        # The agent's own list of names may be a moment old.
        return list(filter(holds, self._servers.ranked({}))) if self._servers.has_agent else [self._first]

    def _describe(self, problem: str) -> dict[str, Any]:
        if problem not in self._problems and problem not in self.problems():
            known = ", ".join(self._problems) or "none, since no server has joined"
            raise Error(f"there is no problem {problem!r}; there are: {known}", "not_found")
        return self._problems[problem]

    def _start(
        self, call: Call, report: Report = _ignore_progress, most_at_once: int | None = None
    ) -> futures.Future[Any]:
        # It counts as pending until its end, because only a pending future can be cancelled.
        future: futures.Future[Any] = futures.Future()

        def work() -> None:
            try:
                result = self._run(call, future.cancelled, report, most_at_once)
            except BaseException as error:  # noqa: BLE001 - the future raises it.
                if future.set_running_or_notify_cancel():
                    future.set_exception(error)
            else:
                if future.set_running_or_notify_cancel():
                    future.set_result(result)
            finally:
                self._pending.discard(future)

        future.add_done_callback(lambda _: call.cancel() if future.cancelled() else None)
        self._pending.add(future)
        self._threads.submit(work)
        return future

    def _run(self, call: Call, is_cancelled: Callable[[], bool], report: Report, most_at_once: int | None) -> Any:
        holders = {self._server_of(kept) for kept in call.kept.values()}
        names = ", ".join(repr(kept.name) for kept in call.kept.values())
        if len(holders) > 1:
            raise Error(f"the data {names} is on different servers: use `put(..., beside=...)`", "bad_request")
        uploads = call.uploads.values()
        question = {
            "problem": call.name,
            "elements": sum(upload.elements for upload in uploads),
            "bytes": sum(upload.length for upload in uploads),
        }

        def run_on(server: Endpoint) -> Any:
            result = call.run(server, is_cancelled, report)
            self._delete_elsewhere(server, call.keep.values())
            return result

        try:
            return self._servers.run(
                run_on,
                question,
                only=next(iter(holders), None),
                most_at_once=most_at_once,
                is_cancelled=is_cancelled,
            )
        except Unreachable as cause:
            if holders:
                raise Unreachable(f"the data {names} was only on one server, and {cause}") from cause
            raise


def connect(
    file: str | os.PathLike[str], *, url: str | None = None, silence: float = 10.0, wait: float = 0.0
) -> Client:
    """Connects to the server or the agent that has written this connection file.

    `url` replaces the address in the file, as for a tunnel with another port. A server that answers nothing for
    `silence` seconds is given up. For a server that is still starting, `wait` is how many seconds the file may take to
    appear.
    """
    deadline = time.monotonic() + wait
    while not Path(file).exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    return Client(file, url, silence)


def _read_connection(file: str | os.PathLike[str]) -> dict[str, str]:
    try:
        connection = json.loads(Path(file).read_bytes())
    except OSError as cause:
        raise Unreachable(f"cannot read the connection file: {cause}") from cause
    except ValueError:
        connection = None
    if not isinstance(connection, dict) or not all(isinstance(connection.get(key), str) for key in ("url", "token")):
        raise Error(f"{os.fspath(file)} is no connection file", "bad_request")
    return connection


@contextlib.contextmanager
def _cancelling(pending: Iterable[futures.Future[Any]]) -> Iterator[None]:
    """Cancels the calls if the block is left early, and gives their servers a moment to learn of it."""
    try:
        yield
    except BaseException:
        futures.wait([future for future in pending if future.cancel()], timeout=2)
        raise


def _bar(problem: str, is_shown: bool | None, **settings: Any) -> Any:
    return tqdm(desc=problem, disable=None if is_shown is None else not is_shown, delay=1, leave=False, **settings)


@contextlib.contextmanager
def _reporter(problem: str, progress: bool | Report | None) -> Iterator[Report]:
    if callable(progress):
        yield progress
        return
    with _bar(problem, progress, total=1.0, miniters=0, bar_format="{l_bar}{bar}| {elapsed}{postfix}") as bar:

        def report(fraction: float, stage: str) -> None:
            bar.set_postfix_str(stage, refresh=False)
            bar.update(fraction - bar.n)

        yield report
