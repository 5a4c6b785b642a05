"""The speeds that formsel aims for, set against what a run found."""

from statistics import geometric_mean
from typing import NamedTuple

from tests.benchmarks.markdown import figure


class Target(NamedTuple):
    races: tuple[str, ...]
    peer: str
    least: float
    """Of the peer's cost over ours: the geometric mean over the races and seeds."""
    wording: str


TARGETS = (
    Target(("step-100",), "leaps", 2, "2 times faster"),
    Target(("step-100-aic",), "leaps", 2, "2 times faster"),
    Target(("step-300",), "leaps", 10, "10 times faster"),
    Target(("step-300-memory",), "the table", 2, "extra memory under half its size"),
    Target(("logistic-50",), "step", 50, "50 times faster"),
    Target(("cox-large",), "step", 50, "50 times faster"),
    Target(("ordinal-large", "ordinal-real"), "stepAIC", 20, "20 times faster"),
    Target(("multinomial-large", "multinomial-real"), "stepAIC", 20, "20 times faster"),
    Target(("lasso-step-100",), "cv.glmnet", 2, "2 times faster"),
    Target(("lasso-logistic-50",), "cv.glmnet", 2, "2 times faster"),
    Target(
        ("subsets-60-weak", "subsets-70-collinear", "subsets-80", "subsets-100"),
        "lmSubsets",
        40,
        "40 times faster in the geometric mean",
    ),
    *(
        Target((f"{race}-{outcome}-{method}",), "glum", least, wording)
        for race, least, wording in (
            ("glum", 1, "no longer than its one fit"),
            ("glum-report", 1 / 10, "at most ten times its time"),
        )
        for outcome in ("amount", "yes-no")
        for method in ("auto", "backward")
    ),
    Target(("scale-parquet",), "X'X, file by file", 1 / 2, "at most twice its time"),
    Target(("scale-parquet",), "X'X, tuned", 1 / 2, "at most twice its time"),
    Target(("scale-parquet",), "1 GB", 1, "20 million rows to PDF in less memory"),
    Target(("scale-logistic",), "0.2.0", 5, "5 times faster"),
    Target(("hard-ames",), "the default budget", 1, "proven within it"),
    Target(("hard-diabetes",), "the default budget", 1, "proven within it"),
    Target(("cold-ames", "cold-ames-logged"), "drop1", 1, "no longer than it"),
    *(
        Target((f"report-{x}",), "0.2.0", 5, "5 times faster")
        for x in ("wide", "separated", "rare")
    ),
    Target(
        ("cold-50-rows",), "importing statsmodels and WeasyPrint", 1 / 2, "at most twice its time"
    ),
)


def rows(ratios):
    """One for each target and build of R that the run has figures for."""
    for target in TARGETS:
        found = [each for each in ratios if each.race in target.races and each.peer == target.peer]
        for build in dict.fromkeys(each.build for each in found):
            yield _row(target, build, [each for each in found if each.build == build])


def _row(target, build, ratios):
    mean = geometric_mean(each.value for each in ratios)
    is_floor = any(each.is_floor for each in ratios)
    shortfall = "unknown: raise --patience" if is_floor else "MISSED"
    return {
        "Race": ", ".join(dict.fromkeys(each.race for each in ratios)),
        "Peer": f"{target.peer}, {build}" if build else target.peer,
        "Target": target.wording,
        "Peer over formsel": figure(mean, is_floor),
        "Needed": figure(target.least),
        "Result": "met" if mean >= target.least else shortfall,
    }
