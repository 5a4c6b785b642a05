"""Peak memory, in bytes."""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa

from tests.benchmarks.timing import output_of, start_python

_POOLS = []  # a pool must outlive every buffer that came from it


def traced_peak(work):
    """What Python, numpy and Arrow allocate on top of what they hold. It misses polars."""
    usual = pa.default_memory_pool()
    _POOLS.append(pool := pa.proxy_memory_pool(usual))
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] + pool.max_memory()
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


def resident_peak(*arguments):
    """All that a new interpreter holds. It is sampled, since a child inherits ru_maxrss."""
    import psutil

    peak = 0
    with start_python(*arguments) as process, ThreadPoolExecutor(1) as pool:
        watched, output = psutil.Process(process.pid), pool.submit(output_of, process)
        while not output.done():
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, watched.memory_info().rss)
            time.sleep(0.002)
        output.result()
    return peak
