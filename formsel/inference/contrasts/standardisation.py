"""The one mechanism behind every sentence: set a variable, predict each real row, and average."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from formsel.data.table import Table
from formsel.design.spec import ModelSpec
from formsel.errors import DataError
from formsel.inference.contrasts.discrepancy import Discrepancy
from formsel.inference.contrasts.support import Support
from formsel.inference.derivatives import nudge_for, slopes_of
from formsel.inference.influence import Influence
from formsel.pipeline.level_coefficients import errors_of_gaps
from formsel.pipeline.model import Model
from formsel.pipeline.near_copies import matched
from formsel.pipeline.run import Run
from formsel.pipeline.subsample import Subsample
from formsel.results.effects import Difference, Unit
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

MOST_ROWS = 5_000
"""Beyond this, averages are over a seeded sample of the rows."""

_NEARLY_ALL = 0.98

Straying = tuple[Floats, Floats] | None
IntervalMaker = Callable[[Floats, Floats, Sequence[int], Straying], tuple[Floats, Floats]]
"""From estimates, their gradients and the model's terms that they rest on, to 95% ranges."""


def unit_of(model: Model) -> Unit:
    if model.family.predicts_probability:
        return Unit.POINTS
    return Unit.PERCENT if model.is_proportional else Unit.RESPONSE


class NotEstimable(DataError):
    """The rows cannot identify a comparison, since they lack the combinations that it needs."""


class _Block(NamedTuple):
    """Some columns of the design. It has a single row if all the rows share their values."""

    columns: Ints
    values: Floats


class _Setting(NamedTuple):
    """The rows that are averaged, with some variables set."""

    changed: list[_Block]
    linear: Floats
    is_estimable: Mask
    table: Table | None = None
    """The rows themselves, if other variables may have changed too."""


class _Term(NamedTuple):
    spec: ModelSpec
    """It holds this term alone."""
    columns: Ints
    part: Floats
    """What the term adds to each row's linear predictor as the row stands."""


