"""The files that a folder, a glob or a list names, and the columns that their folders stand for."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from formsel.errors import DataError
from formsel.tables.reading import files

_TABLES = re.compile(
    r"\.(parquet|parq|pq|csv|tsv|feather|arrow)(\.(gz|gzip|bz2|xz|zst|zip|snappy))?$", re.IGNORECASE
)
_OTHER_TABLES = re.compile(r"\.(txt|xls[xmb]?|ods|dta|z?sav|sas7bdat|xpt)$", re.IGNORECASE)
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def files_named(data: Any) -> tuple[Path, list[Path]] | None:
    """The folder that holds them all, and the files in order. None for a frame or a lone file."""
    if isinstance(data, list | tuple) and data and all(map(is_path, data)):
        found = [each for name in data for each in _matches(os.fsdecode(name)) or [_file(name)]]
    elif not is_path(data) or not (found := _matches(os.fsdecode(data))):
        return None
    found = list(dict.fromkeys(path.absolute() for path in found))
    if is_path(data) and (folder := Path(data).expanduser()).is_dir():
        return folder.absolute(), found
    root = Path(os.path.commonpath([path.parent for path in found]))
    while "=" in root.name:
        root = root.parent
    return root, found


def folder_columns(path: Path, root: Path) -> dict[str, str]:
    """As Spark, Hive and pandas write them: year=2024/part-0.parquet."""
    pairs = (part.partition("=") for part in path.relative_to(root).parent.parts)
    return {unquote(k): "" if v == _NO_VALUE else unquote(v) for k, mark, v in pairs if mark and k}


def _file(name: Any) -> Path:
    return files.existing(os.fsdecode(name))


def _matches(name: str) -> list[Path]:
    path = Path(name).expanduser()
    if path.is_dir():
        found = _tables_in(path)
        if not found:
            raise DataError(f"The folder '{name}' holds no Parquet, CSV or other table. Check it.")
    elif re.search(r"[*?\[]", name) and "://" not in name and not path.exists():
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        found = [
            each
            for match in matches
            for each in (_tables_in(match) if match.is_dir() else [match])
            if not each.name.startswith("_")
        ]
        if not found:
            raise DataError(f"No file matches '{name}'. Check the path and the pattern.")
    else:
        return []
    return sorted(found, key=_natural)


def _tables_in(folder: Path) -> list[Path]:
    """Workbooks and .txt count only if there is nothing else, as they may be reports or notes."""
    visible: Sequence[Path] = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(re.match(r"[._~](?!.*=)", part) for part in path.relative_to(folder).parts)
    ]
    tables = [
        path
        for path in visible
        if _TABLES.search(path.name) or (not path.suffix and files.is_parquet(path))
    ]
    return tables or [path for path in visible if _OTHER_TABLES.search(path.name)]


def _natural(path: Path) -> list[tuple[str, int]]:
    """part-2 comes before part-10."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]
