"""Peak memory, in bytes."""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.benchmarks.timing import output_of, start_python


def traced_peak(work):
    """What Python and numpy allocate on top of what they hold. It misses Arrow and polars."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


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
