"""Times numpy.sort, in place on one core. Each step prints the seconds and a digest of the sorted keys."""

import sys
import time

import numpy
from numpy.typing import NDArray

keys = numpy.fromfile(sys.argv[1], dtype=numpy.uint64)
weights: NDArray[numpy.uint64] = numpy.arange(1, 2 * len(keys), 2, dtype=numpy.uint64)

for _step in sys.stdin:
    copy = keys.copy()
    start = time.perf_counter()
    copy.sort()
    seconds = time.perf_counter() - start
    print(seconds, (copy * weights).sum(), flush=True)
