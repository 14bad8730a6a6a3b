"""Starts a server on this machine."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ._client import Client
from ._errors import Error

START_SECONDS = 120
#: They let Open MPI 4 and 5 start more ranks than there are cores.
OVERSUBSCRIBE = {"OMPI_MCA_rmaps_base_oversubscribe": "1", "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}


class _Started(Client):
    def __init__(self, file: Path, process: subprocess.Popen[bytes]) -> None:
        super().__init__(file)
        self._process = process

    def close(self) -> None:
        super().close()
        self._process.communicate()


def start(
    ranks: int = 1,
    *,
    command: Sequence[str | os.PathLike[str]] = ("armi-serve", "server"),
    options: Sequence[str] = (),
) -> Client:
    """Starts a server on this machine, and connects to it. It stops when the client is closed, or Python ends.

    The ranks are processes under `mpirun` if the program was built with MPI, and otherwise threads. `command` starts a
    server of your own, such as `["./my_server"]`. `options` are more flags for the server, such as `["--root", "."]`.
    """
    program, *words = [command] if isinstance(command, (str, os.PathLike)) else command
    if not (path := shutil.which(program)):
        raise Error(f"cannot find {os.fspath(program)}: install it with cargo, or give `command`", "not_found")
    has_mpi = b"with MPI" in subprocess.run([path, "--version"], capture_output=True, check=False).stdout
    launcher = ["mpirun", "-n", str(ranks)] if has_mpi and shutil.which("mpirun") else []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "server.json")
        process = subprocess.Popen(
            [*launcher, path, *words, "--connection", str(file), "--stop-with-input", *options],
            stdin=subprocess.PIPE,
            env=OVERSUBSCRIBE | dict(os.environ) if launcher else os.environ | {"ARMI_THREADS": str(ranks)},
            # Ctrl-C must cancel a call, and not stop the server.
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not file.exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise Error("the server has not started; its own messages say why")
                time.sleep(0.02)
            return _Started(file, process)
        except BaseException:
            process.terminate()
            process.communicate()
            raise
