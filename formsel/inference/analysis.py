"""Turns one run into plain `Results`. Each part is computed on first use, once."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from formsel.data.table import Names
from formsel.errors import DataError, FormselError
from formsel.formula.syntax import names_in, spell
from formsel.inference import provenance
from formsel.inference.accuracy import GROUPS, binned
from formsel.inference.checks import verdicts
from formsel.inference.contrasts.discrepancy import Discrepancy
from formsel.inference.contrasts.effects import effects
from formsel.inference.contrasts.omissions import omissions
from formsel.inference.contrasts.profiles import profile
from formsel.inference.contrasts.reference_grid import Observed
from formsel.inference.contrasts.standardisation import MarginalStandardiser, unit_of
from formsel.inference.contrasts.variables import kept_variables
from formsel.inference.evidence import Evidence
from formsel.inference.residuals import Residuals
from formsel.options.style import ColumnStyle
from formsel.pipeline import tidy
from formsel.pipeline.run import Run, run
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.results.effects import Effect, Unit
from formsel.results.omissions import Omission
from formsel.results.results import MOST_CARDS, Detail, Details, Overview, Results
from formsel.results.variables import Shape
from formsel.results.verdicts import Verdict
from formsel.support.arrays import Floats, weighted_quantile
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class Analysis:
    evidence: Evidence
    given_styles: Mapping[str, ColumnStyle]
    """The author's steps and reference levels decide which contrasts are taken."""

    @property
    def run(self) -> Run:
        return self.evidence.run

    @cached_property
    def styles(self) -> dict[str, ColumnStyle]:
        names = Names(
            [*self.run.study.source.names, self.run.model.scale.label, *self.overview.cycles]
        )
        return {names.require(name, "columns="): each for name, each in self.given_styles.items()}

    @cached_property
    def overview(self) -> Overview:
        study, model, source = self.run.study, self.run.model, self.run.study.source
        numeric = (name for name, each in study.rows.pilot.columns.items() if not each.levels)
        has_trials = self.run.drawn.batch.trials is not None
        scale: Any = "deviance"
        if model.family.is_least_squares:
            scale = "transformed" if model.scale.steps else "plain"
            scale = "logged" if model.scale.is_logarithmic else scale
        return Overview(
            file_name=source.path.name if source.path else None,
            stored_labels=source.labels,
            cycles={
                spell(call): (call.function, names_in(call)[0])
                for call in self.run.training.spec.cycles
            },
            percentages=list(filter(source.has_percent_signs, numeric)),
            response=names_in(model.response)[0] if has_trials else model.scale.label,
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
        )

    @cached_property
    def effects(self) -> list[Effect]:
        evidence, study = self.evidence, self.run.study
        forced = {n for at in np.flatnonzero(study.space.forced) for n in study.terms[at].subjects}
        found = [
            replace(
                effect,
                share=evidence.shares.of[name],
                stability=evidence.stability_of(name),
                is_forced=name in forced,
                together=tuple(self.run.near_copies.group(name)[1:]),
                reverses=name in evidence.sign_flips,
            )
            for effect in effects(self._standardiser, self._variables, self.styles)
            for name in [effect.variable.name]
        ]
        return sorted(found, key=lambda effect: -round(effect.share, 12))

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return verdicts(self.evidence)

    @cached_property
    def omissions(self) -> list[Omission]:
        return omissions(self._standardiser, self.styles)

    @cached_property
    def summary(self) -> Results:
        """The results that the first page needs."""
        return Results(self.overview, self.effects, self.verdicts, self.evidence.accuracy)

    @cached_property
    def full(self) -> Results:
        evidence, subsample, held = self.evidence, self.run.subsample, self.evidence.out_of_fold
        residuals, out_of_fold = evidence.influence.residuals, None
        if held is not None and evidence.fifths is not None:
            most = GROUPS if self.overview.unit is Unit.POINTS else 3 * GROUPS
            bins = binned(held.predicted, held.actual, held.weights, most)
            out_of_fold = evidence.fifths, bins
        details = Details(
            cards=[self._detail(effect) for effect in self.effects[:MOST_CARDS]],
            median_response=float(weighted_quantile(subsample.actual, subsample.batch.cases, 0.5)),
            resamples=len(evidence.stability.chosen) if evidence.stability else 0,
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

    @cached_property
    def _standardiser(self) -> MarginalStandardiser:
        run, residuals = self.run, self.evidence.influence.residuals
        free = run.search.numbers if isinstance(run.search, ShapeSearch) else ()
        found = {
            name: Discrepancy.of(
                residuals, each.column.values, run.subsample.chances, each.shape is Shape.CURVE
            )
            for name, each in self._variables.items()
            if name in free and not self.evidence.is_perfect
        }
        discrepancies = {name: each for name, each in found.items() if each is not None}
        return MarginalStandardiser(run, run.subsample, self.evidence.intervals, discrepancies)

    @cached_property
    def _variables(self) -> dict[str, Observed]:
        return kept_variables(self.run)

    def _detail(self, effect: Effect) -> Detail:
        name, main, curve, unadjusted = effect.variable.name, effect.main, None, None
        if main is None:
            return Detail(None, None)
        alone = self._alone(name)
        with suppress(DataError):  # some value on the curve is outside a transform's range
            if not effect.levels:
                curve = profile(self._standardiser, self._variables[name], effect, alone)
        with suppress(DataError):
            if alone is not None:
                unadjusted = alone.differences(name, main.start, np.array([main.end]))[0].estimate
        return Detail(curve, unadjusted)

    def _alone(self, name: str) -> MarginalStandardiser | None:
        """Fits one kept variable without the others, if that is a different model."""
        terms = [term for term in self.run.model.spec.terms if term.subjects == (name,)]
        if not terms or len(self.effects) < 2:
            return None
        with suppress(FormselError):
            if (single := run(self.run.study.with_only(terms))).kept.any():
                return MarginalStandardiser(
                    single, self.run.subsample, lambda values, *_: (values, values)
                )
        return None


def _normal_quantiles(residuals: Residuals) -> tuple[Floats, Floats] | None:
    if not residuals.model.family.is_least_squares:
        return None
    errors, repeats = residuals.standard, residuals.repeats
    normal = np.linspace(-1, 1, 41) * -special.ndtri(min(2 / len(errors), 0.25))
    if repeats.max() == 1:
        return normal, np.quantile(errors, special.ndtr(normal))
    return normal, weighted_quantile(errors, repeats, special.ndtr(normal))
