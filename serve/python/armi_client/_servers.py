"""Which server gets a piece of work, and which gets it next if that one fails."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from ._endpoint import Endpoint
from ._errors import Error, Unreachable

T = TypeVar("T")

#: After these, another server may do better.
PASSING_KINDS = ("unreachable", "stopping", "busy", "memory")
RETRY_SECONDS = 0.25


class Servers:
    """The one server of a connection file, or all that its agent knows."""

    def __init__(self, first: Endpoint, silence: float) -> None:
        self._first = first
        self._silence = silence
        self.has_agent: bool = first.ask("GET", "status")["role"] == "agent"
        self._by_run: dict[str, Endpoint] = {}
        self._last_rankings: dict[str | None, Any] = {}
        self._busy: Counter[Endpoint] = Counter()
        self._changed = threading.Condition()

    def ranked(self, question: Mapping[str, Any]) -> list[Endpoint]:
        if not self.has_agent:
            return [self._first]
        problem = question.get("problem")
        try:
            ranking = self._last_rankings[problem] = self._first.ask("POST", "rankings", question)["servers"]
        except Unreachable:
            # The servers work on without their agent.
            if not (ranking := self._last_rankings.get(problem)):
                raise
        with self._changed:
            return [self._by_run.setdefault(it["run"], Endpoint(it["connection"], self._silence)) for it in ranking]

    def run(
        self,
        work: Callable[[Endpoint], T],
        question: Mapping[str, Any],
        *,
        only: Endpoint | None = None,
        most_at_once: int | None = None,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> T:
        """Does `work` on the best server that has fewer than `most_at_once` calls of ours. Each may fail once."""
        failures: dict[Endpoint, Error] = {}
        deadline = time.monotonic() + self._silence
        while not is_cancelled():
            left = [server for server in ([only] if only else self.ranked(question)) if server not in failures]
            if not left:
                last = next(reversed(failures.values()), Unreachable("the agent knows no server for this call"))
                # One may be about to join.
                if only or not self.has_agent or not isinstance(last, Unreachable) or time.monotonic() > deadline:
                    raise last
                time.sleep(RETRY_SECONDS)
                continue
            if server := self._take(left, most_at_once):
                try:
                    return work(server)
                except Error as error:
                    if error.kind == "unauthorized" and self.has_agent:
                        failures[server] = Unreachable(f"{server.url} has restarted")
                    elif error.kind not in PASSING_KINDS:
                        raise
                    elif error.kind in ("busy", "memory") and most_at_once != 1 and "problem" in question:
                        # Our own other calls may be the cause, so try again when the server has none of them.
                        most_at_once = 1
                    else:
                        failures[server] = error
                finally:
                    with self._changed:
                        self._busy[server] -= 1
                        self._changed.notify_all()
            deadline = time.monotonic() + self._silence
        raise CancelledError

    def _take(self, servers: list[Endpoint], most_at_once: int | None) -> Endpoint | None:
        def first_free() -> Endpoint | None:
            return next((it for it in servers if most_at_once is None or self._busy[it] < most_at_once), None)

        with self._changed:
            if server := self._changed.wait_for(first_free, RETRY_SECONDS):
                self._busy[server] += 1
            return server

    def close(self) -> None:
        for server in (self._first, *self._by_run.values()):
            server.close()
