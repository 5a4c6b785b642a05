"""Reruns of the whole procedure, on resampled, shuffled or held-out rows."""

from formsel.pipeline.blocks import FEWEST_ROWS, WIDEST
from formsel.pipeline.run import Run
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.resampling.absorbed import AbsorbedResampler
from formsel.resampling.base import Resampler
from formsel.resampling.blocks import BlockResampler
from formsel.resampling.quadratic import ScoreResampler
from formsel.resampling.rows import RowResampler
from formsel.resampling.shapes import ShapeResampler

_FEWEST_EVENTS = 1_000  # with fewer, one scoring step is no stand-in for a refit


def resampler_for(run: Run) -> Resampler:
    """Chooses once, by the method and the table's size alone, how every rerun is done."""
    if isinstance(run.search, ShapeSearch):
        return ShapeResampler(run, run.search)
    study, training = run.study, run.training
    if training.spec.absorbed:
        return AbsorbedResampler(run)
    by_blocks = study.rows.is_long or (
        len(study.rows) >= FEWEST_ROWS
        and min(study.outcome.class_sizes or [len(study.rows)]) >= _FEWEST_EVENTS
        and not run.separating
        and study.serial is None
        and training.least_squares.summary.is_clear_cut
        and len(training.spec.regressors) <= WIDEST
    )
    if not by_blocks:
        return RowResampler(run)
    return ScoreResampler(run) if run.model.family.is_joint else BlockResampler(run)
