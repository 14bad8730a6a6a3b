import armi_client
import numpy as np
import pytest
from conftest import PROGRAMS, SERVE

RANDOM = np.random.default_rng(1)
CUBE = RANDOM.random((5, 6, 7))


@pytest.mark.parametrize(
    "array",
    [
        CUBE,
        CUBE.T,
        CUBE[::-2, 1],
        CUBE.astype(">f4"),
        CUBE > 0.5,
        np.float64(3),
        np.zeros((0, 3)),
        np.arange(3_000_001),
    ],
    ids=["plain", "fortran", "strided", "big-endian", "bool", "scalar", "empty", "large"],
)
def test_an_array_comes_back(job, array):
    found = job.put("array", array).get()
    assert found.shape == array.shape and found.dtype.name == array.dtype.name
    np.testing.assert_array_equal(found, array)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u8", "i8", "f2", "f4", "f8"])
def test_sort_agrees_with_numpy(job, dtype):
    values = RANDOM.integers(-30_000, 30_000, 10_001).astype(dtype)
    if values.dtype.kind == "f":
        values[:4] = [np.nan, -np.nan, np.inf, -np.inf]
    found = job.call("sort", values=values)
    assert found.dtype == values.dtype
    np.testing.assert_array_equal(found, np.sort(values))


def test_solve_and_product(job):
    a, b = RANDOM.random((150, 150)), RANDOM.random((150, 3))
    np.testing.assert_allclose(job.submit("solve", a=a, b=b[:, 0]).result(), np.linalg.solve(a, b[:, 0]), atol=1e-8)
    kept = job.put("a", a)
    x = job.call("solve", a=kept, b=b, keep="x")
    np.testing.assert_allclose(job.call("product", a=kept, b=x), b, atol=1e-8)
    np.testing.assert_array_equal(job.get("x"), x.get())
    assert {"a", "x"} <= {it.name for it in job.data()}


def test_graphs(job):
    edges = [[1, 2], [2, 3], [3, 1], [3, 4], [7, 9]]

    def values(problem, **inputs):
        vertices, found = job.call(problem, edges=edges, **inputs)
        assert vertices.tolist() == [1, 2, 3, 4, 7, 9]
        return found.tolist()

    assert values("bfs", source=1) == [0, 1, 2, 3, -1, -1]
    assert values("shortest_paths", source=1, weights=[1, 1, 5, 0.5, 1], undirected=True)[:4] == [0, 1, 2, 2.5]
    assert values("components") == [1, 1, 1, 1, 7, 7]
    assert values("core_numbers") == [2, 2, 2, 1, 1, 1]
    assert values("betweenness", undirected=True) == [0, 0, 2, 0, 0, 0]
    assert values("local_clustering", undirected=True) == pytest.approx([1, 1, 1 / 3, 0, 0, 0])
    assert values("label_propagation", rounds=1, undirected=True) == [2, 1, 1, 3, 9, 7]
    assert sum(values("pagerank")) == pytest.approx(1)
    assert job.call("triangles", edges=edges) == 1


@pytest.mark.parametrize(
    "problem, inputs, words",
    [
        ("sorts", {}, "no problem 'sorts'"),
        ("sort", {}, "`values` is missing"),
        ("sort", {"value": [1]}, "no input `value`"),
        ("sort", {"values": ["a"]}, "`values` must hold real numbers"),
        ("sort", {"values": [[1], [2]]}, "`values` must have one axis"),
        ("solve", {"a": np.ones((2, 2)), "b": [1, 2, 3]}, "`b` must be"),
        ("solve", {"a": np.ones((2, 2)), "b": [1, 2]}, "singular"),
        ("bfs", {"edges": [[1, 2]], "source": "one"}, "`source` must be"),
        ("bfs", {"edges": [[1, -2]], "source": 1}, "`edges`"),
    ],
)
def test_a_wrong_call_names_its_fault(job, problem, inputs, words):
    used = job.status()["used_bytes"]
    with pytest.raises(armi_client.Error, match=words):
        job.call(problem, **inputs)
    assert job.status()["used_bytes"] == used


@pytest.mark.parametrize("command", [[SERVE, "server"], [PROGRAMS / "examples/faulty_server"]])
def test_start_runs_a_local_server(command):
    with armi_client.start(ranks=2, command=command) as job:
        assert job.status()["ranks"] == 2
        assert job.call("sort", values=[3, 1, 2]).tolist() == [1, 2, 3]
    with pytest.raises(armi_client.Unreachable):
        job.status()


@pytest.mark.parametrize("shape", [(), (0,), (12, 345)])
def test_fetching_needs_no_parser_that_threads_cannot_share(job, monkeypatch, shape):
    kept = job.put("shaped", np.ones(shape, ">i2"))
    with monkeypatch.context() as patch:
        patch.delattr("ast.literal_eval")
        fetched = kept.get()
    assert fetched.shape == shape and (fetched == 1).all()
