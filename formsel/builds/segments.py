"""Splits a table by a column, and gives each part a safe file name."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from formsel.errors import DataError
from formsel.tables.column import Kind
from formsel.tables.gaps import MISSING_LEVEL
from formsel.tables.stream import Data
from formsel.tables.table import Names

MOST_SEGMENTS = 500
INDEX = "index"
_LONGEST_NAME = 50
_WINDOWS_DEVICES = {
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{port}{n}" for port in ("com", "lpt") for n in range(10)),
}


@dataclass(frozen=True, eq=False)
class Segment:
    label: str
    file_name: str
    source: Data


def segments(source: Data, by: str) -> list[Segment]:
    name = Names(source.names).require(by, "by")
    column = source.column(name, Kind.CATEGORICAL)
    codes = np.unique(column.values).tolist()
    if len(codes) > MOST_SEGMENTS:
        raise DataError(
            f"by = '{name}' has {len(codes):,} values, and the limit is {MOST_SEGMENTS} reports. "
            "Choose a coarser column."
        )
    taken, found = {INDEX, *_WINDOWS_DEVICES}, []
    for code in codes:
        label = column.levels[code] if code >= 0 else MISSING_LEVEL
        found.append(Segment(label, _file_name(label, taken), source.where(name, column, code)))
    return found


def _file_name(label: str, taken: set[str]) -> str:
    """Only letters, digits and hyphens, and distinct even where case does not count."""
    plain = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFKC", label).casefold())
    name = stem = plain[:_LONGEST_NAME].strip("-") or "segment"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name)
    return name
