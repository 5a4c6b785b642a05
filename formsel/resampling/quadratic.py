"""Reruns on the least-squares form of a long table's model, which need none of its rows."""

from dataclasses import replace

import numpy as np

from formsel.resampling.base import Rerun, Reselection
from formsel.resampling.subsets import SubsetResampler
from formsel.results.messages import Message
from formsel.search.losses import Standardised
from formsel.support.caching import cached_property
from formsel.support.linalg import independent, orthonormal


class QuadraticResampler(SubsetResampler):
    def permutation(self) -> Rerun:
        """Among many rows, a shuffled response points in a random direction, so one is drawn."""
        problem, real = self.run.quadratic, self.search.end.likelihood
        summary = problem.summary
        # The axes follow the columns' order, so a seed means the same however rows are cut.
        basis, x = independent(problem.x, summary.tolerance[:-1])
        x, directions = x * np.sign(x[:, basis].diagonal())[:, None], len(basis)

        def rerun(rng: np.random.Generator) -> Reselection:
            rest = np.sqrt(rng.chisquare(max(problem.rows - problem.null_rank - directions, 1)))
            noise = np.append(rng.standard_normal(directions), rest)
            factor = np.asfortranarray(np.pad(x, ((0, 1), (0, 1))))
            factor[:, -1] = noise / np.linalg.norm(noise)
            squares = real.null_deviance if problem.estimates_dispersion else noise @ noise
            shuffled = replace(
                summary, factor=factor, scales=np.append(summary.scales[:-1], squares**0.5)
            )
            found = self.search_summary(replace(problem, summary=shuffled))
            return self._summary(found, real.null_deviance)

        return rerun

    @cached_property
    def work(self) -> float:
        return self._linear_work()


class ScoreResampler(QuadraticResampler):
    """It serves a joint family, whose sums over a block of rows are not kept."""

    def resample(self) -> Rerun:
        """Draws the score from its normal limit, as it would be in another table of this size."""
        problem = self.run.quadratic
        summary = problem.summary
        axes = orthonormal(problem.x[:, independent(problem.x, summary.tolerance[:-1])[0]])[0]

        def rerun(rng: np.random.Generator) -> Reselection:
            factor = summary.factor.copy(order="F")
            factor[:, -1] += axes @ rng.standard_normal(axes.shape[1]) / summary.scales[-1]
            size = np.linalg.norm(factor[:, -1])
            factor[:, -1] /= size
            scales = np.append(summary.scales[:-1], size * summary.scales[-1])
            drawn = replace(summary, factor=factor, scales=scales)
            return self._summary(self.search_summary(replace(problem, summary=drawn)))

        return rerun

    def approximations(self) -> list[Message]:
        return [Message("appendix.sampled.scores")]

    def _standardised(self) -> Standardised:
        """The constants are already profiled out."""
        return super()._standardised()._replace(constants=0)
