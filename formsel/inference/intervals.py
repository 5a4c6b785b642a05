"""Post-selection 95% confidence intervals, after Lee, Sun, Sun and Taylor (2016).

An estimate is reported only if its term was strong enough to be kept. So it is treated as normal,
less the stretch of values over which the term would have been dropped, and that is inverted.
The range is then stretched towards the estimates of neighbouring models that the data also allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from formsel.design.terms import Term, is_shape
from formsel.inference.influence import NORMAL_95, Influence
from formsel.inference.thresholds import thresholds
from formsel.inference.wider_models import Wider, double_selection
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.resampling.base import Resampler
from formsel.solvers.linear import LinearFit
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.linalg import orthonormal

_TAIL = 0.025
_FAR = 8.0
_MOST_NEIGHBOURS = 20
# Set by simulation; docs/benchmarks.md gives the coverage on other seeds.
_DOUBT = 5.0  # chi-squared above its threshold at which a kept term is as likely false as real
_PRICE = 3.0  # chi-squared per column at which a dropped term is as likely real as false
_STRETCH = 4.0
_SURE = 0.2  # of the nearer end of a simultaneous interval
_OWN_SLOPE = 2.0  # a clear comparison may stand for a dropped neighbour, but a slope may not
_CHOSEN, _CHOSEN_SHAPE = ("curve", "step", "shrunk"), 1.12  # the multiple of their errors
_STRONG, _STRONG_STRETCH = 5.0, 0.06


@dataclass(frozen=True, eq=False)
class PostSelectionIntervals:
    resampler: Resampler
    influence: Influence

    @cached_property
    def _events(self) -> dict[int, tuple[Floats, Floats, float]]:
        """Gives each free term's directions, whitened estimates, and their least squared length."""
        run = self.resampler.run
        estimates, position = run.model.estimates, np.cumsum(run.kept) - 1
        events: dict[int, tuple[Floats, Floats, float]] = {}
        for term, share in thresholds(self.resampler).items():
            own = run.model.positions_of(position[term])
            if len(own):
                directions, inverse = orthonormal(estimates.root[own].T)
                z = estimates.values[own] @ inverse
                events[int(position[term])] = directions, z, share**2 * float(z @ z)
        return events

    @cached_property
    def _neighbours(self) -> tuple[Ints, Floats]:
        """Describes each model that has one term more or fewer.

        It gives the model's term that each lacks (or -1), and how far each moves the whitened
        estimates, scaled by the root of its plausibility.
        """
        run = self.resampler.run
        estimates = run.model.estimates
        lacks, moves = [], [np.empty((0, len(estimates.values)))]
        for term, (own, z, least) in self._events.items():
            lacks.append(term)
            moves.append(-own @ z * special.expit((least + _DOUBT - z @ z) / 2) ** 0.5)
        fit = self._fit
        problem, outside = fit.likelihood, np.flatnonzero(~run.kept)
        neighbours = fit.add1_drop1(outside)
        gains = (fit.deviance - neighbours.deviance) / estimates.dispersion
        weights = special.expit((gains - _PRICE * (neighbours.rank - fit.rank)) / 2)
        weights *= (neighbours.rank > fit.rank) & (neighbours.rank < problem.rows)
        closest = np.argsort(-weights, kind="stable")[:_MOST_NEIGHBOURS]
        for at in closest[weights[closest] > 0]:
            larger = run.kept | (np.arange(len(run.kept)) == outside[at])
            lacks.append(-1)
            moves.append(Wider.of(run, fit, larger).move * weights[at] ** 0.5)
        return np.array(lacks, dtype=np.intp), np.vstack(moves)

    @cached_property
    def _has_chosen_shape(self) -> Mask:
        """Marks the curves, steps and shrunk levels, whose form was fitted to the same rows."""
        run = self.resampler.run
        nodes = ([each.node for each in term.factors] for term in run.model.spec.terms)
        found = [any(is_shape(x) and x.function in _CHOSEN for x in own) for own in nodes]
        return np.array(
            [each and isinstance(run.search, ShapeSearch) for each in found], dtype=bool
        )

    @cached_property
    def _fit(self) -> LinearFit:
        run = self.resampler.run
        return run.quadratic.empty().with_terms(run.kept)

    @cached_property
    def _double_selection(self) -> Wider:
        run = self.resampler.run
        return Wider.of(run, self._fit, double_selection(run, self._fit))

    @cached_property
    def _simultaneous(self) -> float:
        """Gives the multiple of a standard error that holds for all the candidates at once."""
        run = self.resampler.run
        level = 1 - 2 * _TAIL / max(len(run.study.terms), len(run.columns), 1)
        return run.model.estimates.critical(level) * NORMAL_95 / run.model.estimates.critical()

    def __call__(
        self,
        values: Floats,
        gradients: Floats,
        terms: Sequence[int],
        misfit: tuple[Floats, Floats] | None = None,
        wider: Wider | None = None,
        spare: float = 0.0,
    ) -> tuple[Floats, Floats]:
        """Gives the ranges of smooth functions of the coefficients, which rest on these terms.

        Each range also holds that of a `wider` model, and allows for a `misfit` of this mean and
        variance. It excludes zero if the simultaneous interval does, by `spare` standard errors.
        """
        run = self.resampler.run
        whitened = gradients @ run.model.estimates.root
        errors = np.linalg.norm(whitened, axis=1)
        directions = whitened / np.where(errors > 0, errors, 1)[:, None]
        widening = self.influence.widening(directions)
        near, far = self._dropped_between(directions, terms)
        low, high = _truncated(near / widening, far / widening)
        chosen = _CHOSEN_SHAPE if self._has_chosen_shape[list(terms)].any() else 1.0
        low, high = low * widening * chosen, high * widening * chosen
        forced = run.study.required[run.kept][list(terms)]
        if run.study.method.selects and not forced.all():
            z = np.abs(values) / np.where(errors > 0, errors, np.inf)
            low, high = self._stretched(low, high, directions, terms, z)
        if run.study.method.selects and forced.any():
            wider = self._double_selection
        if wider is not None:
            low, high = _holding(low, high, wider, directions, widening)
        low, high = low * errors, high * errors
        if misfit is not None:
            low, high = _straying(low, high, *misfit)
        low, high = values + low, values + high
        if wider is not None:
            return low, high
        if misfit and self._has_sparse_levels(terms):
            errors = np.sqrt(errors**2 + misfit[1])  # most of a level's error is its own
        # What is clear among all the candidates at once cannot be an artefact of the search.
        sure = _SURE * (np.abs(values) - (self._simultaneous + spare) * widening * errors)
        low = np.where((sure > 0) & (values > 0), np.maximum(low, sure), low)
        high = np.where((sure > 0) & (values < 0), np.minimum(high, -sure), high)
        return low, high

    def _dropped_between(self, directions: Floats, terms: Sequence[int]) -> tuple[Floats, Floats]:
        """Gives the nearest stretch over which each estimate would have lost one of its terms.

        Its ends are in standard errors from the estimate, and are infinite if there is none.
        """
        near, far = np.full((2, len(directions)), np.inf)
        for own, z, least in (self._events[term] for term in terms if term in self._events):
            # Moving the estimate by t standard errors moves the term's z by t * pull.
            pull = directions @ own
            a, b = np.square(pull).sum(axis=1), pull @ z
            room = b**2 - a * (z @ z - least)
            reach = np.sqrt(np.maximum(room, 0))
            start, end = (
                -np.sign(b) * (np.abs(b) + sign * reach) / np.maximum(a, 1e-300) for sign in (-1, 1)
            )
            closer = (room > 0) & (a > 1e-9) & (np.abs(start) < np.abs(near))
            near, far = np.where(closer, start, near), np.where(closer, end, far)
        return near, far

    def _stretched(
        self, low: Floats, high: Floats, directions: Floats, terms: Sequence[int], z: Floats
    ) -> tuple[Floats, Floats]:
        """Stretches the ranges towards the estimates of the neighbouring models."""
        lacks, moves = self._neighbours
        shifts = directions @ moves[~np.isin(lacks, terms)].T
        down, up = (
            _STRETCH * np.square(np.maximum(sign * shifts, 0)).sum(axis=1) for sign in (-1, 1)
        )
        # Neighbours cannot change what a strong term says, so its range is barely stretched.
        most = NORMAL_95 * (_STRONG_STRETCH + np.maximum(_STRONG - z, 0))
        low = np.maximum(-np.sqrt(low**2 + down), low - most)
        return low, np.minimum(np.sqrt(high**2 + up), high + most)

    def _has_sparse_levels(self, terms: Sequence[int]) -> bool:
        spec = self.resampler.run.model.spec
        owners = spec.owners[list(spec.sparse_columns.values())]
        return bool(spec.absorbed or np.isin(owners, terms).any())

    def of_coefficients(self) -> tuple[Floats, Floats]:
        model = self.resampler.run.model
        rows, owners = model.estimates.printed(), model.printed_terms
        low, high = np.empty((2, len(rows)))
        for term in np.unique(owners).tolist():
            own, terms = rows[owners == term], [term] if term >= 0 else []
            wider = self._with_near_copies(model.spec.terms[term]) if terms else None
            found = self(own @ model.estimates.values, own, terms, wider=wider, spare=_OWN_SLOPE)
            low[owners == term], high[owners == term] = found
        return low, high

    def _with_near_copies(self, term: Term) -> Wider | None:
        """A kept column also stands for its dropped near-copies, which its own slope does not."""
        run = self.resampler.run
        copies = {(name,) for name in run.near_copies.dropped.get(term.variables[0], ())}
        more = np.array([each.variables in copies for each in run.study.terms])
        return Wider.of(run, self._fit, run.kept | more) if more.any() else None


