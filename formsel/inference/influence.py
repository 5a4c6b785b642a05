"""What all the rows' residuals say: standard errors that allow for uneven noise, and outliers."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from formsel.data.dependence import unit_codes
from formsel.data.splitter import Numbering
from formsel.data.table import Table
from formsel.inference.residuals import ALONE, Residuals
from formsel.pipeline.run import Run
from formsel.pipeline.subsample import SLICE_CELLS
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property

MOST_NAMED = 5
NORMAL_95 = float(special.ndtri(0.975))
MOST_CLUSTERS = 2_000
"""That are adjusted one by one, or kept apart in a long table."""
_LEAST_RATIO = 0.8  # a few rows can make a sandwich far too small
_FEWEST_COSINES = 4
_BLOCK_CELLS = 2**22


class Suspect(NamedTuple):
    cooks: float
    position: int
    actual: float


class Sums(NamedTuple):
    pearson: float
    noise: Floats
    """The robust covariance of the estimates, in the residuals' basis."""
    suspects: list[Suspect]
    cluster_scores: Floats | None
    cluster_leverages: Floats | None

    @classmethod
    def of(
        cls, residuals: Residuals, table: Table, rows: int, clusters: Numbering | None
    ) -> "Sums":
        basis, repeats, model = residuals.basis, residuals.repeats, residuals.model
        spread = repeats**2 / residuals.batch.independent
        if model.family.is_joint:
            weighted = residuals.pulls * np.sqrt(spread)[:, None]
        else:
            weighted = basis * np.sqrt(spread * residuals.variances)[:, None]
        named = _swaying(residuals, rows)
        actual = model.scale.restore(residuals.batch.y[named])
        found = residuals.cooks[named], table.positions[named], actual
        scores = leverages = None
        if clusters is not None:
            total = partial(np.bincount, clusters.of(table), minlength=clusters.blocks)
            pulls = (residuals.pulls * repeats[:, None]).T
            scores = np.array([total(weights=each) for each in pulls], dtype=float).T
            leverages = total(weights=repeats * residuals.leverage) / max(len(pulls), 1)
        return cls(
            float(repeats @ residuals.standard**2),
            weighted.T @ weighted,
            list(map(Suspect, *(each.tolist() for each in found))),
            scores,
            leverages,
        )


def _swaying(residuals: Residuals, rows: int) -> Ints:
    cooks, model = residuals.cooks, residuals.model
    flagged = cooks > 1
    if model.family.estimates_dispersion and not model.family.is_least_squares:
        third_of_all_noise = model.estimates.test_df / 3
        flagged |= residuals.variances > max(third_of_all_noise, 25)
    if model.family.is_least_squares:
        df = model.estimates.test_df
        share = np.minimum(residuals.variances / df, 1 - 1e-12)
        left_out = np.sqrt((df - 1) * share / (1 - share))  # the residual, were the row left out
        is_outlier = left_out > -special.stdtrit(max(df - 1, 1), 0.005 / rows)
        flagged |= is_outlier & ((cooks > 0.1) | (share > 0.05))
    found = np.flatnonzero(flagged)
    return np.asarray(found[np.argsort(-cooks[found], kind="stable")[:MOST_NAMED]])


def _of_scores(directions: Floats, scores: Floats) -> Floats:
    """Gives the widening for independent sums of scores, a row for each."""
    critical = special.stdtrit(max(len(scores) - 1, 1), 0.975) / NORMAL_95
    return np.asarray(np.linalg.norm(directions @ scores.T, axis=1) * critical)


