"""Variable selection from a formula, with a report for executives."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from formsel.errors import (
    DataError,
    DependencyError,
    FitError,
    FormselError,
    FormulaError,
    OptionError,
    OutputError,
)

if TYPE_CHECKING:
    from formsel.api.builds.runner import build
    from formsel.api.changes import Changes, diff
    from formsel.api.checking import Audit, check
    from formsel.api.comparison import Comparison, compare
    from formsel.api.refitting import refit
    from formsel.api.saved import SavedModel, load
    from formsel.api.selection import Selection, select

__version__ = "0.3.0"
__all__ = [
    "Audit",
    "Changes",
    "Comparison",
    "DataError",
    "DependencyError",
    "FitError",
    "FormselError",
    "FormulaError",
    "OptionError",
    "OutputError",
    "SavedModel",
    "Selection",
    "build",
    "check",
    "compare",
    "diff",
    "load",
    "refit",
    "select",
]

# Loaded on first use, so that `formsel --help` need not wait for numpy.
_HOMES = {
    "builds.runner": ("build",),
    "changes": ("Changes", "diff"),
    "checking": ("Audit", "check"),
    "comparison": ("Comparison", "compare"),
    "refitting": ("refit",),
    "saved": ("SavedModel", "load"),
    "selection": ("Selection", "select"),
}


def __getattr__(name: str) -> Any:
    if name in ("progress", "sklearn"):
        return import_module(f"formsel.{name}")
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"formsel.api.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'formsel' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
