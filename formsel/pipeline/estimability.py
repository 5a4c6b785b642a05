"""Which rows a model with aliased columns can predict.

In the fitted rows, each aliased column is an exact combination of the estimated ones. A new row's
prediction is estimable if it obeys all those relations (Searle 1971). Otherwise it would depend on
which columns were set aside, and so on the order of the terms and of their levels.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from formsel.design.spec import Design, ModelSpec, Regressor
from formsel.solvers.estimates import Estimates
from formsel.solvers.linear import LeastSquares
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

_ROUNDING = 1e-8  # of a column's spread; a smaller part of a relation is noise
_OBEYED = 1e-6
_FEWEST_MIXED_ROWS, _MIXED_ROWS_EACH = 2_000, 8


@dataclass(frozen=True, eq=False)
class Aliases:
    """The columns of a model's terms that could not be estimated, and their relations."""

    regressors: tuple[Regressor, ...]
    centres: Floats
    spreads: Floats
    relations: Floats
    """Each centred aliased column is the centred estimated columns times a column of this."""
    slopes: Floats
    """The fitted rows cannot tell these. They bring any other row closest to the average."""
    by_level: Mapping[str, Floats] = field(default_factory=dict)
    """What each level of an absorbed factor adds to the relations."""

    @classmethod
    def none(cls, estimated: int) -> Self:
        return cls((), np.empty(0), np.empty(0), np.empty((estimated, 0)), np.empty(0))

    @classmethod
    def of(
        cls,
        problem: LeastSquares,
        estimated: Ints,
        aliased: Ints,
        regressors: tuple[Regressor, ...],
    ) -> Self:
        """`estimated` and `aliased` are positions among the problem's columns."""
        summary = problem.summary
        standard = np.linalg.lstsq(problem.x[:, estimated], problem.x[:, aliased], rcond=1e-15)[0]
        standard[np.abs(standard) < _ROUNDING] = 0
        scales = summary.scales[aliased]
        return cls(
            regressors,
            summary.means[aliased],
            scales / np.sqrt(summary.weight) * problem.varies[aliased],
            standard * scales / summary.scales[estimated, None],
            np.zeros(len(aliased)),
        )

    @cached_property
    def confounded(self) -> Mask:
        """The estimated columns whose coefficients also hold part of an aliased one's."""
        return np.asarray(self.relations.any(axis=1))

    def departures(self, design: Design, centred: Floats) -> Floats:
        """Gives how far each row is from each relation, which is zero where it obeys it."""
        spec = replace(design.spec, regressors=self.regressors)
        own = replace(design, spec=spec).matrix()
        involved, relations = centred[:, self.confounded], self.relations[self.confounded]
        departures = own - self.centres - involved @ relations
        for key, each in self.by_level.items():
            codes = design.codes(key)
            departures -= each[codes] * (codes >= 0)[:, None]
        sizes = self.spreads + np.abs(involved) @ np.abs(relations)
        slack = _OBEYED * sizes + 1e-12 * np.abs(self.centres)
        return np.where(np.abs(departures) > slack, departures, 0.0)

    def tied_variables(self, spec: ModelSpec) -> list[set[str]]:
        """Gives the sets of variables that the relations join, directly or through others."""
        tied: list[set[str]] = []
        for at, regressor in enumerate(self.regressors):
            columns = [
                spec.absorbed[key] for key, each in self.by_level.items() if each[:, at].any()
            ]
            columns += np.flatnonzero(self.relations[:, at]).tolist()
            terms = {regressor.term, *spec.owners[columns].tolist()}
            names = {name for term in terms for name in spec.terms[term].variables}
            joined = names.union(*(each for each in tied if each & names))
            tied = [*(each for each in tied if not each & names), joined]
        return tied

    def with_neutral_slopes(self, design: Design, estimates: Estimates) -> Self:
        """Picks the solution whose predictions vary least when the tied variables mix freely.

        It is defined by predictions alone, so it does not depend on how the model is coded.
        """
        spec = design.spec
        tied = set().union(*self.tied_variables(spec))
        count = max(_FEWEST_MIXED_ROWS, _MIXED_ROWS_EACH * len(self.regressors))
        mixed = _mixed(design, tied, count)
        centred = mixed.matrix() - estimates.centres
        is_tied = np.array([tied.issuperset(term.variables) for term in spec.terms])
        linear = centred @ (estimates.slopes * is_tied[spec.owners])
        departures = self.departures(mixed, centred)
        lengths = np.linalg.norm(departures, axis=0)
        live = lengths > 0
        slopes = np.zeros(len(live))
        slopes[live] = np.linalg.lstsq(departures[:, live] / lengths[live], -linear, rcond=1e-9)[0]
        return replace(self, slopes=slopes / np.where(live, lengths, 1))


def _mixed(design: Design, names: set[str], count: int) -> Design:
    """Makes rows in which each of these variables takes any of its values, freely of the rest."""
    keys: dict[str, list[str]] = {}
    for key, factor in sorted(design.spec.factors.items()):
        keys.setdefault(factor.variables[0], []).append(key)
    first = design.take(np.zeros(count, dtype=np.intp))
    rng = np.random.default_rng(0)
    values = dict(first.values)
    flags = dict(first.flags)
    for name in sorted(names):
        own = [design.array(key) for key in keys.get(name, ())]
        flag = design.flags.get(name, np.zeros(design.rows, dtype=bool))
        is_repeat = pd.DataFrame(np.column_stack([*own, flag])).duplicated().to_numpy()
        rows = rng.choice(np.flatnonzero(~is_repeat), count)
        values |= {key: design.values[key][rows] for key in keys.get(name, ())}
        flags[name] = flag[rows]
    return replace(design, values=values, flags=flags, rows=count)
