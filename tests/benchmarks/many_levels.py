"""Factors with thousands of levels. The yardstick is one fit of the full model by glum."""

from functools import partial

import formsel
from tests.benchmarks import answers
from tests.benchmarks.growth import FACTOR, costs_of, grown
from tests.benchmarks.markdown import figure
from tests.benchmarks.memory import resident_peak
from tests.benchmarks.peers.running import InPython
from tests.benchmarks.races import Heat, race
from tests.benchmarks.workloads import split
from tests.many_levels import with_levels

FORMULAS = {"auto": "y ~ .", "backward": "y ~ . | backward()"}
OUTCOMES = {"amount": False, "yes-no": True}
_TOLERANCE = 1e-4  # glum stops when its gradient falls below this
_TO_REPORT = """
import sys, formsel
from tests.many_levels import with_levels
seed, is_yes_no, formula, path = sys.argv[1:]
formsel.select(formula, with_levels(200_000, 1_000, int(seed), is_yes_no == "True")).report(path)
"""


def glum(frame):
    """It gets its factors already coded. Its answer is checked against that of `all_in()`."""
    x, y = split(frame)
    numbers = list(x.select_dtypes("number"))
    x = x.astype(dict.fromkeys(x.columns.difference(numbers), "category"))

    def fit():
        from glum import GeneralizedLinearRegressor

        family = "binomial" if y.nunique() == 2 else "normal"
        return GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True).fit(x, y)

    def answer(model):
        slopes = dict(zip(model.feature_names_, model.coef_, strict=True))
        deviance = model.family_instance.deviance(y.to_numpy(float), model.predict(x))
        return {"deviance": deviance, "slopes": [slopes[name] for name in numbers]}

    def check(_, theirs):
        full = formsel.select("y ~ . | all_in()", frame)
        ours = {
            "deviance": full.metrics["deviance"],
            "slopes": full.to_statsmodels().params[numbers],
        }
        return answers.exact(ours, theirs, _TOLERANCE)

    return InPython("glum", fit, answer, ["glum"], check)


def selecting(frame, folder, formula):
    yield Heat(f"`{formula}`", partial(formsel.select, formula, frame), [glum(frame)])


def reporting(frame, folder, formula, has_peer=True):
    def work():
        return formsel.select(formula, frame).report(folder / "report.pdf")

    yield Heat(f"`{formula}` to PDF", work, [glum(frame)] if has_peer else [], fewest_runs=1)


def memory(bench):
    for seed in bench.seeds:
        for outcome, is_yes_no in OUTCOMES.items():
            for formula in FORMULAS.values():
                path = bench.folder / "report.pdf"
                peak = resident_peak("-c", _TO_REPORT, seed, is_yes_no, formula, path)
                work = f"`{formula}` to PDF"
                yield {
                    "Table": f"{outcome}, seed {seed}",
                    "Work": work,
                    "Peak (MB)": figure(peak / 1e6),
                }


def growth(bench):
    steps = {"rows": (200_000 * FACTOR, 1_000), "levels": (200_000, 1_000 * FACTOR)}
    for seed in bench.seeds:
        for outcome, is_yes_no in OUTCOMES.items():
            for formula in FORMULAS.values():

                def costs(size, seed=seed, is_yes_no=is_yes_no, formula=formula):
                    return costs_of(
                        partial(formsel.select, formula, with_levels(*size, seed, is_yes_no))
                    )

                small = costs((200_000, 1_000))
                for name, size in steps.items():
                    row = {"Table": f"{outcome}, seed {seed}", "Work": f"`{formula}`"}
                    yield row | {"Ten times the": name} | grown([small, costs(size)])


RACES = {
    **{
        f"{name}-{outcome}-{method}": race(f"cities-{outcome}", heats, formula)
        for name, heats in (("glum", selecting), ("glum-report", reporting))
        for outcome in OUTCOMES
        for method, formula in FORMULAS.items()
    },
    **{
        f"{table}-{method}": race(table, reporting, formula, False)
        for table in ("orders", "orders-losses")
        for method, formula in (FORMULAS | {"bidirectional": "y ~ . | bidirectional()"}).items()
    },
    "levels-memory": memory,
    "levels-growth": growth,
}
