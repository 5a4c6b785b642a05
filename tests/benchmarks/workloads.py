"""The tables that are timed. Each calls its response y, apart from raw Ames."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal, special

from tests.many_levels import order_sheet, with_levels
from tests.samples import public, spell


class Workload(NamedTuple):
    """A made-up table. Neighbouring columns are correlated and a few carry the signal."""

    rows: int
    candidates: int
    predictors: int
    correlation: float
    signal_to_noise: float | None
    """None for a yes/no response."""
    levels: tuple[int, ...] = ()
    """For each further column of text, how many labels it has. The first one carries signal."""


WORKLOADS = {
    "small": Workload(500, 12, 4, 0.5, 2.0),
    "medium": Workload(5_000, 20, 6, 0.5, 2.0),
    "counts": Workload(5_000, 12, 4, 0.5, 2.0),
    "long": Workload(100_000, 20, 6, 0.5, 2.0),
    "million": Workload(1_000_000, 50, 10, 0.5, 2.0),
    "mixed-small": Workload(500, 10, 4, 0.5, 2.0, (5, 3)),
    "mixed-long": Workload(500_000, 20, 6, 0.5, 2.0, (12, 5, 3)),
    "pairs-100": Workload(1_000, 100, 8, 0.5, 2.0),
    "wide-5000": Workload(500, 5_000, 20, 0.5, 2.0),
    "levels-200": Workload(5_000, 5, 3, 0.5, 2.0, (200, 50, 20)),
    "levels-500": Workload(20_000, 5, 3, 0.5, 2.0, (500, 20)),
    "step-100": Workload(5_000, 100, 15, 0.5, 2.0),
    "step-300": Workload(100_000, 300, 30, 0.5, 2.0),
    "logistic-50": Workload(20_000, 50, 10, 0.5, None),
    "subsets-35": Workload(1_000, 35, 10, 0.5, 1.0),
    "subsets-60-weak": Workload(300, 60, 6, 0.3, 0.3),
    "subsets-70-collinear": Workload(1_000, 70, 15, 0.85, 1.0),
    "subsets-80": Workload(1_000, 80, 20, 0.5, 1.0),
    "subsets-100": Workload(1_000, 100, 25, 0.5, 1.0),
}


def survival(seed):
    """Eight of its 40 columns matter."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((10_000, 40))).add_prefix("x")
    return frame.assign(**spell(rng, 0.25 * frame.iloc[:, :8].sum(axis=1)))


BY_SEED = {
    "survival": survival,
    "cities-amount": partial(with_levels, 200_000, 1_000, is_yes_no=False),
    "cities-yes-no": partial(with_levels, 200_000, 1_000, is_yes_no=True),
    "orders": partial(order_sheet, 10_000),
    "orders-losses": lambda seed: order_sheet(10_000, seed).assign(y=lambda f: 1 * (f.y < 0)),
}
REAL = {
    "absences": ("MASS/quine", "Days"),
    "arrests": ("datasets/USArrests", "Murder"),
    "boston": ("MASS/Boston", "medv"),
    "cars": ("datasets/mtcars", "mpg"),
    "doctors": ("AER/DoctorVisits", "visits"),
    "hitters": ("ISLR/Hitters", "Salary"),
    "leaders": ("carData/BEPS", "economic.cond.national"),
    "pima": ("MASS/Pima.te", "type"),
    "swiss": ("datasets/swiss", "Fertility"),
    "tumours": ("survival/gbsg", "status"),
    "votes": ("carData/BEPS", "vote"),
    "wages": ("AER/CPS1988", "wage"),
}


def tables(name, seeds):
    """Each seed's version of a made-up table, or a real table once, with a label."""
    if name in WORKLOADS | BY_SEED:
        for seed in seeds:
            frame = generate(WORKLOADS[name], seed) if name in WORKLOADS else BY_SEED[name](seed)
            yield f"{_size(frame)}, seed {seed}", frame
    else:
        frame = public("openintro/ames") if name == "ames" else _complete(*REAL[name])
        yield f"{name}, {_size(frame)}", frame


def split(frame):
    return frame.drop(columns="y"), frame["y"]


def filled_ames(ames):
    """As R needs it to keep every row."""
    filled = ames.fillna(ames.median(numeric_only=True)).fillna("none")
    return filled.drop(columns=["Order", "PID", "price"]).assign(y=np.log(ames["price"]))


def generate(workload, seed):
    rng = np.random.default_rng(seed)
    shocks = rng.standard_normal((workload.rows, workload.candidates))
    shocks[:, 1:] *= np.sqrt(1 - workload.correlation**2)
    x = signal.lfilter([1], [1, -workload.correlation], shocks, axis=1)
    active = rng.choice(workload.candidates, workload.predictors, replace=False)
    truth = x[:, active] @ (rng.choice([-1, 1], len(active)) * rng.uniform(0.3, 1, len(active)))
    codes = [rng.integers(count, size=len(x)) for count in workload.levels]
    if codes:
        truth += rng.standard_normal(workload.levels[0])[codes[0]]
    if workload.signal_to_noise is None:
        y = 1 * (rng.random(len(x)) < special.expit(1.5 * truth / truth.std()))
    else:
        y = truth + truth.std() / np.sqrt(workload.signal_to_noise) * rng.standard_normal(len(x))
    labels = {f"g{at + 1}": "level " + pd.Series(each).astype(str) for at, each in enumerate(codes)}
    return pd.DataFrame(x).rename(columns=lambda index: f"x{index + 1}").assign(**labels, y=y)


def _complete(source, response):
    return public(source).dropna().reset_index(drop=True).rename(columns={response: "y"})


def _size(frame):
    return f"{len(frame):,} × {frame.shape[1] - 1:,}"
