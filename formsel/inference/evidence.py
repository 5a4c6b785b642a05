"""All the assessments of one run, each computed on first use, once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from formsel.data.table import Names
from formsel.families.multinomial import Multinomial
from formsel.inference.accuracy import fifths, measures
from formsel.inference.classes import by_class, listed, most_moved
from formsel.inference.contrasts.actuals import with_actuals
from formsel.inference.contrasts.confounders import confounder
from formsel.inference.contrasts.discrepancy import Discrepancy
from formsel.inference.contrasts.effects import effects
from formsel.inference.contrasts.reference_grid import Observed
from formsel.inference.contrasts.standardisation import IntervalMaker, MarginalStandardiser
from formsel.inference.contrasts.support import Support
from formsel.inference.contrasts.variables import kept_variables
from formsel.inference.importance import ShapleyImportance, shares
from formsel.inference.influence import MOST_NAMED, Influence, Suspect
from formsel.inference.intervals import PostSelectionIntervals
from formsel.inference.misfit import misfits_of_kept
from formsel.inference.out_of_fold import OutOfFold
from formsel.inference.permutation import PermutationTest, permutation_test
from formsel.inference.stability import Stability, stability
from formsel.inference.ties import Tie, near_ties
from formsel.inference.validation import cross_validate, on_later_table
from formsel.options.style import ColumnStyle
from formsel.pipeline import procedure
from formsel.pipeline.run import Run
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.resampling import resampler_for
from formsel.resampling.base import Resampler
from formsel.resampling.cases import Cases, by_cases
from formsel.results.accuracy import Fifths
from formsel.results.actuals import Misfit
from formsel.results.effects import Effect
from formsel.results.variables import Shape
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property

_CLEAR_Z, _BEYOND_DOUBT_Z = 1.645, 10.0
_LARGE_MISFIT = 0.4
_LEADING = 0.15  # of what the model explains


@dataclass(frozen=True, eq=False)
class Evidence:
    run: Run
    given_styles: Mapping[str, ColumnStyle] | None = None
    """They replace those of the run's options."""
    origin: "Evidence | None" = None
    """That of the same model about another class, whose ranges allow for the search."""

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
        found, origins = cross_validate(self._cases.resampler), self._cases.origins
        return (
            found if found is None or origins is None else replace(found, rows=origins[found.rows])
        )

    @cached_property
    def _cases(self) -> Cases:
        return by_cases(self.resampler)

    @cached_property
    def accuracy(self) -> dict[str, Any]:
        """Gives the measures on unseen rows, or none if the rows are too few to validate."""
        if self.out_of_fold is None:
            return {}
        study, is_rate = self.run.study, self.run.model.family.predicts_probability
        groups = None if self.out_of_fold.scheme == "later" else study.groups
        found = measures(self.out_of_fold, is_rate, groups, study.options.seed)
        family = self.run.model.family
        return (
            found | {"classes": len(family.classes)} if isinstance(family, Multinomial) else found
        )

    @cached_property
    def fifths(self) -> Fifths | None:
        return None if self.out_of_fold is None else fifths(self.out_of_fold)

    @cached_property
    def stability(self) -> Stability | None:
        held = self.out_of_fold if self.resampler.folds_are_resamples else None
        known = held.resampled if held else ()
        return stability(self.resampler, self._leading_terms, known)

    def _leading_terms(self) -> list[Mask]:
        return [self._terms_of(name) for name in self.leading] if self.run.kept.any() else []

    @cached_property
    def chance(self) -> PermutationTest | None:
        return permutation_test(self._cases.resampler)

    @cached_property
    def extremes(self) -> list[Suspect]:
        """Gives the few rows that sway the fit most, if any do."""
        if self.run.fitted.deviance < 1e-18 * self.run.fitted.null_deviance:
            return []
        return sorted(self.influence.sums.suspects, key=lambda each: -each.cooks)[:MOST_NAMED]

    @cached_property
    def without_extremes(self) -> Run | None:
        """Reruns the search without those rows, if there are any and the rest can support it."""
        study, positions = self.resampler.study, [each.position for each in self.extremes]
        if not 0 < len(positions) < len(study.rows):
            return None
        rest = study.rows.chunks.map(lambda table: table.take(~np.isin(table.positions, positions)))
        smaller = study.on(rest, len(study.rows) - len(positions))
        return self.resampler.each("Refitting", procedure.run, [smaller])[0]

    @cached_property
    def ties(self) -> list[Tie]:
        return near_ties(self.run)

    @cached_property
    def shares(self) -> ShapleyImportance:
        return shares(self.run)

    @cached_property
    def misfits(self) -> list[Misfit] | None:
        return None if self.is_perfect else misfits_of_kept(self.run, self.influence.residuals)

    @cached_property
    def variables(self) -> dict[str, Observed]:
        return kept_variables(self.run)

    @cached_property
    def standardiser(self) -> MarginalStandardiser:
        run, residuals = self.run, self.influence.residuals
        free = run.search.numbers if isinstance(run.search, ShapeSearch) else ()
        found = {
            name: Discrepancy.of(
                residuals, each.column.values, run.subsample.chances, each.shape is Shape.CURVE
            )
            for name, each in self.variables.items()
            if name in free and not self.is_perfect
        }
        discrepancies = {name: each for name, each in found.items() if each is not None}
        support = Support.of(self.variables)
        return MarginalStandardiser(
            run, run.subsample, self._ranges, self.influence, discrepancies, support
        )

    @property
    def _ranges(self) -> IntervalMaker:
        if self.origin is None:
            return self.intervals
        intervals, roots = (
            self.origin.intervals,
            (x.run.model.estimates.root for x in (self.origin, self)),
        )
        change = np.linalg.solve(*(each.T for each in roots)).T
        return lambda values, gradients, *rest: intervals(values, gradients @ change, *rest)

    def about(self, variable: str) -> "Evidence":
        """Gives the evidence on the class by which this variable is told."""
        return self._views[self._classes[variable]] if variable in self._classes else self

    @cached_property
    def _classes(self) -> dict[str, int]:
        return most_moved(self.run, self.standardiser, self.variables)

    @cached_property
    def _views(self) -> dict[int, "Evidence"]:
        """It has one for each class of a choice that a report lists."""
        if not isinstance(family := self.run.model.family, Multinomial):
            return {}
        always = [family.shown, *self._classes.values()]
        views = {
            at: self if at == family.shown else Evidence(self.run.shown_as(at), origin=self)
            for at in sorted({*always, *listed(family, always)})
        }
        for each in views.values():
            vars(each)["variables"] = self.variables
        return views

    @cached_property
    def styles(self) -> dict[str, ColumnStyle]:
        """The author's, under the table's own names."""
        run = self.run
        cycles = run.training.spec.cycle_parts
        names = Names([*run.study.source.names, run.model.scale.label, *cycles])
        given = run.study.options.columns if self.given_styles is None else self.given_styles
        return {names.require(name, "columns="): each for name, each in given.items()}

    @cached_property
    def contrasts(self) -> list[Effect]:
        """Each variable's comparisons, actual and adjusted, which need no reruns."""
        found: dict[str, Effect] = {}
        for view in dict.fromkeys(map(self.about, self.variables)):
            names = [name for name in self.variables if self.about(name) is view]
            adjusted = effects(view.standardiser, self.variables, self.styles, names)
            found |= zip(names, with_actuals(view.run, adjusted, self.variables), strict=True)
        return [found[name] for name in self.variables]

    @property
    def by_share(self) -> list[Effect]:
        return sorted(self.contrasts, key=lambda x: -round(self.shares.of[x.variable.name], 12))

    @cached_property
    def effects(self) -> list[Effect]:
        """They come largest share first. Checks and sentences alike read these."""
        run, study = self.run, self.run.study
        forced = {n for at in np.flatnonzero(study.required) for n in study.terms[at].subjects}
        classes = {str(x.run.model.event): x.standardiser for x in self._views.values()}

        return [
            replace(
                effect,
                share=self.shares.of[name],
                stability=self.stability_of(name),
                is_forced=name in forced,
                together=tuple(run.near_copies.group(name)[1:]),
                confounder=confounder(self.about(name).standardiser, effect, self.variables),
                misfit=self._misfit_of(name),
                event=self.about(name).run.model.event if classes else None,
                by_class=by_class(effect, classes),
            )
            for effect in self.by_share
            for name in [effect.variable.name]
        ]

    def _misfit_of(self, name: str) -> Misfit | None:
        misfit = next((x for x in self.about(name).misfits or () if x.variable == name), None)
        if misfit is None:
            return None
        r2 = self.run.fitted.r2
        explained = self.shares.of[misfit.variable] * r2
        return misfit._replace(is_large=misfit.gain * (1 - r2) >= _LARGE_MISFIT * explained)

    def restyled(self, styles: Mapping[str, ColumnStyle]) -> "Evidence":
        """Shares all the work that an author's steps and reference levels do not change."""
        other = Evidence(self.run, styles)
        own = ("given_styles", "styles", "contrasts", "effects")
        vars(other).update({name: each for name, each in vars(self).items() if name not in own})
        return other

    @cached_property
    def beats_baseline(self) -> bool:
        """Tells whether the model beats its baseline on unseen rows by more than chance.

        The paired test is weak on few rows, so the shuffles may vouch for a gain too, unless
        shuffling rows would break up groups or a time order.
        """
        found = self.accuracy
        if not self.run.kept.any() or not found or found["model_scale_r2"] <= 0:
            return False
        is_swamped = found.get("largest_miss_share", 0) > 0.9 and found["r2"] < 0.1
        if is_swamped and found["gain_z"] < _BEYOND_DOUBT_Z:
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
        """Gives the share of resamples that used this column, or a near-copy, in any term."""
        if self.stability is None:
            return None
        return float(self.stability.chosen[:, self._terms_of(variable)].any(axis=1).mean())

    def _terms_of(self, variable: str) -> Mask:
        group = set(self.run.near_copies.group(variable))
        return np.array([not group.isdisjoint(term.subjects) for term in self.run.study.terms])
