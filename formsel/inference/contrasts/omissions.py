"""Why each term or column is not in the model, as numbers."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from formsel.errors import DataError
from formsel.formula.syntax import names_in
from formsel.inference.contrasts.reference_grid import Observed, two_values, variable_of
from formsel.inference.contrasts.standardisation import MarginalStandardiser, set_values
from formsel.options.style import ColumnStyle
from formsel.results.omissions import Omission, Reason
from formsel.results.variables import FEWEST_QUOTED, Shape
from formsel.search.fit import Fit
from formsel.search.significance import likelihood_ratio
from formsel.solvers.linear import LinearFit
from formsel.support.arrays import Floats
from formsel.support.caching import cached_property
from formsel.support.linalg import independent, orthonormal

_FEW_CASES = 20
_CLEAR = math.log(0.05)
_MOSTLY = 0.5


def omissions(
    standardiser: MarginalStandardiser, styles: Mapping[str, ColumnStyle]
) -> list[Omission]:
    run, study = standardiser.run, standardiser.run.study
    judge = _Judge(standardiser, styles)
    entries = set(run.model.entries)  # a date may be kept for its cycles alone
    dropped = (
        at for at in np.flatnonzero(~run.kept).tolist() if study.terms[at].label not in entries
    )
    found = list(map(judge.omission, dropped))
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
    standardiser: MarginalStandardiser
    styles: Mapping[str, ColumnStyle]

    @cached_property
    def _uses(self) -> Counter[tuple[str, ...]]:
        return Counter(term.subjects for term in self.standardiser.run.study.terms)

    @cached_property
    def _empty(self) -> Fit:
        return self.standardiser.run.marginal

    @cached_property
    def _final(self) -> LinearFit:
        return self.standardiser.run.quadratic.empty().with_terms(self.standardiser.run.kept)

    @cached_property
    def _alone(self) -> tuple[Floats, Floats]:
        return _gains(self._empty)

    @cached_property
    def _beside_kept(self) -> tuple[Floats, Floats]:
        return _gains(self.standardiser.run.local)

    @cached_property
    def _kept_spans(self) -> dict[int, Floats]:
        return {term: self._span(term) for term in self._main}

    @cached_property
    def _main(self) -> list[int]:
        run = self.standardiser.run
        return [at for at in np.flatnonzero(run.kept).tolist() if not run.study.space.margins[at]]

    @cached_property
    def _beside_each(self) -> dict[int, Floats]:
        return {term: _gains(self._empty.toggle(term))[0] for term in self._main}

    def _span(self, term: int) -> Floats:
        assert isinstance(self._empty, LinearFit)
        problem = self._empty.likelihood
        columns = problem.columns_of(term)
        columns = columns[independent(problem.x[:, columns], problem.summary.tolerance[columns])[0]]
        return orthonormal(problem.x[:, columns])[0] if len(columns) else problem.x[:, :0]

    def _closest(self, index: int) -> tuple[int, float]:
        """Gives the kept term that best accounts for what this one says, and how well it does."""
        if not isinstance(self._empty, LinearFit):  # absorbed levels have no span to project on
            term = min(self._main, key=lambda term: self._beside_each[term][index])
            return term, 1 - self._beside_each[term][index] / self._alone[0][index]
        own = self._span(index)
        says = own @ (self._empty.likelihood.y @ own)
        shares = {
            term: float(np.square(says @ span).sum() / (says @ says))
            for term, span in self._kept_spans.items()
        }
        return max(shares.items(), key=lambda item: item[1])

    @cached_property
    def _still_explains(self) -> Floats:
        return _gains(self._empty.with_terms(self.standardiser.run.kept))[0]

    def omission(self, index: int) -> Omission:
        run, space = self.standardiser.run, self.standardiser.run.study.space
        term = run.study.terms[index]

        is_form = self._uses[term.subjects] > 1

        def because(reason: Reason, related: list[int], cases: float = 0.0) -> Omission:
            others = tuple(run.study.terms[other].subjects for other in related)
            return Omission(term.label, term.subjects, reason, others, cases=cases, is_form=is_form)

        if index in run.aliased:
            return because(Reason.ALIASED, run.aliased[index])
        if absent := [margin for margin in space.margins[index] if not run.kept[margin]]:
            return because(Reason.MARGIN_LEFT_OUT, absent)
        has_link = bool(self._beside_kept[1][index] < _CLEAR)
        if has_link and run.kept.sum() >= space.max_terms:
            return because(Reason.NO_ROOM, [])
        if has_link and run.search.path is not None and not run.study.method.tunes:
            return because(Reason.PENALISED, [])
        variable = None
        if len(term.subjects) == 1:
            name = term.subjects[0]
            variable = variable_of(
                name, run.subsample.table[name], run.subsample.batch, term.factors
            )
            unusual = variable.unusual_cases
            if unusual < min(_FEW_CASES, 0.1 * run.training.totals.repeats):
                return because(Reason.TOO_LITTLE_DATA, [], unusual)
        alone, log_p = self._alone[0][index], self._alone[1][index]
        overlaps = log_p < _CLEAR and self._still_explains[index] < _MOSTLY * alone
        if overlaps and variable is not None:
            closest, share = self._closest(index)
            if name not in run.study.terms[closest].subjects:
                return replace(
                    because(Reason.REDUNDANT, [closest]),
                    detail="closely" if share >= _MOSTLY else "",
                )
        values, limits = self._limits(index, variable)
        return Omission(
            term.label,
            term.subjects,
            Reason.SMALL,
            has_link=has_link,
            is_form=is_form,
            variable=variable.described if variable else None,
            values=values,
            limits=limits,
        )

    def _compared_values(self, variable: Observed) -> Floats:
        """Gives a number's two usual values, or the quotable levels with the commonest first."""
        if variable.shape is not Shape.LEVELS:
            return np.array(
                two_values(variable, self.styles.get(variable.name, ColumnStyle()).step)
            )
        values, cases = variable.tally
        order = np.argsort(-cases, kind="stable")
        return np.asarray(values[order[cases[order] >= FEWEST_QUOTED]])

    def _limits(
        self, index: int, variable: Observed | None
    ) -> tuple[tuple[float, float] | None, tuple[float, float] | None]:
        """Gives the term's own two values, and the range of their gap were it in the model."""
        run, fit = self.standardiser.run, self._final
        if variable is None or variable.name in run.model.kinds:
            return None, None
        if run.model.estimates.equations > 1:  # it would have a comparison for each class
            return None, None
        if index in run.training.spec.penalised_terms:  # its levels were never estimated
            return None, None
        values = self._compared_values(variable)
        summary = fit.likelihood.summary
        columns = np.flatnonzero(fit.likelihood.owners == index)
        free, coordinates = independent(fit.vectors[:, columns], summary.tolerance[columns])
        residual_df = run.training.totals.repeats - fit.rank - len(free)
        if len(values) < 2 or not len(free) or residual_df < 1:
            return None, None
        spec = run.training.spec.only([index], columns)
        table = run.subsample.table.only([variable.name, *spec.terms[0].variables]).take(
            np.zeros(len(values), dtype=int)
        )
        try:
            matrix = spec.design(set_values(table, {variable.name: values})).matrix()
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
        ends = self.standardiser.shifted(
            np.array([(shifts - margins).min(), (shifts + margins).max()])
        )
        if not np.isfinite(ends).all():
            return None, None
        return (float(values[0]), float(values[1])), (float(ends.min()), float(ends.max()))


def _gains(fit: Fit) -> tuple[Floats, Floats]:
    """Gives what adding each term outside the model would explain, and its log p."""
    gains, log_p = np.zeros((2, len(fit.terms)))
    outside = np.flatnonzero(~fit.terms)
    neighbours = fit.add1_drop1(outside)
    gains[outside] = fit.deviance - neighbours.deviance
    log_p[outside] = likelihood_ratio(fit.likelihood, (fit.deviance, fit.rank), neighbours).log_p
    return gains, log_p
