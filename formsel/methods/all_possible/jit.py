"""What the compiled searches share."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar, cast

import numba

from formsel.support.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., object])

UNDECIDED, FIXED, DROPPED = 0, 1, 2
MOST_FINDS = 32


def compiled(function: Function) -> Function:
    jit = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        jit.enable_caching()
    return cast(Function, jit)


class ScoreProduct(NamedTuple):
    """A score's order as `rss * by_size[terms] * by_rank[columns] + offset[columns]`.

    Both counts leave out what the subproblem holds fixed. A forbidden size has infinity.
    """

    by_size: Floats
    by_rank: Floats
    offset: Floats
    least: Floats
    """The lowest `by_size * by_rank` that each number of columns allows."""
