"""The files that a folder, a glob or a list names, and the columns that their folders stand for."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from formsel.errors import DataError
from formsel.tables.reading import files

_TABLES = re.compile(
    r"\.(parquet|parq|pq|csv|tsv|feather|arrow)(\.(gz|gzip|bz2|xz|zst|zip|snappy))?$", re.IGNORECASE
)
_OTHER_TABLES = re.compile(r"\.(txt|xls[xmb]?|ods|dta|z?sav|sas7bdat|xpt)$", re.IGNORECASE)
_WILD = re.compile(r"[*?\[]")
_HIDDEN = re.compile(r"[._~](?!.*=)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


class Listing(NamedTuple):
    root: Path
    """The folder that holds them all."""
    paths: list[Path]
    passed_over: list[Path]
    """Workbooks and statistics files that stood beside them."""


def files_named(data: Any) -> Listing | None:
    """None for a frame or a lone file."""
    if (
        isinstance(data, list | tuple | Iterator)
        and (names := list(data))
        and all(map(is_path, names))
    ):
        matches = [_matches(os.fsdecode(name)) or ([_file(name)], []) for name in names]
    elif is_path(data) and (match := _matches(os.fsdecode(data))):
        matches = [match]
    else:
        return None
    found = list(dict.fromkeys(path.absolute() for paths, _ in matches for path in paths))
    root = Path(os.path.commonpath([path.parent for path in found]))
    if is_path(data) and (folder := Path(data).expanduser()).is_dir():
        root = folder.absolute()
    else:
        root = next(each for each in (root, *root.parents) if "=" not in each.name)
    return Listing(root, found, [path for _, others in matches for path in others])


def folder_columns(path: Path, root: Path) -> dict[str, str]:
    """As Spark, Hive and pandas write them: year=2024/part-0.parquet."""
    pairs = (part.partition("=") for part in path.relative_to(root).parent.parts)
    return {unquote(k): "" if v == _NO_VALUE else unquote(v) for k, mark, v in pairs if mark and k}


def _file(name: Any) -> Path:
    return files.existing(os.fsdecode(name))


def _matches(name: str) -> tuple[list[Path], list[Path]] | None:
    path = Path(name).expanduser()
    if path.is_dir():
        found, others = _tables_in(path)
        if not found:
            raise DataError(f"The folder '{name}' holds no Parquet, CSV or other table. Check it.")
    elif _WILD.search(name) and "://" not in name and not path.exists():
        found, others = [], []
        for match in _visible(str(path), sum(1 for _ in takewhile(_is_literal, path.parts))):
            tables, passed = _tables_in(match) if match.is_dir() else ([match], [])
            found.extend(tables)
            others.extend(passed)
        if not found:
            raise DataError(f"No file matches '{name}'. Check the path and the pattern.")
    else:
        return None
    return sorted(found, key=_natural), others


def _is_literal(part: str) -> bool:
    return not _WILD.search(part)


def _visible(pattern: str, named_parts: int) -> list[Path]:
    """Unlike `Path.glob`, this follows links to folders."""
    matches = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207
    return [path for path in matches if not any(map(_HIDDEN.match, path.parts[named_parts:]))]


def _tables_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Workbooks and .txt count only if there is nothing else, as they may be reports or notes."""
    pattern = str(Path(glob.escape(str(folder)), "**"))
    visible = [path for path in _visible(pattern, len(folder.parts)) if path.is_file()]
    tables = [
        path
        for path in visible
        if _TABLES.search(path.name) or (not path.suffix and files.is_parquet(path))
    ]
    others = [path for path in visible if _OTHER_TABLES.search(path.name)]
    return (tables, [path for path in others if path.suffix != ".txt"]) if tables else (others, [])


def _natural(path: Path) -> list[tuple[str, int]]:
    """part-2 comes before part-10."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]
