"""Times DuckDB as it reads CSV into a table, on two threads. Each step prints the seconds and a digest."""

import sys
import time

import duckdb

TEXTS = ["id1", "id2", "id3"]
INTEGERS = ["id4", "id5", "id6", "v1", "v2"]

# DuckDB is told the types, as armi is, so that it need not guess them.
columns = {
    **dict.fromkeys(TEXTS, "VARCHAR"),
    **dict.fromkeys(INTEGERS, "INTEGER"),
    "v3": "DOUBLE",
}
read = f"CREATE TABLE rows AS FROM read_csv($1, header = true, auto_detect = false, columns = {columns})"
values = [f"{name}[3:]" for name in TEXTS] + INTEGERS + ["round(v3 * 1e6)"]
digest = " + ".join(f"{weight} * sum({value}::BIGINT)" for weight, value in enumerate(values, start=1))

database = duckdb.connect(config={"threads": 2})
database.execute("SET enable_progress_bar = false")

for _step in sys.stdin:
    start = time.perf_counter()
    database.execute(read, [sys.argv[1]])
    seconds = time.perf_counter() - start

    [(answer,)] = database.execute(f"SELECT {digest} FROM rows").fetchall()
    database.execute("DROP TABLE rows")
    print(seconds, answer, flush=True)
