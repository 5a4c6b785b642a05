"""All the assessments of one run, each computed on first use, once."""

from dataclasses import dataclass
from typing import Any

from formsel.inference.accuracy import fifths, measures
from formsel.inference.collinearity import sign_flips
from formsel.inference.importance import ShapleyImportance, shares
from formsel.inference.influence import Influence
from formsel.inference.intervals import PostSelectionIntervals
from formsel.inference.permutation import PermutationTest, permutation_test
from formsel.inference.stability import Stability, stability
from formsel.inference.ties import Tie, near_ties
from formsel.inference.validation import OutOfFold, cross_validate, on_later_table
from formsel.pipeline.run import Run
from formsel.resampling import resampler_for
from formsel.resampling.base import Resampler
from formsel.results.accuracy import Fifths
from formsel.support.arrays import Floats
from formsel.support.caching import cached_property

_CLEAR_Z = 1.645
_LEADING = 0.15  # of what the model explains


@dataclass(frozen=True, eq=False)
class Evidence:
    run: Run

    @cached_property
    def resampler(self) -> Resampler:
        return resampler_for(self.run)

    @cached_property
    def influence(self) -> Influence:
        return Influence(self.run)

    @cached_property
    def intervals(self) -> PostSelectionIntervals:
        return PostSelectionIntervals(self.resampler, self.influence)

    @cached_property
    def coefficient_intervals(self) -> tuple[Floats, Floats]:
        return self.intervals.of_coefficients()

    @cached_property
    def out_of_fold(self) -> OutOfFold | None:
        if (later := self.run.study.options.validate_on) is not None:
            return on_later_table(self.run, later)
        return cross_validate(self.resampler)

    @cached_property
    def accuracy(self) -> dict[str, Any]:
        """Empty if the rows are too few to validate."""
        if self.out_of_fold is None:
            return {}
        study, is_rate = self.run.study, self.run.model.family.predicts_probability
        groups = None if self.out_of_fold.scheme == "later" else study.groups
        return measures(self.out_of_fold, is_rate, groups, study.options.seed)

    @cached_property
    def fifths(self) -> Fifths | None:
        return None if self.out_of_fold is None else fifths(self.out_of_fold)

    @cached_property
    def stability(self) -> Stability | None:
        return stability(self.resampler)

    @cached_property
    def chance(self) -> PermutationTest | None:
        return permutation_test(self.resampler)

    @cached_property
    def ties(self) -> list[Tie]:
        return near_ties(self.run)

    @cached_property
    def shares(self) -> ShapleyImportance:
        return shares(self.run)

    @cached_property
    def sign_flips(self) -> list[str]:
        """Those that stay clear once the search is allowed for."""
        model, (low, high) = self.run.model, self.coefficient_intervals
        found = sign_flips(self.run, (low * high > 0)[model.spec.intercept :])
        groups = self.run.near_copies  # within one, the signs say nothing
        return [x for x in found if x not in groups.followers and groups.leader(x) == x]

    @cached_property
    def beats_baseline(self) -> bool:
        """On unseen rows, by more than chance.

        The paired test is weak on few rows, so the shuffles may vouch for a gain too, unless
        shuffling rows would break up groups or a time order.
        """
        found = self.accuracy
        if not self.run.kept.any() or not found or found["model_scale_r2"] <= 0:
            return False
        if found.get("largest_miss_share", 0) > 0.9 and found["r2"] < 0.1:
            return False  # one row swamps the model and the baseline alike
        if found["gain_z"] > _CLEAR_Z:
            return True
        is_exchangeable = found["scheme"] in ("random", "stratified")
        return is_exchangeable and self.chance is not None and self.chance.p_value <= 0.05

    @cached_property
    def leading(self) -> list[str]:
        """The variables that a reader is likely to act on. Doubts about others change little."""
        shares = self.shares.of
        return [name for name in shares if shares[name] >= min(_LEADING, max(shares.values()))]

    @property
    def is_perfect(self) -> bool:
        """Whether the residuals are rounding noise, so that any pattern in them means nothing."""
        return self.run.fitted.deviance < 1e-12 * self.run.fitted.null_deviance

    def stability_of(self, variable: str) -> float | None:
        """The share of resamples whose model used this column, or a near-copy, in any term."""
        if self.stability is None:
            return None
        group = set(self.run.near_copies.group(variable))
        uses = [not group.isdisjoint(term.subjects) for term in self.run.study.terms]
        return float(self.stability.chosen[:, uses].any(axis=1).mean())
