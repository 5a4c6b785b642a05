"""What the search chooses on resampled rows, and on a shuffled response."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from formsel.arrays import Floats, Mask
from formsel.assessment.reruns import Reruns
from formsel.caching import cached_property
from formsel.search.fit import Fit
from formsel.search.methods import Search
from formsel.search.significance import likelihood_ratio
from formsel.spans import independent

RESAMPLES, SHUFFLES = 100, 39
_FEWEST = 19  # the fewest shuffles that can give p = 0.05
_WORK = 15.0

Rerun = Callable[[np.random.Generator], Search]


@dataclass(frozen=True, eq=False)
class Stability:
    chosen: Mask
    """A row per resample, a column per term."""
    kept: Mask
    by_blocks: bool

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.chosen.mean(axis=0))

    def stand_ins(self, term: int) -> list[int]:
        """The terms that are chosen mostly when this one is not, the closest first."""
        present = self.chosen[:, term]
        if min(present.sum(), (~present).sum()) < 5:
            return []
        lift = self.chosen[~present].mean(axis=0) - self.chosen[present].mean(axis=0)
        share = self.shares
        error = np.sqrt(share * (1 - share) * (1 / present.sum() + 1 / (~present).sum()))
        return [
            int(at)
            for at in np.argsort(-lift, kind="stable")[:3]
            if lift[at] > max(0.4, 3.5 * error[at])
        ]


def stability(reruns: Reruns) -> Stability | None:
    """Bootstraps rows, or whole groups, or the blocks of a long table."""
    run, options = reruns.run, reruns.run.study.options
    effort = reruns.search_effort + reruns.pass_effort
    count = options.resamples or reruns.affordable(RESAMPLES, _FEWEST + 1, effort, _WORK)
    if run.study.plan.directive.method == "all_in":
        return Stability(run.kept[None].repeat(count, axis=0), run.kept, False)
    resample = _of_blocks(reruns) if reruns.by_blocks else _of_rows(reruns)

    def choose(draw: int) -> Mask:
        return resample(np.random.default_rng([options.seed, 2, draw])).end.terms

    chosen = [each for each in reruns.each("Resampling", choose, range(count)) if each is not None]
    if 2 * len(chosen) <= count:
        return None
    return Stability(np.array(chosen), run.kept, reruns.by_blocks)


def _of_blocks(reruns: Reruns) -> Rerun:
    blocks = reruns.blocks

    def rerun(rng: np.random.Generator) -> Search:
        drawn = rng.choice(blocks.used, len(blocks.used))
        return reruns.search_blocks(blocks, 1.0 * np.bincount(drawn, None, blocks.numbering.blocks))

    return rerun


def _of_rows(reruns: Reruns) -> Rerun:
    sample, groups = reruns.run.drawn.sample, reruns.run.study.groups
    repeats, codes = (
        sample.repeats,
        None if groups is None else np.unique(groups, return_inverse=True)[1],
    )

    def rerun(rng: np.random.Generator) -> Search:
        if codes is None:
            counts = 1.0 * rng.multinomial(round(repeats.sum()), repeats / repeats.sum())
        else:
            units = codes.max() + 1
            counts = np.bincount(rng.integers(units, size=units), None, units)[codes] * repeats
        resample = replace(sample, frequencies=counts).take(counts > 0)
        return reruns.search(resample, None if codes is None else codes[counts > 0])

    return rerun


@dataclass(frozen=True)
class Chance:
    shuffles: int
    mean_terms: float
    """Kept by the search, beyond the forced ones."""
    share_with_terms: float
    mean_r2: float
    highest_r2: float
    p_value: float
    """The share of shuffles, counting the real order, whose model is as convincing as ours."""


def chance(reruns: Reruns) -> Chance | None:
    run, shuffle = reruns.run, _of_noise(reruns) if reruns.by_blocks else _of_shuffled(reruns)
    count = reruns.affordable(
        SHUFFLES, _FEWEST, reruns.search_effort + reruns.pass_effort, _WORK / 3
    )

    def shuffled(draw: int) -> tuple[float, float, float]:
        fit = shuffle(np.random.default_rng([run.study.options.seed, 3, draw])).end
        whole = run.search.end.likelihood if reruns.by_blocks else fit.likelihood
        r2 = (fit.likelihood.null_deviance - fit.deviance) / whole.null_deviance
        return int((fit.terms & ~run.study.space.forced).sum()), r2, _surprise(fit)

    results = [
        each for each in reruns.each("Shuffling", shuffled, range(count)) if each is not None
    ]
    if 2 * len(results) <= count:
        return None
    terms, r2, surprise = np.array(results).T
    beaten = np.count_nonzero(surprise >= _surprise(run.search.end) - 1e-9)
    figures = (
        terms.mean(),
        (terms > 0).mean(),
        r2.mean(),
        r2.max(),
        (beaten + 1) / (len(results) + 1),
    )
    return Chance(len(results), *map(float, figures))


def _of_shuffled(reruns: Reruns) -> Rerun:
    """Weights and offsets travel with the response, to which they belong."""
    sample, groups = reruns.run.drawn.sample, reruns.run.study.groups
    return lambda rng: reruns.search(sample.take_outcomes(rng.permutation(len(sample))), groups)


def _of_noise(reruns: Reruns) -> Rerun:
    """Among many rows, a shuffled response points in a random direction, so one is drawn."""
    problem, real = reruns.run.quadratic, reruns.run.search.end.likelihood
    summary = problem.summary
    # In axes that follow the columns' order, so that a seed means the same however rows are cut.
    basis, x = independent(problem.x, summary.tolerance[:-1])
    x, directions = x * np.sign(x[:, basis].diagonal())[:, None], len(basis)

    def rerun(rng: np.random.Generator) -> Search:
        rest = np.sqrt(rng.chisquare(max(problem.rows - problem.null_rank - directions, 1)))
        noise = np.append(rng.standard_normal(directions), rest)
        factor = np.asfortranarray(np.pad(x, ((0, 1), (0, 1))))
        factor[:, -1] = noise / np.linalg.norm(noise)
        squares = real.null_deviance if problem.estimates_dispersion else noise @ noise
        shuffled = replace(
            summary, factor=factor, scales=np.append(summary.scales[:-1], squares**0.5)
        )
        return reruns.search_summary(replace(problem, summary=shuffled))

    return rerun


def _surprise(fit: Fit) -> float:
    """Minus log p of the whole model, which weighs its fit against its size."""
    likelihood = fit.likelihood
    null = likelihood.null_deviance, likelihood.null_rank
    return -float(
        likelihood_ratio(likelihood, null, (np.array([fit.deviance]), np.array([fit.rank]))).log_p[
            0
        ]
    )
