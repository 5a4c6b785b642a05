"""Splits each prediction into a baseline and the part of each term, on the linear scale."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from formsel.data.dataset import Dataset
from formsel.data.table import Table
from formsel.options.analysis import PredictOptions
from formsel.pipeline.model import Evaluated, Model
from formsel.pipeline.offsets import total_offset
from formsel.pipeline.prediction import Measure, as_asked, measured
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property

BASELINE = "baseline"


@dataclass(frozen=True, eq=False)
class Parts:
    """Sums of terms, each centred on the fitted rows, as R's `predict(type="terms")` gives them."""

    model: Model
    groups: Ints
    """Which part each term belongs to."""
    count: int

    @cached_property
    def means(self) -> Floats:
        """Each regressor's mean. The fit centres none without an intercept, nor a sparse factor."""
        spec, means = self.model.spec, self.model.estimates.centres.copy()
        if not spec.intercept:
            means[:] = [each.mean or 0.0 for each in spec.regressors]
        for key, at in spec.sparse_columns.items():
            if shares := spec.penalised.get(key, {}).get("shares"):
                means[at] = np.dot(shares, spec.penalised[key]["effects"])
        return means

    def of(self, table: Table, matrix: Floats) -> Floats:
        """`matrix` is the design of these cleaned rows."""
        spec, estimates, aliases = self.model.spec, self.model.estimates, self.model.aliases
        centred, slopes = matrix - self.means, estimates.slopes
        if estimates.equations > 1:
            centred *= estimates.chords(matrix, self.means[None])
            slopes = np.ones_like(slopes)
        parts = summed(centred, slopes, self.groups[spec.owners], self.count)
        if aliases.regressors:  # they move only the rows of a combination that never occurred
            design = spec.design(table, allow_unseen=True)
            departures = aliases.departures(design, matrix - estimates.centres)
            owners = self.groups[[each.term for each in aliases.regressors]]
            parts += summed(departures, aliases.slopes, owners, self.count)
        return parts

    def with_baseline(self, time: float | None, table: Table, evaluated: Evaluated) -> Floats:
        model = self.model
        baseline = np.repeat(model.estimates.linear(self.means[None]), len(table))
        if (offset := total_offset(model.offsets, table, model.spec.evaluator)) is not None:
            baseline += offset
        if later := model.later_by(table, time):
            baseline += later[0]
        return np.column_stack([baseline, self.of(table, evaluated.matrix)])


def summed(matrix: Floats, weights: Floats, groups: Ints, count: int) -> Floats:
    """Adds up the weighted columns of each group."""
    columns = np.arange(len(groups))
    sums = sparse.csr_array((weights, (groups, columns)), shape=(count, len(groups)))
    return np.asarray(sums @ matrix.T).T


def explain(model: Model, source: Dataset, options: PredictOptions) -> pd.DataFrame:
    model = as_asked(model, options)
    position = {entry: at for at, entry in enumerate(model.entries)}
    groups = np.array([position[term.entry] for term in model.spec.terms], dtype=np.intp)
    measure = Measure(
        1 + len(position), partial(Parts(model, groups, len(position)).with_baseline, options.time)
    )
    first = BASELINE
    while first in position:
        first = f"({first})"
    return pd.DataFrame(measured(model, source, options, measure), source.index, [first, *position])
