"""The checks. Each file here is one, and is named for it. docs/assessment.md gives the limits.

A file defines `check(evidence)`, which gives a `Verdict`, and `RANK`: of two checks with the same
status, the lower is listed first. Its sentences are in the catalogue, under `checks.<file name>`.
"""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules

from formsel import progress
from formsel.inference.evidence import Evidence
from formsel.results.verdicts import Status, Verdict

NAMES = tuple(each.name for each in iter_modules(__path__))


def verdicts(evidence: Evidence, names: Iterable[str] = NAMES) -> dict[str, Verdict]:
    """Runs the checks, and gives the worst first."""
    modules = {name: import_module(f"{__name__}.{name}") for name in names}
    ranked = sorted(modules, key=lambda name: modules[name].RANK)
    found = {}
    for name in ranked:
        progress.tick()
        found[name] = modules[name].check(evidence)
    return dict(sorted(found.items(), key=lambda item: list(Status).index(item[1].status)))
