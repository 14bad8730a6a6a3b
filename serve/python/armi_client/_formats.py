"""Arrays and tables to bytes and back: `.npy`, and Arrow's stream format."""

import datetime
import http.client
import io
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib import format as npy

from ._endpoint import Body
from ._errors import Error

PIECE_BYTES = 4 << 20
ROWS_PER_BATCH = 65_536
NPY_HEADER = re.compile(r"\{'descr': '(?P<dtype>.+?)', 'fortran_order': (?P<is_fortran>\w+), 'shape': (?P<shape>.*)\}")


@dataclass
class Upload(Body):
    elements: int


def is_frame(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_table(value: object) -> bool:
    arrow = sys.modules.get("pyarrow")
    return is_frame(value) or (arrow is not None and isinstance(value, (arrow.Table, arrow.RecordBatch)))


def encode(name: str, value: Any) -> Upload:
    if isinstance(value, str):
        raise Error(f"`{name}` is a text: for data in the server, pass `client.kept({value!r})`", "bad_request")
    return _encode_table(name, value) if is_table(value) else _encode_array(name, value)


def _encode_array(name: str, value: Any) -> Upload:
    if np.ma.is_masked(value):
        raise Error(f"`{name}` has masked elements: fill or drop them first", "bad_request")
    try:
        array = np.asarray(value)
    except ValueError as cause:
        raise Error(f"`{name}` is no array: {cause}", "bad_request") from cause
    if array.dtype.kind not in "biuf":
        raise Error(f"`{name}` must hold real numbers, but holds {array.dtype}", "bad_request")
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape})

    def pieces() -> Iterator[bytes | memoryview]:
        yield header.getvalue()
        # Whatever the strides are, this gives C order and copies at most one piece.
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        for piece in np.nditer(array, flags, buffersize=PIECE_BYTES // array.itemsize, order="C"):
            yield np.ascontiguousarray(piece).view(np.uint8).data

    return Upload(header.tell() + array.nbytes, pieces, array.size)


def _encode_table(name: str, value: Any) -> Upload:
    arrow = _arrow()
    if is_frame(value):
        only_numbers_rows = not any(value.index.names) and value.index.dtype.kind in "iu"
        try:
            value = arrow.Table.from_pandas(value.reset_index(drop=only_numbers_rows), preserve_index=False)
        except (arrow.ArrowException, ValueError) as cause:
            raise Error(f"`{name}` cannot be sent as a table: {cause}", "bad_request") from cause
    table = arrow.table(value).replace_schema_metadata()
    sink = arrow.BufferOutputStream()
    with arrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=ROWS_PER_BATCH)
    stream = memoryview(sink.getvalue())
    return Upload(len(stream), lambda: [stream], table.num_rows * table.num_columns)


def decode(response: http.client.HTTPResponse) -> Any:
    if response.getheader("Content-Type") != "application/x-npy":
        arrow = _arrow()
        return arrow.ipc.open_stream(response.read()).read_all()
    array = _empty_array(response)
    left = array.reshape(-1, order="A").view(np.uint8).data
    while left:
        count = response.readinto(left)
        if count == 0:
            raise http.client.IncompleteRead(b"", len(left))
        left = left[count:]
    return array


def _empty_array(response: http.client.HTTPResponse) -> Any:
    """Reads the header of a `.npy` file. NumPy's own reader uses `ast`, which some Pythons do not let threads share."""
    length = response.read(2 if npy.read_magic(response) == (1, 0) else 4)
    header = response.read(int.from_bytes(length, "little"))
    if not (found := NPY_HEADER.match(header.decode("latin-1"))):
        raise http.client.IncompleteRead(header)
    shape = [int(side) for side in re.findall(r"\d+", found["shape"])]
    return np.empty(shape, found["dtype"], "F" if found["is_fortran"] == "True" else "C")


def to_frame(table: Any) -> Any:
    """Integers with nulls stay integers, since floats would round the large ones."""
    frame, pandas, arrow = table.to_pandas(), sys.modules["pandas"], _arrow()
    for at, column in enumerate(table.columns):
        if column.null_count and arrow.types.is_integer(column.type):
            dtype = pandas.api.types.pandas_dtype(str(column.type).replace("uint", "UInt").replace("int", "Int"))
            frame.isetitem(at, column.to_pandas(types_mapper={column.type: dtype}.get))
    return frame


def plain(value: Any) -> Any:
    """The same with Python's own types, which JSON can hold."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, (list, tuple, range)):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value.__fspath__() if hasattr(value, "__fspath__") else value


def _arrow() -> Any:
    try:
        import pyarrow
    except ImportError as cause:
        raise Error("tables need pyarrow: pip install pyarrow", "bad_request") from cause
    return pyarrow
