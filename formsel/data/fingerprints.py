"""A hash of the values that were used, the same whatever the file's format or its chunks."""

import hashlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from formsel.chunks.draws import uniform
from formsel.data.column import Column
from formsel.data.table import Table


def fingerprint(drawn: Table, sums: Mapping[str, int]) -> str:
    """Hashes the drawn rows.

    `sums` are the checksums of all the rows, if more were used than were drawn.
    """
    digest = hashlib.sha256()
    for name, column in sorted(drawn.columns.items()):
        digest.update(repr((name, column.kind.value, column.levels)).encode())
        digest.update(_bits(column).tobytes())
    for name in sorted(sums):
        digest.update(str(sums[name] % 2**64).encode())
    return digest.hexdigest()


def checksums(table: Table) -> dict[str, int]:
    """Gives each column a checksum, such that those of separate chunks add up."""
    odd = (uniform(table.positions, 8) * 2.0**52).astype(np.uint64) * np.uint64(2) + np.uint64(1)
    found = {}
    for name, column in table.columns.items():
        bits = _bits(column)  # whole numbers differ only in their high bits, so those fold down
        found[name] = int((bits ^ (bits >> np.uint64(32))) @ odd)
    return found


def _bits(column: Column) -> NDArray[np.uint64]:
    values = np.where(column.gaps(), np.inf, column.values) if column.has_missing else column.values
    return values.astype("<f8", copy=False).view("<u8")
