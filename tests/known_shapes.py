"""Made-up tables whose true shapes are known, and the true value of any comparison in them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import formsel
from tests.samples import noise

# Each gives one part of the linear predictor, with a standard deviation of about 1.
PARTS = {
    "line": lambda d: d.a,
    "valley": lambda d: 0.7 * d.b**2,
    "wave": lambda d: 1.4 * np.sin(2 * np.pi * d.u / 100),
    "hinge": lambda d: 1.7 * np.maximum(d.c, 0),
    "plateau": lambda d: 1.6 * np.tanh(d.e),
    "log": lambda d: np.log(d.spend),
    "step": lambda d: 2.0 * (d.v >= 60),
    "count step": lambda d: 2.3 * (d.calls >= 4),
    "levels": lambda d: d.region.map({"n": 0, "e": 0.5, "s": -1.5, "w": 1.2}).astype(float),
    "product": lambda d: d.f * d.g + 0.7 * d.f + 0.7 * d.g,
    "slope by flag": lambda d: d.h * (0.3 + 1.4 * d.member) + d.member,
    "cities": lambda d: pd.Series(_CITY_EFFECTS[d.city.str[1:].astype(int)], d.index),
}
VARIABLES = {
    "a": "line",
    "b": "curve",
    "u": "curve",
    "c": "curve",
    "e": "curve",
    "spend": "curve",
    "v": "step",
    "calls": "step",
    "region": "levels",
    "city": "levels",
    **dict.fromkeys(["f", "g", "h", "member"], "pair"),
}
_CITY_EFFECTS = np.random.default_rng(5).standard_normal(80)


class Truth(NamedTuple):
    frame: pd.DataFrame
    mean: Callable[[pd.DataFrame], np.ndarray]

    def comparison(self, name, start, end, unit):
        """What a row of `effects` estimates."""
        before, after = (self.mean(self.frame.assign(**{name: x})).mean() for x in (start, end))
        if unit == "percent":
            return 100 * (after / before - 1)
        return (after - before) * (100 if unit == "percentage points" else 1)


def shaped(parts, seed, rows=1_000, strength=0.5, family="gaussian"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 9)), columns=list("abcefghij")).assign(
        u=rng.uniform(0, 100, rows),
        v=rng.uniform(0, 100, rows),
        spend=rng.lognormal(3, 1, rows),
        calls=rng.poisson(2.5, rows),
        member=rng.integers(0, 2, rows),
        region=rng.choice(list("nesw"), rows, p=[0.4, 0.3, 0.2, 0.1]),
        city=[f"c{each}" for each in rng.integers(0, len(_CITY_EFFECTS), rows)],
    )

    def linear(table):
        return strength * sum(np.asarray(PARTS[name](table), dtype=float) for name in parts)

    centre = linear(frame).mean()
    inverse, draw = {
        "gaussian": (lambda eta: eta, rng.normal),
        "binomial": (lambda eta: special.expit(2 * eta - 0.5), lambda p: rng.binomial(1, p)),
        "poisson": (lambda eta: np.exp(0.6 * eta + 1), rng.poisson),
    }[family]

    def mean(table):
        return inverse(linear(table) - centre)

    return Truth(frame.assign(y=draw(mean(frame))), mean)


def covered(truth):
    """Tells, for each kept variable, whether its range holds the truth."""
    effects = formsel.select("y ~ .", truth.frame, resamples=1).effects.dropna(subset="estimate")
    return {
        row.variable: row.low
        <= truth.comparison(row.variable, row.start, row.end, row.unit)
        <= row.high
        for row in effects.itertuples()
    }


def has_exactly_the_lines(seed, rows=500):
    """Three of twenty columns have a slope."""
    frame = noise(rows, 20, seed)
    fit = formsel.select(
        "y ~ .", frame.assign(y=frame.y + frame.x1 + 0.5 * frame.x2 - 0.4 * frame.x3)
    )
    return fit.kept == ["x1", "x2", "x3"] and set(fit.shapes["shape"]) == {"line"}


def keeps_nothing(seed, rows, columns, is_yes_no=False):
    frame = noise(rows, columns, seed)
    return not formsel.select("y ~ .", frame.assign(y=frame.y > 0.5) if is_yes_no else frame).kept
