"""Models that stretch the "What if?" section, and a way to move its controls at random."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

import formsel
from tests.samples import mixed, noise, response_of, with_outcome

_MOVE = """draws => draws.map(draw => {
    const section = document.querySelector('#what-if'), row = {};
    const inputs = [...section.querySelectorAll('[name]')];
    inputs.forEach((input, at) => {
        const [share, chance] = draw[at], gap = input.parentNode.querySelector('[type=checkbox]');
        if (input.options) input.selectedIndex = Math.floor(share * input.length);
        else input.value = +input.min + share * (input.max - input.min);
        input.dispatchEvent(new Event('input'));
        if (gap && chance < 0.4) gap.click();
        row[input.name] = gap?.checked || input.value === '' ? null : input.value;
    });
    return [row, {...section.querySelector('output').dataset}];
})"""


def shown_and_predicted(page, fit, count=25):
    """Gives the page's estimate, low and high at random settings, and then those of `predict`."""
    draws = np.random.default_rng(0).random((count, page.locator("#what-if [name]").count(), 2))
    rows, shown = zip(*page.evaluate(_MOVE, draws.tolist()), strict=True)
    shown = [[float(each[key] or "nan") for key in ("value", "low", "high")] for each in shown]
    return np.array(shown), _predictions(fit, list(rows))


def predicted(fit, row):
    return _predictions(fit, [row])[0]


def _predictions(fit, rows):
    """Gives NaN for a row that `predict` refuses."""
    frame = pd.DataFrame(rows)
    for name, kind in fit.model.kinds.items():
        if kind in ("date", "numeric"):
            frame[name] = frame[name].astype(float)
        if kind == "date":
            frame[name] = pd.to_datetime(frame[name], unit="D").dt.round("s")
    try:
        with warnings.catch_warnings(action="ignore"):
            return fit.predict(frame, "confidence").to_numpy()
    except formsel.DataError:
        if len(rows) == 1:
            return np.full((1, 3), np.nan)
        half = len(rows) // 2
        return np.vstack([_predictions(fit, rows[:half]), _predictions(fit, rows[half:])])


def assert_agree(shown, wanted):
    scale = np.nanmedian(np.abs(wanted))
    assert shown == pytest.approx(wanted, rel=1e-7, abs=1e-9 * scale, nan_ok=True)


def shaped(rows=1_500):
    """Has a curve, a step, a pair, a log and many levels, and gaps that other columns can fill."""
    rng = np.random.default_rng(3)
    a, b, c = rng.standard_normal((3, rows)) + 0.8 * rng.standard_normal(rows)
    g, town = rng.choice(list("pqr"), rows), rng.integers(0, 300, rows)
    size = np.exp(3 + c / 2 + (g == "q") / 2)
    y = np.sin(1.5 * a) + (b > 0.4) + a * (g == "r") / 2 + np.log(size) + np.cos(town) / 2
    frame = pd.DataFrame({"a": a, "b": b, "size": size, "g": g, "town": [f"t{x}" for x in town]})
    frame = frame.mask(rng.random(frame.shape) < [0.15, 0.15, 0.15, 0.1, 0])
    return frame.assign(y=np.exp(y + rng.normal(0, 0.2, rows)))


def _positive():
    frame = mixed(2, 300)
    return frame.assign(y=np.exp(frame.y / 3), a=frame.a + 8, b=frame.b + 4, c=frame.c + 9)


def gappy():
    """The numbers are related, so each one's gaps are filled from the others."""
    frame = _positive().assign(
        b=lambda f: f.b + f.a - 9, c=lambda f: f.c + f.a, d=lambda f: f.d + f.b
    )
    return frame.mask(np.random.default_rng(0).random(frame.shape) < [0.1] * 6 + [0])


def _wide():
    return gappy().assign(a=lambda f: np.exp(2 * f.a - 10), b=lambda f: (f.b - 1).clip(0))


def hourly():
    rng = np.random.default_rng(0)
    hours = np.sort(rng.choice(24 * 500, 2_000, replace=False))
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, unit="h")
    y = np.sin(when.hour / 4) + (when.day_of_week > 4) + np.abs(hours / 4_000 - 1)
    return pd.DataFrame(
        {"when": when, "off": when.day_of_week > 4, "y": y + rng.normal(0, 0.3, 2_000)}
    )


def nested():
    """Has no row with both g = p and h = v."""
    frame = mixed(5, 400)
    return frame[(frame.g != "p") | (frame.h != "v")]


def _of(family, link=None):
    options = {"family": family} | ({"link": link} if link else {})
    formula = f"{response_of(family)} ~ a * g + b | all_in()"
    return lambda: (formula, with_outcome(mixed(4, 300), family), options)


_CALLS = "poly(a, 3) * g + ns(b, 3) + cut(d, 4) + log(a - b) + I(a / c) + h"
CASES = {
    "auto": lambda: ("log(y) ~ .", shaped(), {}),
    "calls": lambda: (f"sqrt(y) ~ {_CALLS} | all_in()", _positive(), {}),
    "calls with gaps": lambda: (
        "log10(y + 1) ~ bs(a, 5) * h + cut(b, 3) + log(c + d) + g | all_in()",
        gappy(),
        {},
    ),
    "wide gaps": lambda: ("y ~ log(a) + sqrt(b) + c + I(d > 4) | all_in()", _wide(), {}),
    "three in a call": lambda: ("I(1 / y) ~ pmax(a, b + 4, c) + 0 + g | all_in()", _positive(), {}),
    "undefined at the medians": lambda: ("y ~ log(abs(x1 * x2)) | all_in()", noise(300, 2), {}),
    "bounds": lambda: ("gaussian(y, floor=0.8, ceiling=1.3) ~ . | all_in()", _positive(), {}),
    "offset": lambda: (
        "y ~ b + g + offset(log(a)) | all_in()",
        with_outcome(_positive(), "poisson"),
        {"family": "poisson"},
    ),
    "few shrunk levels": lambda: (
        "y ~ a + shrunk(k) + factor(n) | all_in()",
        mixed(1, 200).assign(
            k=lambda f: [f"kind {x**2 // 900}" for x in f.index], n=[2, 4, 9, 9] * 50
        ),
        {},
    ),
    "hours": lambda: ("y ~ when", hourly(), {}),
    "empty cell": lambda: ("y ~ a + g * h | all_in()", nested(), {}),
    **{link: _of("binomial", link) for link in ("logit", "probit", "cloglog")},
    "inverse": _of("gamma", "inverse"),
    **{family: _of(family) for family in ("quasibinomial", "negative_binomial", "tweedie")},
    **{family: _of(family) for family in ("cox", "ordinal", "multinomial")},
}


def select(formula, frame, **options):
    with warnings.catch_warnings(action="ignore"):
        return formsel.select(formula, frame, resamples=1, folds=2, **options)


@cache
def fitted(name):
    formula, frame, options = CASES[name]()
    return select(formula, frame, **options)
