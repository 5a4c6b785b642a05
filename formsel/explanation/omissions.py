"""Why each term or column is not in the model, as numbers."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from formsel.arrays import Floats, Ints
from formsel.caching import cached_property
from formsel.errors import DataError
from formsel.explanation.probe import Probe, set_values
from formsel.explanation.settings import FEWEST_QUOTED, Shape, Variable, two_values, variable_of
from formsel.formula.syntax import names_in
from formsel.models.linear import LinearFit
from formsel.options import ColumnStyle
from formsel.search.significance import likelihood_ratio
from formsel.spans import independent, orthonormal

_FEW_CASES = 20
_CLEAR = math.log(0.05)
_MOSTLY = 0.5


class Reason(StrEnum):
    REDUNDANT = "redundant"
    SMALL = "small"
    TOO_LITTLE_DATA = "too little data"
    MARGIN_LEFT_OUT = "margin left out"
    NO_ROOM = "no room"
    ALIASED = "aliased"
    HELD_OUT = "held out"
    EXCLUDED = "excluded"


@dataclass(frozen=True, eq=False)
class Omission:
    label: str
    variables: tuple[str, ...]
    reason: Reason
    related: tuple[tuple[str, ...], ...] = ()
    """The variables of each term that accounts for this one."""
    detail: str = ""
    """Which rule of the screen held it out, or which option it serves."""
    cases: float = 0.0
    """How many differ from its usual value."""
    is_form: bool = False
    """Another term uses the same columns, so their names alone would not tell which this is."""
    has_link: bool = False
    """Beside the kept terms, its p-value is under 0.05."""
    variable: Variable | None = None
    values: tuple[float, float] | None = None
    limits: tuple[float, float] | None = None
    """What the gap between those values could be, in the probe's unit."""


def omissions(probe: Probe, styles: Mapping[str, ColumnStyle]) -> list[Omission]:
    run, study = probe.run, probe.run.study
    judge = _Judge(probe, styles)
    found = [judge.omission(term) for term in np.flatnonzero(~run.kept).tolist()]
    covered = {*names_in(study.response), *study.variables}
    for name in study.source.names:
        if name in study.held_out:
            found.append(Omission(name, (name,), Reason.HELD_OUT, detail=study.held_out[name]))
        elif name not in covered:
            role = study.other_roles.get(name, "")
            found.append(Omission(name, (name,), Reason.EXCLUDED, detail=role))
    return found


