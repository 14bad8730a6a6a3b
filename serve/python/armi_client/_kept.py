"""Data that stays in a server."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from . import _formats
from ._endpoint import Endpoint


def path_of(name: str) -> str:
    return f"data/{quote(name, safe='')}"


class Kept:
    """An array or a table in a server's memory. Give it as an input in place of the data itself.

    It stands for the data that had the name when it was made. If the name has been given to other data since, or the
    server has restarted without it, using it is an error.
    """

    def __init__(self, server: Endpoint, info: Mapping[str, Any]) -> None:
        self.server = server
        #: What the server says of the data, such as its shape or its columns.
        self.info = dict(info)

    @classmethod
    def upload(cls, server: Endpoint, name: str, upload: _formats.Upload, is_temporary: bool = False) -> "Kept":
        path = path_of(name) + ("?temporary=true" if is_temporary else "")
        return cls(server, server.request("PUT", path, upload, json.load))

    @property
    def name(self) -> str:
        return str(self.info["data"])

    def get(self) -> Any:
        """Fetches the data, as a NumPy array or an Arrow table."""
        return self.server.request("GET", self._path(), None, _formats.decode)

    def delete(self) -> None:
        """Frees the data. Jobs that have it as an input already are not disturbed."""
        self.server.ask("DELETE", self._path())

    def as_input(self) -> dict[str, str]:
        return {"data": self.name, "version": self.info["version"]}

    def _path(self) -> str:
        return f"{path_of(self.name)}?version={self.info['version']}"

    def __repr__(self) -> str:
        details = ", ".join(f"{key}={value}" for key, value in self.info.items() if key not in ("data", "version"))
        return f"Kept({self.name!r}, {details})"
