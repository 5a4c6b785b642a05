"""Times formsel and its Python peers in the same way. peers/peers.R follows the same rule."""

import _thread
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager


def best_time(work, fewest=2):
    """The best of up to ten runs that fit in a second, and the last result.

    With two runs at the least, imports and compiling do not count.
    """
    times = []
    while len(times) < fewest or (sum(times) < 1 and len(times) < 10):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


@contextmanager
def time_limit(seconds):
    """Raises TimeoutError. It interrupts as Ctrl-C does, since scikit-learn swallows errors."""
    expired = threading.Event()
    timer = threading.Timer(seconds, lambda: (expired.set(), _thread.interrupt_main()))
    # A job in the background starts with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        yield
    except KeyboardInterrupt:
        if expired.is_set():
            raise TimeoutError from None
        raise
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


def start_python(*arguments, **environment):
    """A new interpreter that caches bytecode, as an installed package does."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True)


def run_python(*arguments, **environment):
    with start_python(*arguments, **environment) as process:
        return output_of(process)


def output_of(process):
    output, _ = process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return output
