"""Real servers under mpirun. SERVE_PROGRAMS is the folder into which Cargo has built them."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import armi_client
import pytest

PROGRAMS = Path(os.environ["SERVE_PROGRAMS"])
SERVE = PROGRAMS / "armi-serve"
os.environ |= {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "MPIEXEC_TIMEOUT": "900",
}


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


class Process:
    def __init__(self, command, file):
        self.command, self.file, self.log = command, file, file.with_suffix(".log")
        with self.log.open("w") as log:
            arguments = [*map(str, command), "--connection", str(file), "--stop-with-input"]
            self.process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=log, stderr=log)
        until(lambda: file.exists() or self.process.poll() is not None, 60)
        assert file.exists(), self.log.read_text()
        self.connection = json.loads(file.read_text())

    def connect(self, **settings):
        return armi_client.connect(self.file, **settings)

    def ranks(self):
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()] or [self.process.pid]

    def signal(self, number):
        for pid in self.ranks():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop(self):
        if self.process.poll() is None:
            self.signal(signal.SIGCONT)
        try:
            self.process.communicate(timeout=30)
        finally:
            self.process.terminate()
        return self.process.returncode


class Launcher:
    def __init__(self, folder):
        self.folder, self.started = folder, []

    def start(self, *command, file=None):
        self.started.append(Process(command, file or self.folder / f"{len(self.started)}.json"))
        return self.started[-1]

    def restart(self, process, *flags):
        process.signal(signal.SIGKILL)
        process.stop()
        process.file.unlink()
        return self.start(*process.command, *flags, file=process.file)

    def server(self, *flags, ranks=2):
        return self.start("mpirun", "-n", ranks, PROGRAMS / "examples/faulty_server", *flags)

    def agent(self):
        return self.start(SERVE, "agent")

    def close(self):
        for process in reversed(self.started):
            if not process.process.stdin.closed:
                process.stop()


@pytest.fixture
def launch(tmp_path):
    with contextlib.closing(Launcher(tmp_path)) as launcher:
        yield launcher


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("root")


@pytest.fixture(scope="session")
def server(tmp_path_factory, root):
    with contextlib.closing(Launcher(tmp_path_factory.mktemp("server"))) as launcher:
        yield launcher.server("--root", root, "--memory", "1GiB", "--idle-seconds", 2)


@pytest.fixture
def job(server):
    with server.connect() as client:
        yield client
