"""The steps of steps.rs in DuckDB, Polars or Dask. Each prints its seconds and a digest of its result.

The arguments are the engine, the CSV file and the number of threads. Every step leaves its whole result in memory.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

ENGINE, CSV, THREADS = sys.argv[1], sys.argv[2], int(sys.argv[3])
STEPS = ["read", "few", "many", "pairs", "join", "sort"]
TEXTS = ["id1", "id2", "id3"]
INTEGERS = ["id4", "id5", "id6", "v1", "v2"]


class DuckDB:
    def __init__(self) -> None:
        import duckdb

        self.database = duckdb.connect(config={"threads": THREADS})
        self.database.execute("SET enable_progress_bar = false")
        columns = {**dict.fromkeys(TEXTS, "VARCHAR"), **dict.fromkeys(INTEGERS, "INTEGER"), "v3": "DOUBLE"}
        self.queries = {
            "read": f"FROM read_csv($1, header = true, columns = {columns})",
            "few": "SELECT id1, sum(v1) AS v1 FROM step_read GROUP BY id1",
            "many": "SELECT id3, sum(v1) AS v1, avg(v3) AS v3 FROM step_read GROUP BY id3",
            "pairs": "SELECT id3, id6, sum(v3) AS total, count(*) AS n FROM step_read GROUP BY id3, id6",
            "join": "SELECT step_read.*, total, n FROM step_read JOIN step_pairs USING (id3, id6)",
            "sort": "FROM step_read ORDER BY id3, id6",
        }

    def run(self, step: str) -> None:
        self.database.execute(f"CREATE TABLE step_{step} AS {self.queries[step]}", [CSV] if step == "read" else [])

    def column(self, step: str, name: str) -> Any:
        return self.database.execute(f"SELECT {name} FROM step_{step}").fetchnumpy()[name]

    def drop(self, step: str) -> None:
        self.database.execute(f"DROP TABLE step_{step}")


class Polars:
    def __init__(self) -> None:
        os.environ["POLARS_MAX_THREADS"] = str(THREADS)
        import polars as pl

        schema = {**dict.fromkeys(TEXTS, pl.String), **dict.fromkeys(INTEGERS, pl.Int32), "v3": pl.Float64}
        self.results: dict[str, Any] = {}
        self.queries: dict[str, Callable[[Any], Any]] = {
            "read": lambda _: pl.scan_csv(CSV, schema=schema),
            "few": lambda rows: rows.group_by("id1").agg(pl.sum("v1")),
            "many": lambda rows: rows.group_by("id3").agg(pl.sum("v1"), pl.mean("v3")),
            "pairs": lambda rows: rows.group_by("id3", "id6").agg(total=pl.sum("v3"), n=pl.len()),
            "join": lambda rows: rows.join(self.results["pairs"].lazy(), on=["id3", "id6"]),
            "sort": lambda rows: rows.sort("id3", "id6"),
        }

    def run(self, step: str) -> None:
        self.results[step] = self.queries[step](None if step == "read" else self.results["read"].lazy()).collect()

    def column(self, step: str, name: str) -> Any:
        return self.results[step][name].to_numpy()

    def drop(self, step: str) -> None:
        del self.results[step]


class Dask:
    def __init__(self) -> None:
        import dask.dataframe
        import distributed

        self.client = distributed.Client(
            n_workers=THREADS, threads_per_worker=1, memory_limit=0, dashboard_address=None, silence_logs="ERROR"
        )
        self.wait: Callable[[Any], Any] = distributed.wait
        types = {**dict.fromkeys(TEXTS, "string[pyarrow]"), **dict.fromkeys(INTEGERS, "int32"), "v3": "float64"}
        read_csv: Callable[..., Any] = dask.dataframe.read_csv
        self.results: dict[str, Any] = {}
        self.queries: dict[str, Callable[[Any], Any]] = {
            "read": lambda _: read_csv(CSV, dtype=types, engine="pyarrow"),
            "few": lambda rows: rows.groupby("id1").agg({"v1": "sum"}),
            "many": lambda rows: rows.groupby("id3").agg({"v1": "sum", "v3": "mean"}),
            "pairs": lambda rows: (
                rows.groupby(["id3", "id6"]).agg(total=("v3", "sum"), n=("v3", "count"), split_out=True).reset_index()
            ),
            "join": lambda rows: rows.merge(self.results["pairs"], on=["id3", "id6"]),
            "sort": lambda rows: rows.sort_values(["id3", "id6"]),
        }

    def run(self, step: str) -> None:
        self.results[step] = self.queries[step](self.results.get("read")).persist()
        self.wait(self.results[step])

    def column(self, step: str, name: str) -> Any:
        return self.results[step][name].compute().to_numpy()

    def drop(self, step: str) -> None:
        del self.results[step]


Engine = DuckDB | Polars | Dask


def digest(engine: Engine, step: str) -> int:
    def whole(name: str) -> Any:
        return (engine.column(step, name) + 5e-7).astype(numpy.uint64)

    terms: dict[str, Callable[[], Any]] = {
        "read": lambda: 0,
        "few": lambda: whole("v1") ** 2,
        "many": lambda: whole("v1") ** 2 + whole("v3"),
        "pairs": lambda: whole("id6") * whole("n") + whole("total"),
        "join": lambda: whole("id4") * whole("total") + whole("n"),
        "sort": lambda: (id6 := whole("id6")) * (numpy.arange(len(id6), dtype=numpy.uint64) % 1000),
    }
    return int(numpy.sum(terms[step]()))


def run(engine: Engine, steps: list[str], with_digests: bool = True) -> tuple[float, int]:
    """Drops each result as soon as no later step needs it."""
    seconds, answer = 0.0, 0
    needs = {"read": steps[-1], "pairs": "join" if "join" in steps else "pairs"}
    for index, step in enumerate(steps):
        start = time.perf_counter()
        engine.run(step)
        seconds += time.perf_counter() - start
        answer += digest(engine, step) if with_digests else 0
        for done in steps[: index + 1]:
            if needs.get(done, done) == step:
                engine.drop(done)
    return seconds, answer % 2**64


def peak_kib() -> str:
    words = Path("/proc/self/status").read_text().split()
    return words[words.index("VmHWM:") + 1]


def main() -> None:
    engines: dict[str, Callable[[], Engine]] = {"duckdb": DuckDB, "polars": Polars, "dask": Dask}
    engine = engines[ENGINE]()
    is_prepared = False
    for line in sys.stdin:
        step = line.strip()
        if step == "memory":
            run(engine, STEPS, with_digests=False)
            print(peak_kib(), flush=True)
            continue
        if step != "all" and not is_prepared:
            for earlier in ["read", "pairs"] if step == "join" else ["read"]:
                engine.run(earlier)
            is_prepared = True
        print(*run(engine, STEPS if step == "all" else [step]), flush=True)


main()
