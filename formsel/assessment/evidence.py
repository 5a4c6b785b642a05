"""All the assessments of one run, each computed on first use, once."""

from dataclasses import dataclass
from typing import Any

from formsel.arrays import Floats
from formsel.assessment.accuracy import Fifths, fifths, measures
from formsel.assessment.diagnostics import Extremes, extremes, sign_flips
from formsel.assessment.influence import Influence
from formsel.assessment.ranges import Ranges
from formsel.assessment.reruns import Reruns
from formsel.assessment.shares import Shares, shares
from formsel.assessment.stability import Chance, Stability, chance, stability
from formsel.assessment.ties import Tie, near_ties
from formsel.assessment.validation import Unseen, cross_validate
from formsel.caching import cached_property
from formsel.procedure.run import Run

_CLEAR_Z = 1.645


@dataclass(frozen=True, eq=False)
class Evidence:
    run: Run

    @cached_property
    def reruns(self) -> Reruns:
        return Reruns(self.run)

    @cached_property
    def influence(self) -> Influence:
        return Influence(self.run)

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges(self.reruns, self.influence)

    @cached_property
    def coefficient_ranges(self) -> tuple[Floats, Floats]:
        return self.ranges.of_coefficients()

    @cached_property
    def unseen(self) -> Unseen | None:
        return cross_validate(self.reruns)

    @cached_property
    def accuracy(self) -> dict[str, Any]:
        """Empty if the rows are too few to validate."""
        if self.unseen is None:
            return {}
        return measures(
            self.unseen, self.run.model.family.predicts_probability, self.run.study.groups
        )

    @cached_property
    def fifths(self) -> Fifths | None:
        return None if self.unseen is None else fifths(self.unseen)

    @cached_property
    def stability(self) -> Stability | None:
        return stability(self.reruns)

    @cached_property
    def chance(self) -> Chance | None:
        return chance(self.reruns)

    @cached_property
    def ties(self) -> list[Tie]:
        return near_ties(self.run)

    @cached_property
    def shares(self) -> Shares:
        return shares(self.run)

    @cached_property
    def extremes(self) -> Extremes | None:
        return extremes(self.reruns, self.influence)

    @cached_property
    def sign_flips(self) -> list[str]:
        """Those that stay clear once the search is allowed for."""
        model, (low, high) = self.run.model, self.coefficient_ranges
        return sign_flips(self.run, (low * high > 0)[model.encoding.intercept :])

    @cached_property
    def beats_baseline(self) -> bool:
        """On unseen rows, by more than chance.

        The paired test is weak on few rows, so the shuffles may vouch for a gain too, unless
        shuffling rows would break up groups or a time order.
        """
        found = self.accuracy
        if not self.run.kept.any() or not found or found["model_scale_r2"] <= 0:
            return False
        if found["gain_z"] > _CLEAR_Z:
            return True
        is_exchangeable = found["scheme"] in ("random", "stratified")
        return is_exchangeable and self.chance is not None and self.chance.p_value <= 0.05

    def stability_of(self, variable: str) -> float | None:
        """The share of resamples whose model used this column in any term."""
        if self.stability is None:
            return None
        uses = [variable in term.variables for term in self.run.study.terms]
        return float(self.stability.chosen[:, uses].any(axis=1).mean())
