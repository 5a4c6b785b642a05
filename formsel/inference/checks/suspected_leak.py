"""Whether a kept column may be the response in disguise."""

from itertools import compress

import numpy as np

from formsel.data.column import Kind
from formsel.inference.evidence import Evidence
from formsel.pipeline.run import Run
from formsel.results.labels import MISSING_LEVEL
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Status, Verdict, caution_if

RANK = 20
_TOO_GOOD = 0.99
_ROUNDING = 0.1  # of the spread of a log
_TELLING = 0.6  # a correlation
_FEWEST_ROWS, _FEWEST_BLANKS = 15, 10


def check(evidence: Evidence) -> Verdict:
    if not (shares := evidence.shares.of):
        return NOT_RUN
    copies = (
        each for each in evidence.run.study.doubts if each.kind == "near-copy of the response"
    )
    if names := [each.column for each in copies if each.column in evidence.run.model.kinds]:
        return Verdict(Status.CAUTION, "copy", names=Columns(names))
    run = evidence.run
    if names := _factors_of_response(run):
        return Verdict(Status.CAUTION, "product", names=Columns(names))
    if names := [name for name in run.model.kinds if _blanks_tell(run, name)]:
        return Verdict(Status.CAUTION, "blanks", names=Columns(names))
    is_uncanny = (
        max(evidence.accuracy.get(name, 0) for name in ("auc", "concordance", "r2")) > _TOO_GOOD
    )
    return caution_if(is_uncanny, names=Columns([max(shares, key=shares.__getitem__)]))


def _factors_of_response(run: Run) -> list[str]:
    """Gives the kept columns of which the response is a product or a ratio, to within rounding."""
    table, actual = run.subsample.table, run.subsample.actual
    numbers = {
        name: table[name] for name in run.model.spec.subjects if table[name].kind is Kind.NUMERIC
    }
    names = (
        [name for name, each in numbers.items() if np.mean(each.values[actual > 0] > 0) > 0.9]
        if (actual > 0).any()
        else []
    )
    values = np.column_stack([*(numbers[name].values for name in names), actual])
    is_filled = [each for name in names if (each := numbers[name].filled) is not None]
    rows = (values > 0).all(axis=1) & ~np.any([actual < 0, *is_filled], axis=0)
    logs = np.log(values[rows])
    if len(names) < 2 or len(logs) < _FEWEST_ROWS + 2 * len(names):
        return []
    logs -= logs.mean(axis=0)
    powers = np.linalg.lstsq(logs[:, :-1], logs[:, -1], rcond=1e-9)[0].round()
    parts = logs[:, :-1] * powers
    left = logs[:, -1] - parts.sum(axis=1)
    if np.count_nonzero(powers) < 2:
        return []
    # A further factor such as 1 - discount is about a parabola in its own column.
    rest = (
        each.values[rows] for name, each in numbers.items() if name not in compress(names, powers)
    )
    others = np.column_stack(
        [np.ones(len(left)), *((x - x.mean()) ** k for x in rest for k in (1, 2))]
    )
    if 4 * others.shape[1] < len(left):
        others /= np.linalg.norm(others, axis=0).clip(1e-300)
        left = left - others @ np.linalg.lstsq(others, left, rcond=1e-9)[0]
    # Most rows must agree closely, beside the smallest of the parts. A few may have a discount.
    miss = np.quantile(np.abs(left - np.median(left)), 0.75)
    least = min(parts.std(axis=0)[powers != 0].min(), logs[:, -1].std())
    return list(compress(names, powers)) if miss < _ROUNDING * least else []


def _blanks_tell(run: Run, name: str) -> bool:
    """A column that is filled in after the outcome is known is blank for most of one side."""
    column, batch = run.subsample.table[name], run.subsample.batch
    blanks = column.filled
    if MISSING_LEVEL in column.levels:
        blanks = column.values == column.levels.index(MISSING_LEVEL)
    if blanks is None or min(blanks.sum(), (~blanks).sum()) < _FEWEST_BLANKS:
        return False
    sides = np.array([batch.y, batch.y != 0], dtype=float)
    (own, *with_sides), *_ = np.cov([blanks, *sides], aweights=batch.cases, ddof=0)
    spreads = np.diag(np.cov(sides, aweights=batch.cases, ddof=0))
    return bool((np.square(with_sides) > _TELLING**2 * own * spreads + 1e-15 * spreads.max()).any())
