"""One call of a problem on one server."""

import contextlib
import json
import math
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from typing import Any

from . import _formats
from ._endpoint import Endpoint
from ._errors import Error, Unreachable
from ._kept import Kept

#: How long one request waits for the job, and so how soon a cancellation is noticed.
WAIT_SECONDS = 0.25

#: The name for a problem's only array or table, or names by output.
Keep = str | Mapping[str, str] | None
#: It is told how far the job is, from 0 to 1, and what it is doing.
Report = Callable[[float, str], None]


class Call:
    """A call whose inputs are ready to be sent, to as many servers as it takes."""

    def __init__(self, problem: Mapping[str, Any], inputs: Mapping[str, Any], keep: Keep) -> None:
        self.name: str = problem["name"]
        self._outputs = {output["name"]: _is_data(output) for output in problem["outputs"]}
        self._numbers = [output["name"] for output in problem["outputs"] if output["type"] == "number"]
        self._job: tuple[Endpoint, str] | None = None
        self.keep = self._names_to_keep(keep)
        self._wants_frames = any(map(_formats.is_frame, inputs.values()))
        self.kept: dict[str, Kept] = {}
        self.uploads: dict[str, _formats.Upload] = {}
        self._values: dict[str, Any] = {}
        described = {input["name"]: input for input in problem["inputs"]}
        for name, value in inputs.items():
            if name not in described:
                known = ", ".join(f"`{known}`" for known in described) or "none"
                raise Error(f"{self.name} has no input `{name}`, only {known}", "bad_request")
            if isinstance(value, Kept):
                self.kept[name] = value
            elif _is_data(described[name]) and value is not None:
                self.uploads[name] = _formats.encode(name, value)
            else:
                self._values[name] = _as_json(name, value, described[name]["type"] == "number")

    def _names_to_keep(self, keep: Keep) -> dict[str, str]:
        if not isinstance(keep, str):
            return dict(keep or {})
        data = [name for name, is_data in self._outputs.items() if is_data]
        if len(data) != 1:
            raise Error(f"`keep` must be a dict of names for the outputs of {self.name}: {data}", "bad_request")
        return {data[0]: keep}

    def run(self, server: Endpoint, is_cancelled: Callable[[], bool], report: Report) -> Any:
        temporary: list[Kept] = []
        try:
            given = dict(self.kept)
            for name, upload in self.uploads.items():
                if is_cancelled():
                    raise CancelledError
                given[name] = Kept.upload(server, uuid.uuid4().hex, upload, is_temporary=True)
                temporary.append(given[name])
            inputs = self._values | {name: kept.as_input() for name, kept in given.items()}
            outputs = self._run_job(server, inputs, is_cancelled, report)
            # NaN and the infinities come as their names.
            outputs |= {name: float(outputs[name]) for name in self._numbers}
            outputs |= {name: Kept(server, outputs[name]) for name, is_data in self._outputs.items() if is_data}
            fetched = {name: it for name, it in outputs.items() if self._outputs[name] and name not in self.keep}
            temporary.extend(fetched.values())
            outputs |= {name: self._fetch(kept) for name, kept in fetched.items()}
        except Unreachable:
            temporary.clear()
            raise
        finally:
            # The server forgets them by itself in the end.
            with contextlib.suppress(Error):
                for kept in temporary:
                    kept.delete()
        results = tuple(outputs[name] for name in self._outputs)
        return results if len(results) > 1 else next(iter(results), None)

    def cancel(self) -> None:
        """Tells the server, if it has the job already. Any thread may call it."""
        if self._job:
            server, path = self._job
            with contextlib.suppress(Error):
                server.ask("DELETE", path)

    def _fetch(self, kept: Kept) -> Any:
        data = kept.get()
        return _formats.to_frame(data) if self._wants_frames and _formats.is_table(data) else data

    def _run_job(
        self, server: Endpoint, inputs: dict[str, Any], is_cancelled: Callable[[], bool], report: Report
    ) -> dict[str, Any]:
        wait = f"?wait={WAIT_SECONDS}"
        if is_cancelled():
            raise CancelledError
        # A job that would replace named data must be known at once, so that `cancel` can stop it.
        path = "jobs" if self.keep else f"jobs{wait}"
        job = server.ask("POST", path, {"problem": self.name, "inputs": inputs, "keep": self.keep})
        self._job = (server, f"jobs/{job['id']}")
        while job["state"] in ("queued", "running"):
            progress = job.get("progress", {"fraction": 0.0, "stage": "queued"})
            try:
                report(progress["fraction"] or 0.0, progress["stage"])
            except BaseException:
                self.cancel()
                raise
            if is_cancelled():
                self.cancel()
                raise CancelledError
            job = server.ask("GET", f"jobs/{job['id']}{wait}")
        if job["state"] == "failed":
            raise Error(job["error"]["message"], job["error"]["kind"])
        if job["state"] == "cancelled":
            raise Error(f"another client has cancelled this call of {self.name}", "cancelled")
        return dict(job["outputs"])


def _is_data(description: Mapping[str, Any]) -> bool:
    return description["type"] in ("array", "table")


def _as_json(name: str, value: Any, is_number: bool) -> Any:
    value = _formats.plain(value)
    if is_number and isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as cause:
        raise Error(f"the input `{name}` cannot be sent as JSON: {cause}", "bad_request") from cause
