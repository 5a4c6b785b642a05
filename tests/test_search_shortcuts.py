"""The linear engine's quick paths must agree with its plain ones."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import formsel
from formsel.search.rules import ByLevels
from formsel.search.space import Space
from formsel.search.stepwise import stepwise
from formsel.solvers.linear import LeastSquares, LinearFit
from formsel.solvers.sufficient import SufficientStatistics
from formsel.support.linalg import block_projections
from tests.benchmarks.workloads import Workload, generate

RULES = (
    "stay=0.05",
    "stay=0.9, max_terms=2, keep=['x2']",
    "score='aic'",
    "score='bic'",
    "score='r2', max_terms=1",
)


def with_ties():
    frame = pd.DataFrame(product([-1.0, 1.0], repeat=6), columns=[f"x{j}" for j in range(6)])
    return frame.assign(y=frame.x0 + frame.x1 * frame.x2 + 0.01 * (frame.x3 + frame.x4))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("correlation", [0.3, 0.9999, None])
def test_a_run_of_removals_takes_the_same_steps_as_single_ones(rule, correlation, monkeypatch):
    frame = generate(Workload(200, 25, 5, correlation, 2), 0) if correlation else with_ties()
    quick = formsel.select(f"y ~ . | backward({rule})", frame).steps
    monkeypatch.setattr(LinearFit, "weakest_first", lambda fit, terms: iter(()))
    plain = formsel.select(f"y ~ . | backward({rule})", frame).steps
    assert len(plain) > 1
    pd.testing.assert_frame_equal(quick, plain, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("forced", [(), (0,)])
def test_a_search_leaves_its_start_and_the_summary_intact(forced):
    factor = np.asfortranarray(np.random.default_rng(0).standard_normal((30, 6)) / 5)
    summary = SufficientStatistics(30.0, np.zeros(6), np.ones(6), factor)
    space = Space.of([()] * 5, forced, None)
    start = LeastSquares(summary, np.arange(5), 5, 30.0, 0).empty().with_terms(space.forced)
    before = factor.copy(), start.vectors.copy()
    end, _ = stepwise(start, space, ByLevels(0.999, None), enters=True, removes=False)
    assert end.terms.all()
    np.testing.assert_equal((factor, start.vectors), before)


def test_blocks_by_cross_products_match_their_own_least_squares():
    rng = np.random.default_rng(0)
    matrix, vector = rng.standard_normal((40, 20)) / 7, rng.standard_normal(40)
    matrix[:, 4] = matrix[:, 2] - matrix[:, 3]
    starts, widths = np.array([9, 0, 2]), np.array([11, 2, 5])
    squares, clear, null = block_projections(
        matrix, vector @ matrix, starts, widths, np.ones(20, dtype=bool)
    )
    blocks = [matrix[:, start : start + width] for start, width in zip(starts, widths, strict=True)]
    assert squares == pytest.approx([vector @ b @ np.linalg.pinv(b) @ vector for b in blocks])
    assert (clear.tolist(), null.tolist()) == ([11, 2, 4], [0, 0, 1])
