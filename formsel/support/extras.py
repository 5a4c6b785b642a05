"""Packages that only some users need."""

import importlib
from types import ModuleType

from formsel.errors import DependencyError


def optional(module: str, purpose: str, package: str | None = None) -> ModuleType:
    """Imports `module`, or says how to install it.

    `package` is its name on PyPI, if that differs.
    """
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise DependencyError(
            f"{purpose} needs the package {package}. Install it with: pip install {package}"
        ) from error