@dataclass(frozen=True, eq=False)
class MarginalStandardiser:
    run: Run
    subsample: Subsample
    intervals: IntervalMaker
    influence: Influence
    discrepancies: Mapping[str, Discrepancy] = field(default_factory=dict)
    support: Support = field(default_factory=lambda: Support({}, {}))
    _last_blocks: dict[int, tuple[dict[str, float], _Block]] = field(default_factory=dict)
    """Each term's latest values and columns, since along a grid most terms stay as they are."""

    @cached_property
    def rows(self) -> Ints:
        count = len(self.subsample.table)
        if count <= MOST_ROWS:
            return np.arange(count)
        rng = np.random.default_rng(self.run.study.options.seed)
        return np.sort(rng.choice(count, MOST_ROWS, replace=False))

    @cached_property
    def table(self) -> Table:
        return self._every.take(self.rows)

    @cached_property
    def _every(self) -> Table:
        model = self.run.model
        return self.subsample.table.only([*model.kinds, *model.spec.subjects])

    @cached_property
    def shares(self) -> Floats:
        cases = self.subsample.batch.cases[self.rows]
        return cases / float(cases.sum())

    @cached_property
    def linear(self) -> Floats:
        return self.run.model.linear(self.table)

    @cached_property
    def matrix(self) -> Floats:
        return self.run.model.evaluate(self.table).matrix

    @property
    def unit(self) -> Unit:
        return unit_of(self.run.model)

    def followers(self, name: str) -> list[str]:
        """Gives the kept near-copies that move with this variable."""
        return self.run.near_copies.followers.get(name, [])

    def tied_to(self, name: str) -> list[str]:
        """Gives the other variables with which some of this one's values never occur."""
        return sorted({*self.run.model.tied_to(name), *self.support.tied_to(name)} - {name})

    def terms_with(self, *names: str) -> list[int]:
        terms = self.run.model.spec.terms
        return [
            index for index, term in enumerate(terms) if not set(names).isdisjoint(term.subjects)
        ]

    def differences(
        self,
        name: str,
        base: float,
        values: Floats,
        held: Mapping[str, float] | None = None,
        jointly: bool = False,
    ) -> list[Difference]:
        """Compares each value with the base, with any `held` variables set in every row too.

        Only the rows at which both are estimable count. If there are none, `jointly` allows the
        tied variables to change as well.
        """
        jointly = jointly or (not held and bool(self.support.tied_to(name)))
        start = self._setting({**(held or {}), name: base})
        usual, pairs, scopes, joint = self._average(start, self.shares), [], [], {}
        for value in values.tolist():
            end = self._setting({**(held or {}), name: value})
            both, ends = start.is_estimable & end.is_estimable, (start, end)
            if is_joint := jointly and not both.any():
                ends = self._with_ties(name, base), self._with_ties(name, value)
                both = ends[0].is_estimable & ends[1].is_estimable
            if not both.any():
                raise NotEstimable(f"The rows cannot identify this comparison of '{name}'.")
            shares = self.shares if both.all() else self.shares * both / (self.shares @ both)
            before = self._average(ends[0], shares) if is_joint or not both.all() else usual
            pairs.append((before, self._average(ends[1], shares)))
            scopes.append((bool(self.shares @ both < _NEARLY_ALL), is_joint))
            if is_joint and self.run.model.spec.absorbed:
                joint[len(pairs) - 1] = partial(self._of_tied_levels, name, ends, shares)
        means = np.array([[mean for mean, _ in pair] for pair in pairs])
        gradients = np.array([[gradient for _, gradient in pair] for pair in pairs])
        if not np.isfinite(gradients).all() or (self.unit is Unit.PERCENT and not means.all()):
            raise DataError(
                f"The model has no prediction for some rows at these values of '{name}'."
            )
        scores = means
        if self.unit is Unit.PERCENT:
            scores, gradients = np.log(means), gradients / means[:, :, None]
        estimates = scores[:, 1] - scores[:, 0]
        misfit = self._misfit(name, base, values, gradients)
        for at, variance_at in joint.items():
            misfit = misfit or (np.zeros(len(values)), np.zeros(len(values)))
            misfit[1][at] += variance_at(gradients[at, :, 0])
        rising = gradients[:, 1] - gradients[:, 0]
        limits = self.intervals(
            estimates, rising, self.terms_with(name, *self.followers(name)), misfit
        )
        figures = np.column_stack([self.shown(np.array([estimates, *limits])).T, means]).tolist()
        return [Difference(*(*each, *scope)) for each, scope in zip(figures, scopes, strict=True)]

    def _misfit(
        self, name: str, base: float, values: Floats, gradients: Floats
    ) -> tuple[Floats, Floats] | None:
        """Gives the mean and variance of the errors that the coefficients' covariance lacks."""
        if name in self.discrepancies:
            ends = np.column_stack([np.full(len(values), base), values])
            whitened = (gradients[:, 1] - gradients[:, 0]) @ self.run.model.estimates.root
            found = self.discrepancies[name].of_contrasts(ends, gradients[:, :, 0], whitened)
            shift, variance = np.nan_to_num(found)  # the gap's own flag has no shape
            return shift, variance
        if (levels := self._sparse_codes(name, np.append(base, values))) is None:
            return None
        key, codes = levels
        own = self._level_variances(key, codes) * gradients[:, :, 0] ** 2
        parts = np.zeros((len(values), len(self.run.fitted.levels[key].effects)))
        parts[:, codes[0]], parts[np.arange(len(values)), codes[1:]] = own.T
        return np.zeros(len(values)), self.influence.level_variances(key, parts) * (values != base)

    def _of_tied_levels(
        self, name: str, ends: Sequence[_Setting], shares: Floats, slopes: Floats
    ) -> float:
        """Gives the variance from the absorbed levels that change along with this variable.

        `slopes` say how far each end's score moves with its linear predictor.
        """
        model, tied, found = self.run.model, set(self.tied_to(name)), 0.0
        tables = [model.cleaning.apply(each.table) for each in ends if each.table is not None]
        for key in model.spec.absorbed:
            if not tied.isdisjoint(model.spec.factors[key].subjects):
                variances = model.estimates.dispersion * self.run.fitted.levels[key].variances
                codes = (model.spec.design(each, allow_unseen=True).codes(key) for each in tables)
                mixes = np.array([np.bincount(each, shares, len(variances)) for each in codes])
                parts = ((slopes * [-1, 1]) @ mixes) ** 2 * variances
                found += self.influence.level_variances(key, parts[None]).item()
        return found

    def averages(self, name: str, values: Floats) -> Floats:
        """Gives the average prediction at each value, against the first one."""
        found = self.differences(name, values[0], values)
        return np.array([self.unit.applied(found[0].before, each.estimate) for each in found])

    def average_at(self, values: Mapping[str, float]) -> float:
        """Averages over the rows that can take these values. It is NaN if none can."""
        setting = self._setting(values)
        shares = self.shares * setting.is_estimable
        means = self.run.model.mean(np.where(shares > 0, setting.linear, self.linear))
        return float(means @ shares / shares.sum()) if shares.any() else np.nan

    def sparse_effects(self, name: str, values: Floats) -> Floats | None:
        """Gives these levels' effects, if the factor is sparse."""
        found = self._sparse_codes(name, values)
        return None if found is None else self.run.fitted.levels[found[0]].effects[found[1]]

    def _sparse_codes(self, name: str, values: Floats) -> tuple[str, Ints] | None:
        spec = self.run.model.spec
        for key in (key for key in self.run.fitted.levels if spec.factors[key].subjects == (name,)):
            rows = set_values(self.table.take(np.zeros(len(values), dtype=int)), {name: values})
            return key, spec.design(rows, allow_unseen=True).codes(key)
        return None

    def _level_variances(self, key: str, codes: Ints) -> Floats:
        """Gives each end's part of the variance of the gaps from the first of these levels."""
        model, levels = self.run.model, self.run.fitted.levels[key]
        if key in model.spec.absorbed:
            return np.tile(errors_of_gaps(self.run, key, codes)[:, None] ** 2 / 2, 2)
        variances = model.estimates.dispersion * levels.variances
        # The penalty is an estimate too (Kass and Steffey 1989).
        pulled = model.spec.penalised[key]["penalty"] * levels.variances
        doubt = 2 / max(float(np.sum((1 - pulled) ** 2)), 1.0)
        variances = (variances + 2 * doubt * (pulled * levels.effects) ** 2)[codes]
        return np.column_stack([np.full(len(codes) - 1, variances[0]), variances[1:]])

    def shown(self, scores: Floats) -> Floats:
        """Turns differences of averages, or of their logs, into the report's unit."""
        if self.unit is Unit.POINTS:
            return 100 * np.clip(scores, -1, 1)
        return 100 * np.expm1(np.minimum(scores, 30)) if self.unit is Unit.PERCENT else scores

    def shifted(self, shifts: Floats) -> Floats:
        """Gives what adding each amount to every row's linear predictor comes to."""
        means = self.run.model.mean(self.linear + np.append(0, shifts)[:, None]) @ self.shares
        return np.array([self.unit.between(means[0], each) for each in means[1:]])

    def _setting(self, values: Mapping[str, float]) -> _Setting:
        """A NaN stands for a gap, which the model fills and flags."""
        model, values = self.run.model, dict(values)
        for name, value in list(values.items()):
            for other in () if np.isnan(value) else self.followers(name):
                values[other] = matched(self.table[name].values, self.table[other].values, value)
        if any(map(model.tied_to, values)):
            return self._evaluated(set_values(self.table, values))
        terms = self.terms_with(*values)
        changed = [self._block(at, values) for at in terms]
        if model.estimates.equations > 1:
            matrix = self.matrix.copy(order="F")
            for block in changed:
                matrix[:, block.columns] = block.values
            changed = [_Block(np.arange(matrix.shape[1]), matrix)]
            linear = model.estimates.linear(matrix)
        else:
            linear = self.linear.copy()
            for at, block in zip(terms, changed, strict=True):
                linear += (
                    block.values @ model.estimates.slopes[block.columns] - self._terms[at].part
                )
        occurs = np.ones(len(linear), dtype=bool)
        if any(map(self.support.tied_to, values)):
            occurs = self.support.occurs(set_values(self.table, values))
        return _Setting(changed, linear, occurs)

    @cached_property
    def _terms(self) -> list[_Term]:
        model, found = self.run.model, []
        for at in range(len(model.spec.terms)):
            columns = np.flatnonzero(model.spec.owners == at)
            part = self.matrix[:, columns] @ model.estimates.slopes[columns]
            found.append(_Term(model.spec.only([at], columns), columns, part))
        return found

    def _block(self, term: int, values: Mapping[str, float]) -> _Block:
        """Gives a term's columns with these variables set."""
        spec, columns, _ = self._terms[term]
        own = {name: value for name, value in values.items() if name in spec.subjects}
        known = self._last_blocks.get(term)
        has_gap = np.isnan(list(own.values())).any()  # its fill follows the other variables
        if known is None or known[0] != own or has_gap:
            # Where no other variable shares the term, its columns are the same in every row.
            is_varied = has_gap or spec.subjects - own.keys()
            read = [*spec.subjects, *spec.terms[0].variables]
            table = self.table if is_varied else self.table.only(read).take(slice(1))
            table = self.run.model.cleaning.apply(set_values(table, values if is_varied else own))
            block = _Block(columns, spec.design(table, allow_unseen=True).matrix())
            known = self._last_blocks[term] = own, block
        return known[1]

    def _evaluated(self, table: Table) -> _Setting:
        model = self.run.model
        matrix, linear, is_estimable = model.evaluate(model.cleaning.apply(table), True)
        whole = _Block(np.arange(matrix.shape[1]), matrix)
        return _Setting([whole], linear, is_estimable & self.support.occurs(table), table)

    def _with_ties(self, name: str, value: float) -> _Setting:
        """Gives every row the tied variables of some real row that can take this value."""
        every, cases = self._every, self.subsample.batch.cases
        able = np.flatnonzero(self._evaluated(set_values(every, {name: value})).is_estimable)
        tied = sorted([name, *self.tied_to(name)])
        if not len(able):
            raise NotEstimable(f"The rows cannot identify this comparison of '{name}'.")
        # Sorted, and taken at even steps, the donors keep their proportions to within one row.
        able = able[np.lexsort([every[other].values[able] for other in tied])]
        order = np.random.default_rng(0).permutation(len(self.table))
        steps = np.empty(len(order))
        steps[order] = np.cumsum(self.shares[order]) - self.shares[order] / 2
        donors = able[np.searchsorted(np.cumsum(cases[able]) / cases[able].sum(), steps)]
        table = self.table.with_columns(every.only(tied).take(donors).columns)
        return self._evaluated(set_values(table, {name: value}))

    def _average(self, setting: _Setting, shares: Floats) -> tuple[float, Floats]:
        """Gives the mean prediction, and its gradient in the coefficients."""
        model, estimates = self.run.model, self.run.model.estimates
        linear = np.where(shares > 0, setting.linear, self.linear)
        pull = shares * slopes_of(model.mean, linear, self._nudge)
        if estimates.equations > 1:
            return float(model.mean(linear) @ shares), estimates.gradient(
                setting.changed[0].values, pull
            )
        gradient = pull @ self._centred
        for columns, values in setting.changed:
            total = pull @ values if len(values) > 1 else pull.sum() * values[0]
            total -= pull.sum() * estimates.centres[columns]
            gradient[columns + estimates.has_intercept] = total
        return float(model.mean(linear) @ shares), gradient

    @cached_property
    def _centred(self) -> Floats:
        return self.run.model.estimates.rows(self.matrix)

    @cached_property
    def _nudge(self) -> float:
        return nudge_for(self.linear)


def set_values(table: Table, values: Mapping[str, float | Floats]) -> Table:
    columns = {
        name: replace(table[name], values=np.full_like(table[name].values, value), filled=None)
        for name, value in values.items()
    }
    return table.with_columns(columns)
