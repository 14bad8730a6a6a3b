"""Times pyarrow's read_table on two threads. The step `read` prints the seconds and a digest of the table."""

import os
import sys
import time

import numpy
import pyarrow
import pyarrow.csv
import pyarrow.parquet

pyarrow.set_cpu_count(2)
text_path, parquet_path = sys.argv[1:]


def convert() -> None:
    types = {name: pyarrow.int32() for name in ["id4", "id5", "id6", "v1", "v2"]}
    table = pyarrow.csv.read_csv(text_path, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
    pyarrow.parquet.write_table(table, parquet_path)
    with open(parquet_path, "rb") as file:
        os.fsync(file.fileno())


def digest(chunk: pyarrow.Array) -> int:
    if chunk.type == pyarrow.string():
        _, offsets, text = chunk.buffers()
        start, end = numpy.frombuffer(offsets, numpy.int32)[[chunk.offset, chunk.offset + len(chunk)]]
        numbers = numpy.frombuffer(text, numpy.uint8)[start:end]
    else:
        numbers = chunk.to_numpy().view(f"u{chunk.type.byte_width}")
    return int(numbers.sum(dtype=numpy.uint64))


def read() -> str:
    start = time.perf_counter()
    table = pyarrow.parquet.read_table(parquet_path)
    seconds = time.perf_counter() - start
    return f"{seconds} {sum(digest(chunk) for column in table.columns for chunk in column.chunks) % 2**64}"


for step in sys.stdin:
    print(globals()[step.strip()](), flush=True)
