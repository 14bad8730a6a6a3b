from pathlib import Path

import armi_client
import numpy as np
import pyarrow as pa
import pytest
from conftest import until


def test_what_would_not_fit_is_refused(job):
    with pytest.raises(armi_client.Error, match=r"needs 8\.0 GiB") as refusal:
        job.put("huge", np.broadcast_to(0.0, 1 << 30))
    assert refusal.value.kind == "memory"
    with pytest.raises(armi_client.Error, match="needs at least"):
        job.call("product", a=np.ones((100_000, 1)), b=np.ones((1, 100_000)))


def test_an_upload_cannot_take_what_the_running_job_needs(launch):
    with launch.server("--memory", "10MiB").connect() as job:
        running = job.submit("dawdle", seconds=600, bytes=8 << 20)
        until(lambda: job.status()["job_bytes"] == 8 << 20)
        with pytest.raises(armi_client.Error, match="beside the running job"):
            job.put("late", np.zeros(1 << 19))
        running.cancel()
        until(lambda: job.status()["jobs"] == 0)
        job.put("late", np.zeros(1 << 19))


def test_small_tables_that_would_grow_too_large_are_refused(launch):
    packed = pa.table({"k": pa.DictionaryArray.from_arrays(np.zeros(2500, "i1"), ["x" * 10_000])})
    wide = pa.table({"k": [-1], "bytes": pa.array([b"x" * 5000], pa.binary(5000))})
    texts = pa.table({"k": range(300), "text": ["x" * 1000] * 300})
    calls = [
        ("sort_table", {"table": packed, "by": "k"}),
        ("join", {"left": pa.table({"k": range(5000)}), "right": wide, "on": "k", "how": "left"}),
        ("group", {"table": texts, "by": "k", "aggregates": {f"m{at}": ["min", "text"] for at in range(150)}}),
    ]
    with launch.server("--memory", "10MiB").connect() as job:
        for problem, inputs in calls:
            with pytest.raises(armi_client.Error, match="needs at least"):
                job.call(problem, **inputs)


def test_dictionaries_and_views_take_no_more_than_their_values(job):
    words = [f"{number:040}" for number in range(60_000)]
    for column in [pa.array(words * 2).dictionary_encode(), pa.array(words * 2, pa.string_view())]:
        kept = job.put("words", pa.table({"word": column}))
        assert kept.info["bytes"] < 60 * len(column)
        assert kept.get()["word"].to_pylist() == words * 2


def test_a_selected_column_does_not_keep_its_table_in_memory(launch):
    server, table = launch.server(ranks=1), pa.table({f"c{at}": np.arange(50_000) for at in range(20)})
    resident = []
    with server.connect() as job:
        for number in range(40):
            job.call("select", table=table, columns="c0", keep=f"column-{number}")
            resident.append(4096 * int(Path(f"/proc/{server.ranks()[0]}/statm").read_text().split()[1]))
    # The first half fills the pools of buffers. In the second, keeping the tables would take 20 times their size.
    assert resident[-1] - resident[19] < 8 * table.nbytes


def test_calls_that_fit_one_by_one_all_succeed(launch):
    values = np.arange(100_000)
    with launch.server("--memory", "10MiB").connect() as job:
        for future in [job.submit("sort", values=values[::-1]) for _ in range(20)]:
            np.testing.assert_array_equal(future.result(60), values)