def _holding(
    low: Floats, high: Floats, wider: Wider, directions: Floats, widening: Floats
) -> tuple[Floats, Floats]:
    shift, error = wider.limits(directions)
    margin = NORMAL_95 * error * widening
    return np.minimum(low, shift - margin), np.maximum(high, shift + margin)


def _straying(low: Floats, high: Floats, shift: Floats, variance: Floats) -> tuple[Floats, Floats]:
    below, above = (np.sqrt(each**2 + NORMAL_95**2 * variance) for each in (low, high))
    return np.minimum(low, shift - below), np.maximum(high, shift + above)


def _truncated(near: Floats, far: Floats) -> tuple[Floats, Floats]:
    """Bounds the mean of a unit normal seen at 0, which cannot lie from near to far."""
    low, high = np.full(len(near), -NORMAL_95), np.full(len(near), NORMAL_95)
    cut = np.abs(near) < _FAR
    if not cut.any():
        return low, high
    # Mirrored so that the missing stretch lies below the estimate.
    top, bottom = -np.abs(near[cut]), -np.abs(far[cut])
    targets = np.log([[_TAIL], [1 - _TAIL]])
    left, right = np.tile(np.maximum(bottom, -1e3) - _FAR, (2, 1)), np.full((2, len(top)), _FAR)
    for _ in range(40):
        mean = (left + right) / 2
        possible = np.logaddexp(special.log_ndtr(bottom - mean), special.log_ndtr(mean - top))
        too_low = special.log_ndtr(mean) - possible < targets
        left, right = np.where(too_low, mean, left), np.where(too_low, right, mean)
    # Right at the threshold the exact range would lie wholly below the estimate.
    inner, outer = left[0], np.maximum(left[1], 0.1)
    mirrored = far[cut] > 0
    low[cut], high[cut] = np.where(mirrored, -outer, inner), np.where(mirrored, -inner, outer)
    return low, high
