"""The side of pyarrow, pandas, Polars and DuckDB in `peers.rs`. The first argument names the step."""

import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet

ROWS = 5000
START = datetime.fromtimestamp(1_700_000_000, UTC)


def order(i: int) -> dict[str, Any]:
    """As in `rows.rs`."""
    return {
        "id": 2**64 - 1 - i,
        "note": "é" * (i % 20) if i % 3 else None,
        "sizes": [None if size == 1 else -size for size in range(i % 4)],
        "address": {"city": f"=Zürich {i}", "codes": list(range(i % 3))} if i % 2 else None,
        "extras": {f"k{key}": i / 4 for key in range(i % 3)},
        "state": ["Open", "Shipped"][i % 2],
        "payment": {
            "Cash": True if i % 3 == 0 else None,
            "Voucher": i if i % 3 == 1 else None,
            "Card": {"holder": str(i)} if i % 3 == 2 else None,
        },
        "placed": START + timedelta(microseconds=1 + i),
    }


def as_each_peer_reads(path: Path) -> dict[str, Any]:
    frame = pandas.read_parquet(path, dtype_backend="pyarrow")
    duckdb.sql("set TimeZone = 'UTC'")
    return {
        "pyarrow": pyarrow.parquet.read_table(path),
        "pandas": pyarrow.Table.from_pandas(frame),
        "polars": polars.read_parquet(path).to_arrow(),
        "duckdb": pyarrow.table(duckdb.read_parquet(str(path))),
    }


def check(path: Path, names: list[str], expected: list[dict[str, Any]]) -> None:
    assert len(pandas.read_parquet(path)) == len(expected)
    for peer, table in as_each_peer_reads(path).items():
        assert table.column_names == names, (peer, path, table.column_names)
        rows = table.to_pylist()
        for row in rows:
            if "extras" in row:
                entries = row["extras"]
                row["extras"] = dict(entry.values() if isinstance(entry, dict) else entry for entry in entries)
        assert rows == expected, (peer, path, rows[:3])


def read(folder: Path) -> None:
    orders = [order(i) for i in range(ROWS)]
    for compression in ["None", "Snappy", "Gzip", "Zstd"]:
        path = folder / f"orders-{compression}.parquet"
        check(path, list(orders[0]), orders)
        # A filter trusts each row group's statistics.
        assert pyarrow.parquet.read_table(path, filters=[("placed", "==", orders[4321]["placed"])]).num_rows == 1
        assert duckdb.read_parquet(str(path)).filter(f"id = {orders[4321]['id']}").shape[0] == 1
        assert pyarrow.parquet.read_metadata(path).num_rows == ROWS
    check(folder / "empty.parquet", list(orders[0]), [])
    sale = {"price": Decimal("12.50"), "tax": Decimal("1.15"), "seconds": START, "days": [date(2024, 2, 29)]}
    check(folder / "sales.parquet", list(sale), [sale])
    check(folder / "counts.parquet", ["key", "value"], [{"key": "@word", "value": 3}])


def item(i: int) -> dict[str, Any]:
    """As in `peers.rs`."""
    return {
        "id": i,
        "stock": i if i % 3 else None,
        "kind": f"kind {i // 2000}",
        "price": Decimal(i) / 100,
        "added": START + timedelta(seconds=i),
        "tags": ["é"] * (i % 3),
        "size": {"width": i % 256, "unit": "cm" if i % 2 else None},
    }


def write(folder: Path) -> None:
    items = [item(i) for i in range(ROWS)]
    table = pyarrow.Table.from_pylist(items)
    write_table = pyarrow.parquet.write_table
    write_table(table, folder / "pyarrow", row_group_size=700, write_page_checksum=True)
    write_table(table, folder / "pyarrow-v2", data_page_version="2.0", compression="gzip", data_page_size=500)
    write_table(table, folder / "pyarrow-int96", use_deprecated_int96_timestamps=True, compression="brotli")
    pyarrow.parquet.write_to_dataset(table, folder / "parts", partition_cols=["kind"], use_threads=False)
    frame = pandas.DataFrame(items, index=[f"item {i}" for i in range(ROWS)]).astype({"kind": "category"})
    frame["added"] = frame["added"].dt.tz_convert("Europe/Vienna")
    frame.to_parquet(folder / "pandas")
    polars.DataFrame(table).write_parquet(folder / "polars")
    duckdb.from_arrow(table).write_parquet(str(folder / "duckdb"))


def compare(originals: Path, copies: Path) -> None:
    paths = sorted(originals.glob("*.parquet"))
    assert paths
    for path in paths:
        original, copy = pyarrow.parquet.read_table(path), pyarrow.parquet.read_table(copies / path.name)
        assert copy.equals(original), (path, original, copy)


step, *paths = sys.argv[1:]
globals()[step](*map(Path, paths))
