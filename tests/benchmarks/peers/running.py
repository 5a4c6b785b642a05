"""Runs a peer within our patience. A peer that is not installed has no outcome."""

import json
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tests.benchmarks import answers
from tests.benchmarks.timing import best_time, time_limit


class Outcome(NamedTuple):
    seconds: float
    answer: dict | None
    """None if the peer was stopped."""


@dataclass
class InPython:
    name: str
    work: Callable[[], Any]
    answer: Callable[[Any], dict] = lambda result: result
    """Turns the work's result into an answer, untimed."""
    needs: Sequence[str] = ()
    """Modules, which are imported before the clock starts."""
    check: Callable[[dict, dict], str] = answers.exact

    def outcomes(self, bench):
        yield "", self._outcome(bench.patience)

    def _outcome(self, patience):
        for module in self.needs:
            if find_spec(module.partition(".")[0]) is None:
                return None
            import_module(module)
        try:
            with time_limit(patience):
                seconds, result = best_time(self.work, fewest=1)
        except TimeoutError:
            return Outcome(patience, None)
        return Outcome(seconds, self.answer(result))


@dataclass
class InR:
    name: str
    """Its entry in peers.R."""
    frame: pd.DataFrame
    arguments: dict = field(default_factory=dict)
    check: Callable[[dict, dict], str] = answers.exact

    def outcomes(self, bench):
        job = self._write_job(bench.folder)
        for rscript in bench.builds:
            yield rscript, _run_r(rscript, job, bench.patience) if shutil.which(rscript) else None

    def _write_job(self, folder):
        """Columns go as raw doubles, which R reads in moments where a CSV takes minutes."""
        levels = {}
        with (folder / "columns.bin").open("wb") as file:
            for name, column in self.frame.items():
                if not pd.api.types.is_numeric_dtype(column):
                    codes, labels = pd.factorize(column.astype(str), sort=True)
                    column, levels[name] = codes + 1, list(labels)
                np.asarray(column, dtype=float).tofile(file)
        job = {
            "peer": self.name,
            "arguments": self.arguments,
            "columns": file.name,
            "rows": len(self.frame),
            "names": list(self.frame),
            "levels": levels,
        }
        (folder / "job.json").write_text(json.dumps(job))
        return folder / "job.json"


def _run_r(rscript, job, patience):
    command = [rscript, Path(__file__).with_name("peers.R"), job]
    # Unbuffered, so that reading the first line takes nothing away from communicate().
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            if process.stdout.readline().strip() == b"not installed":
                return None
            output, _ = process.communicate(timeout=patience)
        except subprocess.TimeoutExpired:
            return Outcome(patience, None)
        finally:
            process.kill()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    found = json.loads(output)
    return Outcome(found["seconds"], found["answer"])
