"""Splits a table by a column, and gives each part a safe file name."""

import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from formsel.data.column import Kind
from formsel.data.dataset import Dataset
from formsel.data.table import Names
from formsel.errors import DataError
from formsel.results.labels import MISSING_LEVEL

MOST_SEGMENTS = 500
INDEX = "index"
_LONGEST_NAME = 50
_ONLY_WORDS = re.compile(r"\(?[^\W_]([\w\s.,&/'’()-]*[^\W_])?[.)]?")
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
    source: Dataset


def segments(source: Dataset, by: str) -> list[Segment]:
    """Splits a table in the order of the column's levels, with the rows that have none last."""
    name = Names(source.names).require(by, "by")
    column = source.column(name, Kind.CATEGORICAL)
    codes = sorted(np.unique(column.values).tolist(), key=lambda code: code < 0)
    if len(codes) > MOST_SEGMENTS:
        raise DataError(
            f"by = '{name}' has {len(codes):,} values, and the limit is {MOST_SEGMENTS} reports. "
            "Choose a coarser column."
        )
    labels = [column.levels[code] if code >= 0 else MISSING_LEVEL for code in codes]
    return [
        Segment(label, file_name, source.where(name, column, code))
        for label, file_name, code in zip(labels, _file_names(labels), codes, strict=True)
    ]


def path_for(output: Path, segment: Segment | None) -> Path:
    """An output of a build by segment becomes a folder."""
    if segment is None:
        return output
    return output.with_suffix("") / f"{segment.file_name}{output.suffix}"


def _file_names(labels: list[str]) -> list[str]:
    """Keeps letters and digits. Where that loses what tells a label apart, a hash of it follows.

    So no segment can take over another's file when that one leaves the table.
    """
    plain = [unicodedata.normalize("NFKC", label).casefold() for label in labels]
    stems = [re.sub(r"[\W_]+", "-", each)[:_LONGEST_NAME].strip("-") for each in plain]
    are_whole = [len(each) <= _LONGEST_NAME and _ONLY_WORDS.fullmatch(each) for each in plain]
    uses = Counter([*compress(stems, are_whole), INDEX, *_WINDOWS_DEVICES])
    return [
        stem
        if is_whole and uses[stem] == 1
        else f"{stem or 'segment'}-{hashlib.sha256(label.encode()).hexdigest()[:6]}"
        for label, is_whole, stem in zip(labels, are_whole, stems, strict=True)
    ]
