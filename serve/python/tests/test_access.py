import contextlib
import io
import json
import random
import socket
import subprocess
from urllib.parse import urlsplit

import armi_client
import numpy as np
import pyarrow as pa
import pytest
from conftest import SERVE, until


def link_to(server):
    address = urlsplit(server.connection["url"])
    return socket.create_connection((address.hostname, address.port), 20)


def head(server, line, length=0, token=None, more=""):
    token = token or server.connection["token"]
    fields = f"Host: here\r\nConnection: close\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n{more}"
    return f"{line} HTTP/1.1\r\n{fields}\r\n".encode()


def status(server, line, body=b"", **settings):
    with link_to(server) as link, link.makefile("rb") as answer:
        link.sendall(head(server, line, **{"length": len(body), **settings}) + body)
        return int(answer.readline().split()[1])


def test_every_route_needs_the_token(server):
    routes = ["GET /v1/status", "GET /v1/problems", "POST /v1/stop", "PUT /v1/data/x", "POST /v1/jobs", "GET /"]
    wrong = server.connection["token"][:-1] + "x"
    assert {status(server, route, token=wrong) for route in routes} == {401}
    assert server.file.stat().st_mode & 0o777 == 0o600
    assert server.connection["token"] not in server.log.read_text()


def test_limits_are_refused_at_once(server):
    assert status(server, "POST /v1/jobs", length=1 << 30) == 413
    assert status(server, "PUT /v1/data/x", length=1 << 40) == 507
    assert status(server, "GET /v1/status", more=f"Padding: {'x' * 17_000}\r\n") == 431


def test_the_queue_and_the_connections_are_limited(launch):
    server = launch.server("--max-queued", 1, "--max-connections", 4)
    call = json.dumps({"problem": "dawdle", "inputs": {"seconds": 600}}).encode()
    assert [status(server, "POST /v1/jobs?wait=0.3", call) for _ in range(3)] == [200, 200, 429]
    with contextlib.ExitStack() as links:
        for _ in range(4):
            links.enter_context(link_to(server))
        assert status(server, "GET /v1/status") == 429
    until(lambda: status(server, "GET /v1/status") == 200)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def test_a_stalled_upload_holds_up_no_one_and_leaves_nothing(server, job):
    used, body = job.status()["used_bytes"], npy(np.zeros(20_000_000))
    with link_to(server) as link:
        link.sendall(head(server, "PUT /v1/data/stalled", len(body)) + body[:1000])
        assert job.call("sort", values=[2, 1]).tolist() == [1, 2]
        assert job.status()["used_bytes"] < used + 1000
        assert b" 408 " in link.recv(100)
    until(lambda: job.status()["used_bytes"] == used)


def test_damaged_requests_cost_nothing(server, job):
    kept, dice = job.put("precious", [3, 1, 2]), random.Random(5)
    table, sink = pa.table({"n": [1, None], "word": ["a", "bc"]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    call = {"problem": "solve", "inputs": {"a": [[2, 1], [1, 3]], "b": [1, 2]}, "keep": {"x": "fuzzed"}}
    samples = [
        ("PUT /v1/data/fuzzed", npy(np.arange(6).reshape(2, 3))),
        ("PUT /v1/data/fuzzed", sink.getvalue().to_pybytes()),
        ("POST /v1/jobs?wait=5", json.dumps(call).encode()),
    ]
    found = set()
    for line, sample in samples * 300:
        body = bytearray(sample)
        at = dice.randrange(len(body))
        body[at : at + dice.choice([1, 1, 1, 0, 8, 1000])] = dice.choice([b"", b"9", b"\xff", b"\0", dice.randbytes(1)])
        found.add(status(server, line, body))
    assert {200, 400} <= found <= {200, 400, 404, 413, 507}
    assert job.call("sort", values=kept).tolist() == [1, 2, 3]


def test_another_address_needs_tls_or_a_flag(tmp_path):
    command = [SERVE, "agent", "--connection", tmp_path / "agent.json", "--listen", "0.0.0.0:0", "--stop-with-input"]
    refused = subprocess.run(command, input="", capture_output=True, text=True, timeout=30, check=False)
    assert refused.returncode != 0 and "--insecure" in refused.stderr


def test_tls_trusts_only_the_certificate_in_the_file(launch, tmp_path):
    def certificate(name):
        key, public = tmp_path / f"{name}.key", tmp_path / f"{name}.pem"
        make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=armi"]
        subprocess.run([*make, "-keyout", key, "-out", public], capture_output=True, check=True)
        return ["--tls-key", key, "--tls-certificate", public]

    agent = launch.start(SERVE, "agent", *certificate("agent"))
    server = launch.server("--agent", agent.file, *certificate("server"))
    with agent.connect() as job:
        np.testing.assert_array_equal(job.call("sort", values=np.arange(1e6)[::-1]), np.arange(1e6))
    (tmp_path / "mixed.json").write_text(
        json.dumps(server.connection | {"certificate": agent.connection["certificate"]})
    )
    with pytest.raises(armi_client.Error, match="another certificate"):
        armi_client.connect(tmp_path / "mixed.json")
