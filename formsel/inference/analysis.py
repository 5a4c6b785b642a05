"""Turns one run into plain `Results`. Each part is computed on first use, once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from formsel import progress
from formsel.errors import DataError
from formsel.formula.syntax import names_in
from formsel.inference import provenance
from formsel.inference.accuracy import GROUPS, binned, calibration_bins
from formsel.inference.aspects import class_shares, standings, survival_curves
from formsel.inference.checks import verdicts
from formsel.inference.contrasts.actuals import counted
from formsel.inference.contrasts.omissions import omissions
from formsel.inference.contrasts.profiles import profile, surface
from formsel.inference.contrasts.standardisation import unit_of
from formsel.inference.evidence import Evidence
from formsel.inference.focus.bridge import bridge
from formsel.inference.gains import gains
from formsel.inference.residuals import Residuals
from formsel.inference.segments.confirmation import segments
from formsel.inference.timeline import period, timeline
from formsel.pipeline import tidy
from formsel.pipeline.aspects import aspect_of
from formsel.pipeline.run import Run
from formsel.results.effects import Effect, Profile, Surface, Unit
from formsel.results.focus import Bridge
from formsel.results.omissions import Omission
from formsel.results.results import MOST_CARDS, Details, Overview, Results
from formsel.results.segments import Segment
from formsel.results.verdicts import Verdict
from formsel.support.arrays import Floats, weighted_quantile
from formsel.support.caching import cached_property
from formsel.support.forks import meanwhile


@dataclass(frozen=True, eq=False)
class Analysis:
    evidence: Evidence

    @property
    def run(self) -> Run:
        return self.evidence.run

    def work_ahead(self, first: Callable[[], object]) -> None:
        """Where the reruns are forked, does them now, and a report's other slow parts meanwhile.

        `first` is called before any of that work has been waited for.
        """
        evidence, resampler = self.evidence, self.evidence.resampler
        if not resampler.would_fork(resampler.splitter.count):
            first()
            return
        with meanwhile(
            first,
            lambda: self.segments,
            lambda: evidence.without_extremes,
            lambda: evidence.contrasts,
            lambda: evidence.shares,
            lambda: self._drawn,
            lambda: self.omissions,
            lambda: self.run.study.doubts,
        ):
            _ = evidence.out_of_fold
            _ = evidence.stability if self.run.kept.any() else None

    @cached_property
    def overview(self) -> Overview:
        study, model, source = self.run.study, self.run.model, self.run.study.source
        numeric = (name for name, each in study.rows.pilot.columns.items() if not each.levels)
        has_trials = self.run.drawn.batch.trials is not None
        scale: Any = "deviance"
        if model.family.is_least_squares:
            scale = "transformed" if model.scale.steps else "plain"
            scale = "logged" if model.scale.is_logarithmic else scale
        aspect, response = aspect_of(model), model.scale.label
        response = aspect.column if aspect and aspect.classes else response
        return Overview(
            file_name=source.path.name if source.path else None,
            stored_labels=source.labels,
            cycles=self.run.training.spec.cycle_parts,
            percentages=list(filter(source.has_percent_signs, numeric)),
            response=names_in(model.response)[0] if has_trials else response,
            event=model.event,
            unit=unit_of(model),
            scale=scale,
            r2=max(self.run.fitted.r2, 0),
            rows_read=len(source),
            rows_used=len(study.rows),
            cases=self.run.training.totals.heads,
            columns_reviewed=len(study.variables) + len(study.held_out),
            has_fills=any(each.action == "filled" for each in study.gaps),
            has_offset=bool(model.offsets),
            is_selected=study.method.selects,
            names=source.names,
            aspect=aspect,
        )

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return verdicts(self.evidence)

    @cached_property
    def omissions(self) -> list[Omission]:
        return omissions(self.evidence.standardiser, self.evidence.styles)

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        return segments(self.evidence)

    @cached_property
    def bridge(self) -> Bridge | None:
        return bridge(self.evidence)

    @cached_property
    def brief(self) -> Results:
        """Gives the results that the first page's text needs."""
        evidence, mean = self.evidence, counted(self.run, [()])[()].mean
        effects = self._focus_first(evidence.effects)
        found = Results(
            self.overview, effects, self.verdicts, evidence.accuracy, mean, period(self.run)
        )
        return replace(found, bridge=self.bridge, class_shares=class_shares(self.run))

    def _focus_first(self, effects: Sequence[Effect]) -> list[Effect]:
        return sorted(effects, key=lambda each: each.variable.name != self.run.study.focus)

    @cached_property
    def _drawn(self) -> tuple[dict[str, Profile], dict[str, Surface]]:
        """Gives the predictions behind the cards' charts."""
        variables, profiles, surfaces = self.evidence.variables, {}, {}
        for effect in self._focus_first(self.evidence.by_share)[:MOST_CARDS]:
            progress.tick()
            name = effect.variable.name
            standardiser = self.evidence.about(name).standardiser
            with suppress(DataError):  # some value on the curve is outside a transform's range
                if effect.main is not None and not effect.levels:
                    profiles[name] = profile(standardiser, variables[name], effect)
                if effect.moderator is not None:
                    two = variables[name], variables[effect.moderator.name]
                    surfaces[name] = surface(standardiser, effect, *two)
        return profiles, surfaces

    @cached_property
    def summary(self) -> Results:
        """Gives the results that the first page's text and charts need."""
        variables, aspect = self.evidence.variables, self.overview.aspect
        effects = self.brief.effects
        profiles, surfaces = self._drawn
        return replace(
            self.brief,
            profiles=profiles,
            surfaces=surfaces,
            segments=self.segments,
            gains=gains(self.evidence),
            curves=survival_curves(self.run, effects),
            standings=standings(effects, variables) if aspect and aspect.kind == "top" else (),
        )

    @cached_property
    def full(self) -> Results:
        evidence, held = self.evidence, self.evidence.out_of_fold
        residuals, out_of_fold = evidence.influence.residuals, None
        if held is not None and evidence.fifths is not None:
            most = GROUPS if self.overview.unit is Unit.POINTS else 3 * GROUPS
            bins = calibration_bins(held, most)
            out_of_fold = evidence.fifths, bins
        details = Details(
            timeline=timeline(self.run, held),
            resamples=len(evidence.stability.chosen)
            if evidence.effects and evidence.stability
            else 0,
            omissions=self.omissions,
            out_of_fold=out_of_fold,
            data_notes=provenance.data_notes(self.run),
            path=provenance.path(evidence),
            facts=provenance.facts(evidence),
            coefficients=tidy.coefficients(self.run.shareable, evidence.coefficient_intervals),
            residuals=binned(residuals.linear, residuals.standard, residuals.repeats),
            normal_quantiles=_normal_quantiles(residuals),
        )
        return replace(self.summary, details=details)


def _normal_quantiles(residuals: Residuals) -> tuple[Floats, Floats] | None:
    if not residuals.model.family.is_least_squares:
        return None
    errors, repeats = residuals.standard, residuals.repeats
    normal = np.linspace(-1, 1, 41) * -special.ndtri(min(2 / len(errors), 0.25))
    if repeats.max() == 1:
        return normal, np.quantile(errors, special.ndtr(normal))
    return normal, weighted_quantile(errors, repeats, special.ndtr(normal))
