"""The families of outcomes. Each file here, but for those in `_SHARED`, is one family.

A file `name.py` defines `FAMILY`, a subclass of `base.Family`, and that is all it takes for
`family="name"` to work. Listing the names imports nothing, so `formsel --help` stays quick.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from formsel.families.base import Family

_SHARED = ("base", "joint", "links", "risk_sets")
NAMES = tuple(each.name for each in iter_modules(__path__) if each.name not in _SHARED)


def family_named(name: str) -> "type[Family]":
    """Raises KeyError for a name that is not among `NAMES`."""
    if name not in NAMES:
        raise KeyError(name)
    found: type[Family] = import_module(f"{__name__}.{name}").FAMILY
    return found


def default_family(has_two_classes: bool) -> "type[Family]":
    """Gives the family that `family="auto"` means."""
    return family_named("binomial" if has_two_classes else "gaussian")
