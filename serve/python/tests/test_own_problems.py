import math
import threading

import armi_client
import numpy as np
import pandas as pd
import pytest
from conftest import until


@pytest.mark.parametrize("scale", [2.0, 3, math.inf, -math.inf, np.float32("nan")])
def test_a_number_need_not_be_finite(job, scale):
    total = job.call("add_up", rows=[[1.0], [2.0]], scale=scale, combine=True)
    np.testing.assert_equal(total, 3.0 * scale)
    assert isinstance(total, float)


def test_a_rank_gets_whole_rows_even_of_a_wide_array(job):
    assert job.call("add_up", rows=[np.arange(1, 101)], scale=1, combine=True) == 1


def test_ranks_that_return_different_values_fail_the_job(job):
    with pytest.raises(armi_client.Error, match=r"`sum` is 1.0 on rank 0, but 2.0 on rank 1.*all_reduce"):
        job.call("add_up", rows=[[1], [2]], scale=1, combine=False)


@pytest.mark.parametrize(
    "problem, inputs, words",
    [
        ("add_up", {"rows": [[1]], "scale": 0, "combine": True}, "^the input `scale` must not be 0$"),
        ("add_up", {"rows": [[1]], "scale": "nan", "combine": True}, 'must be a number, but is "nan"'),
        ("add_up", {"rows": "a", "scale": 1, "combine": True}, r"kept\('a'\)"),
        ("add_up", {"rows": pd.DataFrame({"a": [1]}), "scale": 1, "combine": True}, "to_numpy"),
        ("solve", {"a": np.ones((2, 2)), "b": [1, 2, 3]}, "`b` must be"),
        ("dawdle", {"seconds": 0, "bytes": -1}, "`bytes` must be an integer of 0 or more, but is -1"),
        ("select", {"table": pd.DataFrame({"a": ["a", 1]}), "columns": ["a"]}, "`table` cannot be sent"),
    ],
)
def test_the_caller_is_told_of_a_bad_input(job, problem, inputs, words):
    with pytest.raises(armi_client.Error, match=words) as raised:
        job.call(problem, **inputs)
    assert raised.value.kind == "bad_request"


def test_a_future_can_report_its_progress(job):
    with pytest.raises(armi_client.Error, match="must be a function"):
        job.submit("dawdle", seconds=600, progress=True)
    with pytest.raises(ZeroDivisionError):
        job.submit("dawdle", seconds=600, progress=lambda *_: 1 / 0).result(30)
    stages = []
    future = job.submit("dawdle", seconds=600, progress=lambda _, stage: stages.append(stage))
    until(lambda: "dawdling" in stages)
    assert future.cancel()
    until(lambda: job.status()["jobs"] == 0)


def test_a_client_can_wait_for_the_connection_file(server, tmp_path):
    late = tmp_path / "late.json"
    with pytest.raises(armi_client.Unreachable, match="connection file"):
        armi_client.connect(late, wait=0.1)
    threading.Timer(0.2, late.symlink_to, [server.file]).start()
    with armi_client.connect(late, wait=30) as client:
        assert client.status()["ranks"] == 2
