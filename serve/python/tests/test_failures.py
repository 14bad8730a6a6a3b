import os
import signal
from concurrent.futures import wait

import armi_client
import numpy as np
import pyarrow as pa
import pytest
from conftest import until


@pytest.mark.parametrize(
    "how, words", [("error", "unlucky"), ("panic", "unlucky"), ("deadlock", "deadlock"), ("mismatch", "barrier")]
)
def test_a_bad_job_costs_no_data(job, how, words):
    kept = job.put("precious", np.arange(1000.0))
    with pytest.raises(armi_client.Error, match=words):
        job.call("misbehave", how=how, values=kept)
    np.testing.assert_array_equal(job.call("sort", values=kept), np.arange(1000.0))


def test_the_server_answers_during_a_job_that_can_be_cancelled(job):
    running, queued = job.submit("dawdle", seconds=600), job.submit("dawdle", seconds=600)
    until(lambda: job.status()["jobs"] == 2)
    assert job.put("meanwhile", [1, 2]).get().tolist() == [1, 2]
    assert queued.cancel() and running.cancel()
    assert not wait([running, queued], 30).not_done
    until(lambda: job.status()["jobs"] == 0)


def test_ctrl_c_cancels_the_job(job):
    def interrupt(fraction, stage):
        if stage == "dawdling" and fraction > 0 and not seen:
            seen.append(fraction)
            os.kill(os.getpid(), signal.SIGINT)

    seen = []
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        job.call("dawdle", seconds=600, progress=interrupt)
    signal.signal(signal.SIGINT, before)
    until(lambda: job.status()["jobs"] == 0)


def test_named_data_outlives_a_restart_only_with_a_folder(launch, tmp_path):
    first = launch.server("--state", tmp_path / "state")
    with first.connect() as job:
        kept = job.put("cube", np.arange(60).reshape(3, 4, 5))
    first.signal(signal.SIGTERM)
    assert first.process.wait(30) == 0 and not first.file.exists()

    with launch.server("--state", tmp_path / "state", ranks=3).connect() as job:
        assert job.kept("cube").as_input() == kept.as_input()
        np.testing.assert_array_equal(job.get("cube"), np.arange(60).reshape(3, 4, 5))
        with pytest.raises(AssertionError, match="another server is using this folder"):
            launch.server("--state", tmp_path / "state")
    with launch.server().connect() as job, pytest.raises(armi_client.Error, match="before a restart"):
        job.call("sort", values=kept)


def test_a_client_follows_its_server_through_a_restart(launch):
    server = launch.server()
    with server.connect() as job:
        kept = job.put("lost", [2, 1])
        launch.restart(server)
        with pytest.raises(armi_client.Error, match="before a restart"):
            kept.get()
        assert job.call("sort", values=[2, 1]).tolist() == [1, 2]


def test_a_deadlock_of_the_rank_that_listens_is_found(launch):
    with launch.server(ranks=1).connect() as job:
        assert "deadlock" in str(job.submit("misbehave", how="deadlock").exception(30))


def test_a_call_that_is_cancelled_in_the_queue_replaces_no_data(job):
    kept, running = job.put("safe", [1]), job.submit("dawdle", seconds=600)
    until(lambda: job.status()["jobs"] == 1)
    queued = job.submit("sort", values=[3, 2], keep="safe")
    until(lambda: job.status()["jobs"] == 2)
    assert queued.cancel() and running.cancel()
    until(lambda: job.status()["jobs"] == 0)
    assert kept.get().tolist() == [1]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_to_mpirun_saves_the_data_during_a_job(launch, tmp_path, number):
    table = pa.table({"word": ["a", None, "c"]})
    first = launch.server("--state", tmp_path / "state")
    with first.connect() as job:
        job.put("words", table)
        running = job.submit("dawdle", seconds=600)
        until(lambda: job.status()["jobs"] == 1)
        first.process.send_signal(number)
        assert isinstance(running.exception(30), armi_client.Error)
    first.process.wait(30)
    with launch.server("--state", tmp_path / "state", ranks=1).connect() as job:
        assert job.get("words").equals(table)
