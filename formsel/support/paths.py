"""Paths as users type them, and where the templates are."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parents[1]
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
"""A wheel holds them inside the package, and a checkout beside it."""


def user_path(path: PathLike) -> Path:
    """Expands a home folder. Any other name with a ~, such as ~$r.xlsx, stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser raises on those)