@dataclass(frozen=True, eq=False)
class _Judge:
    probe: Probe
    styles: Mapping[str, ColumnStyle]

    @cached_property
    def _uses(self) -> Counter[tuple[str, ...]]:
        return Counter(term.variables for term in self.probe.run.study.terms)

    @cached_property
    def _empty(self) -> LinearFit:
        return self.probe.run.marginal.empty()

    @cached_property
    def _final(self) -> LinearFit:
        return self.probe.run.quadratic.empty().with_terms(self.probe.run.kept)

    @cached_property
    def _alone(self) -> tuple[Floats, Floats]:
        return _gains(self._empty)

    @cached_property
    def _beside_kept(self) -> tuple[Floats, Floats]:
        return _gains(self._final)

    @cached_property
    def _kept_spans(self) -> dict[int, Floats]:
        problem, run = self._empty.likelihood, self.probe.run
        main = [
            term for term in np.flatnonzero(run.kept).tolist() if not run.study.space.margins[term]
        ]
        return {term: self._span(problem.columns_of(term)) for term in main}

    def _span(self, columns: Ints) -> Floats:
        problem = self._empty.likelihood
        columns = columns[independent(problem.x[:, columns], problem.summary.tolerance[columns])[0]]
        return orthonormal(problem.x[:, columns])[0] if len(columns) else problem.x[:, :0]

    def _closest(self, index: int) -> tuple[int, float]:
        """The kept term that best accounts for what this one says of the response, and how well."""
        problem = self._empty.likelihood
        own = self._span(problem.columns_of(index))
        says = own @ (problem.y @ own)
        shares = {
            term: float(np.square(says @ span).sum() / (says @ says))
            for term, span in self._kept_spans.items()
        }
        return max(shares.items(), key=lambda item: item[1])

    @cached_property
    def _still_explains(self) -> Floats:
        return _gains(self._empty.with_terms(self.probe.run.kept))[0]

    def omission(self, index: int) -> Omission:
        run, space = self.probe.run, self.probe.run.study.space
        term = run.study.terms[index]

        is_form = self._uses[term.variables] > 1

        def because(reason: Reason, related: list[int], cases: float = 0.0) -> Omission:
            others = tuple(run.study.terms[other].variables for other in related)
            return Omission(
                term.label, term.variables, reason, others, cases=cases, is_form=is_form
            )

        if index in run.aliased:
            return because(Reason.ALIASED, run.aliased[index])
        if absent := [margin for margin in space.margins[index] if not run.kept[margin]]:
            return because(Reason.MARGIN_LEFT_OUT, absent)
        has_link = bool(self._beside_kept[1][index] < _CLEAR)
        if has_link and run.kept.sum() >= space.max_terms:
            return because(Reason.NO_ROOM, [])
        variable = None
        if len(term.variables) == 1:
            name = term.variables[0]
            variable = variable_of(
                name, run.excerpt.table[name], run.excerpt.sample.cases, term.factors
            )
            unusual = _unusual_cases(variable)
            if unusual < min(_FEW_CASES, 0.1 * run.population.totals.repeats):
                return because(Reason.TOO_LITTLE_DATA, [], unusual)
        alone, log_p = self._alone[0][index], self._alone[1][index]
        overlaps = log_p < _CLEAR and self._still_explains[index] < _MOSTLY * alone
        if overlaps and variable is not None:
            closest, share = self._closest(index)
            if name not in run.study.terms[closest].variables:
                return replace(
                    because(Reason.REDUNDANT, [closest]), detail="closely" * (share >= _MOSTLY)
                )
        values, limits = self._limits(index, variable)
        return Omission(
            term.label,
            term.variables,
            Reason.SMALL,
            has_link=has_link,
            is_form=is_form,
            variable=variable,
            values=values,
            limits=limits,
        )

    def _limits(
        self, index: int, variable: Variable | None
    ) -> tuple[tuple[float, float] | None, tuple[float, float] | None]:
        """The range of the term's own comparison, were it added to the model."""
        run, fit = self.probe.run, self._final
        if variable is None or variable.name in run.model.kinds:
            return None, None
        if variable.shape is Shape.LEVELS:
            values, _, cases = variable.levels()
            order = np.argsort(-cases, kind="stable")
            values = values[order[cases[order] >= FEWEST_QUOTED]]
        else:
            values = np.array(
                two_values(variable, self.styles.get(variable.name, ColumnStyle()).step)
            )
        summary = fit.likelihood.summary
        columns = np.flatnonzero(fit.likelihood.owners == index)
        free, coordinates = independent(fit.vectors[:, columns], summary.tolerance[columns])
        residual_df = run.population.totals.repeats - fit.rank - len(free)
        if len(values) < 2 or not len(free) or residual_df < 1:
            return None, None
        encoding = run.population.encoding.only([index], columns)
        table = run.excerpt.table.only([variable.name]).take(np.zeros(len(values), dtype=int))
        try:
            matrix = encoding.design(set_values(table, {variable.name: values})).matrix()
        except DataError:
            return None, None
        steps = (matrix[1:] - matrix[0]) / summary.scales[columns]
        # A comparison is estimable if it obeys the relations by which columns are aliased.
        implied = steps[:, free] @ np.linalg.solve(coordinates[:, free], coordinates)
        is_estimable = np.abs(steps - implied).max(axis=1) <= 1e-6 * np.abs(steps).max(axis=1)
        if not is_estimable.any():
            return None, None
        basis, inverse = orthonormal(fit.vectors[:, columns[free]])
        contrasts = steps[is_estimable][:, free] @ inverse
        estimates = run.model.estimates
        shifts = contrasts @ (fit.residual @ basis)
        margins = (
            np.linalg.norm(contrasts, axis=1) * estimates.critical() * estimates.dispersion**0.5
        )
        ends = self.probe.shifted(np.array([(shifts - margins).min(), (shifts + margins).max()]))
        if not np.isfinite(ends).all():
            return None, None
        return (float(values[0]), float(values[1])), (float(ends.min()), float(ends.max()))


def _gains(fit: LinearFit) -> tuple[Floats, Floats]:
    """For every term outside the model, what adding it explains, and its log p."""
    gains, log_p = np.zeros((2, len(fit.terms)))
    outside = np.flatnonzero(~fit.terms)
    peek = fit.peek(outside)
    gains[outside] = fit.deviance - peek.deviance
    log_p[outside] = likelihood_ratio(fit.likelihood, (fit.deviance, fit.rank), peek).log_p
    return gains, log_p


def _unusual_cases(variable: Variable) -> float:
    values, weights = variable.column.values, variable.weights
    # A value that holds nine rows in ten is also the median.
    return float(weights @ (values != variable.quantiles([0.5])[0]))
