"""It takes ten minutes, so it runs only in `scripts/test.sh --full soak`."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import armi_client
import numpy as np
import pytest

CLIENTS, SECONDS = 100, 600
BAD = [
    ("misbehave", {"how": "error"}),
    ("misbehave", {"how": "panic"}),
    ("sort", {}),
    ("solve", {"a": np.ones((3, 3)), "b": np.ones(3)}),
]


def test_a_hundred_clients_lose_nothing_and_memory_stays_flat(launch):
    server, end = launch.server("--keep-seconds", 30), time.monotonic() + SECONDS

    def client(number):
        random, calls = np.random.default_rng(number), 0
        with server.connect() as job:
            kept = job.put(f"own-{number}", own := random.random(1000))
            while time.monotonic() < end:
                calls += 1
                if random.random() < 0.1:
                    problem, inputs = BAD[random.integers(len(BAD))]
                    with pytest.raises(armi_client.Error) as refusal:
                        job.call(problem, **inputs)
                    assert refusal.value.kind in ("bad_request", "failed")
                else:
                    values = random.random(random.integers(5000))
                    np.testing.assert_array_equal(job.call("sort", values=values), np.sort(values))
            np.testing.assert_array_equal(kept.get(), own)
        return calls

    def resident_pages(after):
        time.sleep(after)
        return sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in server.ranks())

    with ThreadPoolExecutor(CLIENTS) as threads:
        calls = threads.map(client, range(CLIENTS))
        early, late = resident_pages(0.25 * SECONDS), resident_pages(0.7 * SECONDS)
        print(f"{sum(calls)} calls; {early} pages early, {late} late")
    assert late < 1.1 * early
