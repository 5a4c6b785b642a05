"""The files that a folder, a glob or a list names, and the columns that their folders stand for."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from formsel.data.reading import files
from formsel.errors import DataError
from formsel.support.paths import user_path

_PACKED = r"(\.(gz|gzip|bz2|xz|zst|zip|snappy))?$"
_TABLES = re.compile(rf"\.(parquet|parq|pq|csv|tsv|feather|arrow){_PACKED}", re.IGNORECASE)
_OTHER_TABLES = re.compile(
    rf"\.(txt|tab|dat|psv|xls[xmb]?|ods|dta|z?sav|sas7bdat|xpt){_PACKED}", re.IGNORECASE
)
_WILD = re.compile(r"[*?\[]")
_HIDDEN = re.compile(r"[._~](?!.*=)")


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


class Listing(NamedTuple):
    root: Path
    """The folder that holds them all."""
    paths: list[Path]
    passed_over: list[Path]
    """Other files beside them that may be tables."""


def files_named(data: Any) -> Listing | None:
    """Lists the files of a folder, a glob or a list. A frame or a lone file gives None."""
    is_list = isinstance(data, list | tuple | Iterator)
    if is_list and (names := list(data)) and all(map(is_path, names)):
        matches = [
            _matches(name) or ([files.existing(name)], []) for name in map(os.fsdecode, names)
        ]
    elif is_path(data) and (match := _matches(os.fsdecode(data))):
        matches = [match]
    else:
        return None
    found = list(dict.fromkeys(path.absolute() for paths, _ in matches for path in paths))
    root = Path(os.path.commonpath([path.parent for path in found]))
    if is_path(data) and (folder := user_path(data)).is_dir():
        root = folder.absolute()
    else:
        root = next(each for each in (root, *root.parents) if "=" not in each.name)
    return Listing(root, found, [path for _, others in matches for path in others])


def hive_keys(root: Path, paths: list[Path]) -> list[dict[str, str]]:
    """Gives the columns that each file's folders stand for, as in year=2024/part-0.parquet.

    They stay text, to be typed as any other column is.
    """
    folders = [f"/{path.relative_to(root).parent.as_posix()}/" for path in paths if path != root]
    keys = dict.fromkeys(
        unquote(key) for each in folders for key in re.findall(r"/([^/=]+)=", each)
    )
    if not keys:
        return [{} for _ in paths]
    from pyarrow import dataset

    hive = dataset.HivePartitioning(pa.schema(dict.fromkeys(keys, pa.string())))
    found = (dataset.get_partition_keys(hive.parse(folder)) for folder in folders)
    return [{key: each[key] or "" for key in keys if key in each} for each in found]


def _matches(name: str) -> tuple[list[Path], list[Path]] | None:
    path = user_path(name)
    if path.is_dir():
        found, others = _tables_in(path)
        if not found:
            raise DataError(f"The folder '{name}' holds no Parquet, CSV or other table. Check it.")
    elif _WILD.search(name) and "://" not in name and not path.exists():
        found, others = [], []
        named = sum(1 for _ in takewhile(lambda part: not _WILD.search(part), path.parts))
        # Unlike `Path.glob`, this follows links to folders.
        for match in map(Path, glob.glob(str(path), recursive=True)):  # noqa: PTH207
            if _is_visible(match.parts[named:]):
                tables, passed = _tables_in(match) if match.is_dir() else ([match], [])
                found.extend(tables)
                others.extend(passed)
        if not found:
            raise DataError(f"No file matches '{name}'. Check the path and the pattern.")
    else:
        return None
    return in_order(found), others


def _is_visible(parts: tuple[str, ...]) -> bool:
    return not any(map(_HIDDEN.match, parts))


def _tables_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Lists a folder's tables, and the other files there that may be tables.

    Workbooks count only if there is nothing else, as they may be reports on the other files.
    """
    from pyarrow import dataset

    folder = folder.absolute()
    listed = dataset.dataset(folder, pa.schema([]), ignore_prefixes=["."]).files
    visible = [x for x in map(Path, listed) if _is_visible(x.parts[len(folder.parts) :])]
    tables = [
        path
        for path in visible
        if _TABLES.search(path.name) or (not path.suffix and files.is_parquet(path))
    ]
    others = [path for path in visible if _OTHER_TABLES.search(path.name)]
    return (tables, others) if tables else (others, [])


def in_order(paths: list[Path]) -> list[Path]:
    """Sorts paths so that part-2 comes before part-10."""
    return sorted(paths, key=_natural)


def _natural(path: Path) -> list[tuple[str, int]]:
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]
