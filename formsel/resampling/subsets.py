"""What the reruns of a method that chooses among the typed terms have in common."""

import numpy as np

from formsel.methods.base import Search, SubsetMethod
from formsel.pipeline.samples import SummarySample
from formsel.pipeline.study import Study
from formsel.resampling.base import Resampler, Reselection
from formsel.search.losses import Standardised
from formsel.search.significance import likelihood_ratio
from formsel.solvers.linear import LeastSquares
from formsel.support.caching import cached_property


class SubsetResampler(Resampler):
    @cached_property
    def method(self) -> SubsetMethod:
        method = self.run.study.method
        assert isinstance(method, SubsetMethod)
        return method.for_reruns()

    @property
    def search(self) -> Search:
        assert isinstance(self.run.search, Search)
        return self.run.search

    @property
    def study(self) -> Study:
        return self.run.study.by(self.method)

    @property
    def original(self) -> Reselection:
        return self._summary(self.search)

    def search_summary(self, problem: LeastSquares) -> Search:
        sample = SummarySample(self.run.study, problem, self._standardised)
        return self.method.run(problem.empty(), self.study.space, sample)

    def _standardised(self) -> Standardised:
        assert self.search.path is not None
        return self.search.path.sample.standardised

    def _summary(self, found: Search, whole: float | None = None) -> Reselection:
        """`whole` is the deviance of which the fit explains a share, if not its own null's."""
        fit, likelihood = found.end, found.end.likelihood
        null = likelihood.null_deviance, likelihood.null_rank
        tests = likelihood_ratio(likelihood, null, (np.array([fit.deviance]), np.array([fit.rank])))
        r2 = (null[0] - fit.deviance) / (whole or null[0])
        size = int((fit.terms & ~self.run.study.space.forced).sum())
        return Reselection(fit.terms, size, r2, -float(tests.log_p[0]))

    def _linear_work(self) -> float:
        work = self.method.work(self.search, self.run.training.least_squares.empty().effort)
        return work * (20 if self.search.is_cross_validated else 1)
