"""Bayes factors for a block whose prior variance is tuned to the data (Tipping and Faul 2003)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from formsel.methods.auto.candidates import Form
from formsel.methods.auto.knots import Distribution
from formsel.methods.auto.posterior import Conditional
from formsel.support.arrays import Floats, Ints

_EACH_ROW = 4.0  # chi-squared
_SUSPECT, _GROSS = 4.0, 0.4  # an inflation, and a rank correlation
_RANKED_ROWS = 1_000
_GRID = 10 ** np.arange(-1, 12, 0.2)


class Evidence(NamedTuple):
    log_factor: float
    variance: float
    statistic: float
    """The fall in -2 log likelihood, the penalty included."""

    def is_near(self, variance: float) -> bool:
        """Tells whether a block with this prior variance is too close to be worth refitting."""
        return 0.5 < self.variance / variance < 2


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A block's information along its own axes, and what it would explain at each variance."""

    information: Floats
    score: Floats
    variances: Floats
    statistics: Floats
    complexities: Floats

    def best(self, base: float = 0.0, inflation: float = 1.0) -> Evidence:
        """Divides whatever the statistic has above `base` by the inflation of its variance."""
        statistics = self.statistics
        if inflation > 1:
            statistics = np.minimum(statistics, base + (statistics - base) / inflation)
        logs = statistics - self.complexities
        at = logs.argmax()
        return Evidence(logs.item(at) / 2, self.variances.item(at), statistics.item(at))

    def share_at(self, log_factor: float) -> float:
        """Gives the share of the score at which the best variance just reaches this evidence."""
        needed = (2 * log_factor + self.complexities) / np.maximum(self.statistics, 1e-300)
        return math.sqrt(np.clip(needed.min(), 0, 1))

    def up_to(self, variance: float) -> "Spectrum":
        count = max(int(np.searchsorted(self.variances, variance)), 1)
        rest = self.variances[:count], self.statistics[:count], self.complexities[:count]
        return Spectrum(self.information, self.score, *rest)

    def coefficients(self, variance: float) -> Floats:
        return self.score / (self.information + 1 / variance)


@dataclass(frozen=True, eq=False)
class Scale:
    """Turns sums of squares into log likelihoods."""

    df: float
    dispersion: float | None
    """If it is None, the dispersion is integrated out."""
    weight: float
    """The rows' total information, which sets the unit of the prior variances."""
    periods: Ints | None = None

    def dispersion_at(self, squares: float) -> float:
        return self.dispersion or squares / self.df

    def of_form(self, given: Conditional, form: Form) -> tuple[Spectrum, Floats]:
        """Also gives the axes, as coefficients of the basis."""
        root = form.root
        if len(form.columns) < len(given.score):
            root = np.eye(len(given.score))[:, form.columns] @ root
        information, axes, _ = lapack.dsyevd(root.T @ given.information @ root)
        axes = root @ axes
        return self.spectrum(information, given.score @ axes, given.squares), axes

    def spectrum(self, information: Floats, score: Floats, squares: float) -> Spectrum:
        is_real = information > 1e-9 * self.weight
        information, score, variances = information * is_real, score * is_real, _GRID / self.weight
        growth = 1 + variances[:, None] * information
        falls = variances * (score * score / growth).sum(axis=1)
        if self.dispersion is None:
            statistics = -self.df * np.log(np.maximum(1 - falls / squares, 1e-10))
        else:
            statistics = falls / self.dispersion
        return Spectrum(information, score, variances, statistics, np.log(growth).sum(axis=1))

    def inflations(
        self, before: Floats, after: Floats, weights: Floats, repeats: Floats, statistic: float
    ) -> Iterator[float]:
        """Gives the sandwich variance of a change in the residuals, over the model's (White 1980).

        A change that absorbs an outlier hides it, so each row can also vouch for only so much.
        The ranks, which are slow, may then give a lower figure.
        """
        change, noise = weights * (before - after) ** 2, weights * np.abs(before * after)
        shares = change / max(float(change.sum()), 1e-300)
        sandwich = shares @ (noise / repeats) / self.dispersion_at(max(noise.sum(), 1e-300))
        found = max(float(sandwich), statistic * float(shares @ (shares / repeats)) / _EACH_ROW)
        least, serial = 0.0, 1.0
        if self.periods is not None:
            least, serial = 1.0, _serial_inflation(self.periods, weights, before - after, after)
        yield max(found, least) * serial
        if found > _SUSPECT and self.dispersion is None:
            by_ranks = statistic / _rank_statistic(before, before - after, repeats)
            yield max(min(found, by_ranks), least) * serial


def _serial_inflation(periods: Ints, weights: Floats, change: Floats, left: Floats) -> float:
    """Gives long-run over plain variance, were both series autoregressive (Bartlett 1935)."""
    sizes, ratio, memory = np.bincount(periods, weights), 1.0, 1.0
    for values in (change, left):
        sums = np.bincount(periods, weights * values)[sizes > 0] / np.sqrt(sizes[sizes > 0])
        memory *= float(sums[1:] @ sums[:-1]) / max(float(sums @ sums), 1e-300)
        ratio *= float(sums @ sums) / max(float(weights @ values**2), 1e-300)
    shared = max(ratio * len(periods) / np.count_nonzero(sizes), 1.0)  # by the rows of one period
    return shared * (1 + max(memory, 0)) / (1 - min(max(memory, 0), 0.99))


def _rank_statistic(residuals: Floats, change: Floats, repeats: Floats) -> float:
    """Lets the other rows vouch for a gross relation, if a few huge ones hold most of its fit."""
    step = len(change) // _RANKED_ROWS + 1
    counts = repeats[::step]
    ranks = np.array(
        [_ranks(each[::step], counts) * np.sqrt(counts) for each in (residuals, change)]
    )
    agreement = float(ranks[0] @ ranks[1] / max(np.linalg.norm(ranks, axis=1).prod(), 1e-300))
    rows = float(repeats.sum())
    return -rows * math.log1p(-(min(agreement, 0.999) ** 2)) / 2 if agreement > _GROSS else 1e-100


def _ranks(values: Floats, counts: Floats) -> Floats:
    """They are centred, and values that differ only by rounding share theirs."""
    column = Distribution.of((values / (float(np.abs(values).max()) or 1)).round(12), counts)
    return np.asarray(
        (np.cumsum(column.counts) - column.counts / 2)[column.codes] - counts.sum() / 2
    )