@dataclass(frozen=True, eq=False)
class Influence:
    run: Run

    @cached_property
    def residuals(self) -> Residuals:
        """The residuals of the subsample, which is all the rows unless they are long."""
        run = self.run
        return Residuals(run.model, run.columns, run.fitted.levels, run.subsample.batch)

    @cached_property
    def sums(self) -> Sums:
        """Sums over all the rows, by a pass if they are long. That pools clusters at random."""
        study, model, columns = self.run.study, self.run.model, self.run.columns
        preprocessor = self.run.encoded.preprocessor
        rows, levels, clusters = len(study.rows), self.run.fitted.levels, None
        if not study.rows.is_long:
            return Sums.of(self.residuals, self.run.subsample.table, rows, None)
        if study.cluster is not None:
            clusters = replace(study.splitter, group=study.cluster).at_random(MOST_CLUSTERS)
        elif study.serial is not None:
            clusters = study.splitter.by_time(study.rows.drawn, MOST_CLUSTERS)
        read = [*model.kinds, *preprocessor.needs, *(clusters.needs if clusters else ())]
        step = SLICE_CELLS // (len(columns) + 1) + 1
        step = step if model.family.is_row_sum else rows
        slices = study.rows.chunks.only(read).split(
            lambda table: (
                table.only(read).take(slice(at, at + step)) for at in range(0, len(table), step)
            )
        )
        return slices.gather(
            lambda table: Sums.of(
                Residuals(model, columns, levels, preprocessor(table)), table, rows, clusters
            )
        )

    def widening(self, directions: Floats) -> Floats:
        """Gives the multiple of the usual standard errors, 1.96 of which make a 95% range.

        Each row of `directions` is a unit vector: an estimate's gradient in the basis.
        """
        study, usual = self.run.study, self.run.model.estimates.critical() / NORMAL_95
        kinds = [self._cluster_scores, None if study.serial is None else self._cosine_scores]
        if found := [_of_scores(directions, each) for each in kinds if each is not None]:
            return np.asarray(np.max(found, axis=0).clip(usual))
        if self.run.study.sampling_unit is not None:  # a design-based error (Binder 1983)
            ratio = np.einsum("ij,ij->i", directions @ self.sums.noise, directions)
            return np.asarray(usual * np.sqrt(np.maximum(ratio, _LEAST_RATIO)))
        model = self.run.model
        if model.event is not None or model.family.is_joint:  # the variance follows from the mean
            return np.full(len(directions), usual)
        step = max(_BLOCK_CELLS // len(self.residuals.basis), 1)
        parts = [
            self._uneven(directions[at : at + step], usual)
            for at in range(0, len(directions), step)
        ]
        return np.concatenate([np.empty(0), *parts])

    def level_variances(self, key: str, parts: Floats) -> Floats:
        """Gives the variances, so widened, that some estimates owe to a sparse factor's levels.

        `parts` has a row for each estimate, with what the model says that it owes to each level.
        """
        run, rows, whole = self.run, self.residuals, parts.sum(axis=1)
        usual, codes = run.model.estimates.critical() / NORMAL_95, rows.batch.design.codes(key)
        weights, total = rows.root_weights**2, partial(np.bincount, minlength=parts.shape[1])
        sizes = np.maximum(total(codes, weights * rows.repeats), 1e-100)
        shares = parts / whole.clip(1e-300)[:, None] / sizes
        found = np.full(len(parts), usual)
        if run.model.event is None or run.study.sampling_unit is not None:
            noise = weights * rows.variances * rows.repeats**2 / rows.batch.independent
            concentration = shares**2 @ total(codes, weights**2 * rows.repeats)
            found = self._phased(shares @ total(codes, noise), concentration, usual)
        if run.study.cluster is not None:
            units = unit_codes(run.subsample.table[run.study.cluster])
            _, first, cells = np.unique(units * len(sizes) + codes, True, True)
            scores = np.bincount(cells, rows.root_weights * rows.standard * rows.repeats)
            leverage = np.bincount(cells, weights * rows.repeats) / sizes[codes[first]]
            squares = scores**2 / np.where(leverage < ALONE, 1 - leverage, np.inf)
            found = np.maximum(found, usual * np.sqrt(shares @ total(codes[first], squares)))
        return np.asarray(whole * found**2)

    def _uneven(self, directions: Floats, usual: float) -> Floats:
        ratio = np.einsum("ij,ij->i", directions @ self.sums.noise, directions).clip(0)
        influence = np.square(directions @ self.residuals.basis.T)
        concentration = np.square(influence, out=influence) @ self.residuals.repeats
        return self._phased(ratio, concentration, usual)

    def _phased(self, ratio: Floats, concentration: Floats, usual: float) -> Floats:
        """Takes the robust error where the data call for it, and never narrows a range.

        It is noisy, so it is phased in between 1 and 2.5 of its own standard errors above the
        usual one.
        """
        model, repeats = self.run.model, self.residuals.repeats
        spread = concentration - model.family.estimates_dispersion / repeats.sum()
        evidence = (ratio - 1) / np.sqrt(np.maximum(spread, 1e-300) * self._scatter)
        df = np.clip(1 / np.maximum(concentration, 1e-12), 3, model.estimates.test_df + 2)
        robust = np.sqrt(ratio) * special.stdtrit(df, 0.975) / NORMAL_95
        return np.asarray(
            usual + np.clip((evidence - 1) / 1.5, 0, 1) * np.maximum(robust - usual, 0)
        )

    @cached_property
    def _scatter(self) -> float:
        found = np.average((self.residuals.variances - 1) ** 2, weights=self.residuals.repeats)
        return float(np.clip(found, 1e-9, 4))

    @cached_property
    def _cosine_scores(self) -> Floats:
        """The scores' lowest frequencies in time, which give a HAC variance (Lazarus et al. 2018).

        The longer the errors persist, the fewer frequencies can be trusted.
        """
        from scipy import fft

        study, residuals = self.run.study, self.residuals
        assert study.serial is not None and study.dependence is not None
        codes = unit_codes(self.run.subsample.table[study.serial])
        # Rows that were drawn stand for others, but tell only of their own noise.
        share = residuals.repeats * np.sqrt(self.run.subsample.chances)
        pulls = residuals.pulls * share[:, None]
        scores: Floats = np.array([np.bincount(codes, each) for each in pulls.T], dtype=float).T
        if study.cluster is None and self.sums.cluster_scores is not None:  # a long table's
            scores = self.sums.cluster_scores
        periods, serial = codes.max() + 1, study.dependence.serial_correlation
        count = min(0.4 * periods ** (2 / 3), periods * (1 - serial) / 4, len(scores) / 4)
        count = int(max(count, _FEWEST_COSINES))
        lowest = fft.dct(scores, axis=0, norm="ortho")[1 : count + 1]
        return np.asarray(lowest * math.sqrt(len(scores) / (count - 1)))

    @cached_property
    def _cluster_scores(self) -> Floats | None:
        """Gives a row for each cluster, with Bell and McCaffrey's small-sample adjustment (CR2)."""
        study = self.run.study
        if study.cluster is None:
            return None
        if study.rows.is_long:  # each cluster's average leverage stands in for its matrix
            _, _, _, scores, leverages = self.sums
            assert scores is not None and leverages is not None
            used = leverages > 0
            return np.asarray(
                scores[used] / np.sqrt(np.maximum(1 - leverages[used], 1e-6))[:, None]
            )
        codes = unit_codes(self.run.subsample.table[study.cluster])
        residuals = self.residuals
        order = np.argsort(codes, kind="stable")
        starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        basis = (residuals.basis * np.sqrt(residuals.repeats)[:, None])[order]
        scores = np.add.reduceat((residuals.pulls * residuals.repeats[:, None])[order], starts)
        if len(starts) <= MOST_CLUSTERS:
            for score, rows in zip(scores, np.split(basis, starts[1:]), strict=True):
                _, lengths, axes = np.linalg.svd(rows, full_matrices=False)
                stretch = np.where(lengths**2 < ALONE, np.maximum(1 - lengths**2, 1e-6) ** -0.5, 0)
                score += (axes @ score * (stretch - 1)) @ axes
        return np.asarray(scores)
