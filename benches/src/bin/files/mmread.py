"""Times SciPy's mmread on two threads. Each step prints the seconds and a digest of the entries."""

import io
import sys
import time

import numpy
import scipy.io
import threadpoolctl

# The parser's library is loaded on first use, and can be limited only after that.
scipy.io.mmread(io.StringIO("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1\n"))
threadpoolctl.threadpool_limits(limits=2)

for _step in sys.stdin:
    start = time.perf_counter()
    matrix = scipy.io.mmread(sys.argv[1])
    seconds = time.perf_counter() - start

    places = matrix.row.astype(numpy.uint64) * numpy.uint64(matrix.shape[1]) + matrix.col.astype(numpy.uint64)
    print(seconds, (places ^ matrix.data.view(numpy.uint64)).sum(), flush=True)
