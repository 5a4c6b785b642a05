"""Runs formsel and its peers on one table, and makes a row for each peer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import formsel
from tests.benchmarks import answers
from tests.benchmarks.bench import Ratio
from tests.benchmarks.markdown import figure
from tests.benchmarks.timing import best_time
from tests.benchmarks.workloads import tables


class Heat(NamedTuple):
    """One piece of work. `answer` turns its result into what the peers are checked against."""

    title: str
    work: Callable[[], Any]
    peers: Sequence[Any] = ()
    answer: Callable[[Any], dict] = lambda result: {}
    fewest_runs: int = 2


def selecting(frame, formula, *peers, **options):
    title = ", ".join([f"`{formula}`", *map(str, options.values())])
    work = partial(formsel.select, formula, frame, **options)
    return Heat(title, work, peers, answers.of_selection)


def race(table, heats, *arguments, **options):
    """Runs the heats that `heats(frame, folder, ...)` yields, on each seed of a made-up table."""

    def run(bench):
        for label, frame in tables(table, bench.seeds):
            for heat in heats(frame, bench.folder, *arguments, **options):
                yield from _rows(bench, label, heat)

    return run


def _rows(bench, table, heat):
    seconds, result = best_time(heat.work, heat.fewest_runs)
    ours = heat.answer(result)
    row = {"Table": table, "Work": heat.title, "formsel (s)": figure(seconds)}
    row |= dict.fromkeys(("Peer", "Peer (s)", "Times faster", "Answer"), "")
    if not heat.peers:
        yield row
    for peer in heat.peers:
        for build, outcome in peer.outcomes(bench):
            name = f"{peer.name}, {build}" if build else peer.name
            if outcome is None:
                yield row | {"Peer": name, "Answer": "not installed"}
                continue
            is_floor = outcome.answer is None
            ratio = Ratio(bench.race, peer.name, build, outcome.seconds / seconds, is_floor)
            bench.ratios.append(ratio)
            verdict = "stopped" if is_floor else peer.check(ours, outcome.answer)
            if verdict.startswith(answers.DIFFERENT):
                bench.differences.append(f"{bench.race} ({name})")
            yield row | {
                "Peer": name,
                "Peer (s)": figure(outcome.seconds, is_floor),
                "Times faster": figure(ratio.value, is_floor),
                "Answer": verdict,
            }
