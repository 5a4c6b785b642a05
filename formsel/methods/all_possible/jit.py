"""What the compiled searches share.

numba's cache names this module, and an earlier version's cache would fail to load without it.
"""

from typing import NamedTuple

from formsel.support.arrays import Floats

UNDECIDED, FIXED, DROPPED = 0, 1, 2
MOST_FINDS = 32


class ScoreProduct(NamedTuple):
    """A score's order as `rss * by_size[terms] * by_rank[columns] + offset[columns]`.

    Both counts leave out what the subproblem holds fixed. A forbidden size has infinity.
    """

    by_size: Floats
    by_rank: Floats
    offset: Floats
    least: Floats
    """The lowest `by_size * by_rank` that each number of columns allows."""
