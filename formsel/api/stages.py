"""The work behind a `Selection`. Each stage is done when a member first needs it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from formsel import progress
from formsel.api.predictor import Predictor
from formsel.data.dataset import Dataset
from formsel.errors import DataError
from formsel.formula.plan import Plan
from formsel.inference.analysis import Analysis
from formsel.inference.evidence import Evidence
from formsel.inference.noise import spread_of
from formsel.options.analysis import Options, PredictOptions
from formsel.options.style import ReportOptions
from formsel.pipeline.model import Model
from formsel.pipeline.prediction import predict
from formsel.pipeline.preparation import prepare, require_candidates
from formsel.pipeline.procedure import allowing_for_dependence, run
from formsel.pipeline.run import Run
from formsel.pipeline.spread import Spread
from formsel.report.vocabulary import Vocabulary
from formsel.support.caching import cached_property
from formsel.support.cores import one_blas_thread


@progress.open_ended("Selecting", 8)
def run_from(plan: Plan, source: Dataset, options: Options) -> Run:
    return run(require_candidates(prepare(plan, source, options)))


class Stages(Predictor):
    """The base of the classes that each give `Selection` one group of its members."""

    def __init__(self, completed: Run) -> None:
        super().__init__(completed.model)
        self._selected = completed
        self._inputs = completed.study.plan, completed.study.source, completed.study.options

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the model, the inputs and the tables that are already computed."""
        working = ("_selected", "_run", "_evidence", "_analysis", "_words")
        return {name: value for name, value in vars(self).items() if name not in working}

    @cached_property
    @one_blas_thread()
    def _run(self) -> Run:
        return allowing_for_dependence(self._selected)

    @cached_property
    @one_blas_thread()
    def _selected(self) -> Run:
        """A copy in another process repeats the selection if it needs more than it was sent."""
        again = run_from(*self._inputs)
        found, sent = again.model.estimates.values, self.model.estimates.values
        if again.model.formula != self.formula or not np.allclose(found, sent, rtol=1e-6):
            raise DataError("The table has changed since this model was selected. Select again.")
        return again

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._run)

    @cached_property
    def _analysis(self) -> Analysis:
        return Analysis(self._evidence)

    @cached_property
    def _words(self) -> Vocabulary:
        options = self._run.study.options
        return Vocabulary.of(self._analysis.overview, self._evidence.styles, options)

    @one_blas_thread()
    def predict_from(
        self, source: Dataset, options: PredictOptions
    ) -> "pd.Series[float] | pd.DataFrame":
        model = self._with_spread(self.model) if options.interval == "prediction" else self.model
        return predict(model, source, options)

    def _with_spread(self, model: Model) -> Model:
        return replace(model, spread=self._spread)

    @cached_property
    def _spread(self) -> Spread | None:
        return spread_of(self._run, self._evidence.influence.residuals)

    def _style(self) -> tuple[ReportOptions, Mapping[str, str]]:
        _, source, options = self._inputs
        return options, source.labels
