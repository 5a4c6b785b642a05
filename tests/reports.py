"""Selections that stretch a report's layout, built once."""

import re
from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import formsel
from formsel.report.cards import chart_of
from formsel.report.findings import findings
from formsel.report.vocabulary import Vocabulary
from formsel.report.writers.pdf import load_weasyprint
from tests.samples import mixed, noise, public, with_outcome

FORBIDDEN = re.compile(
    r"cause|drive|impact|effect|if you increase|significan|\bprove[sd]|best model|times as likely"
    r"|intercept|\b(nan|inf)\b|[{}]",
    re.IGNORECASE,
)
HOSTILE = '<img src="file:///x" onerror="alert(1)">&{{ 7*7 }}</style></text>'
LONG = "Average_monthly_revenue_per_active_subscriber_before_discounts_and_refunds_" * 2


def _has_pango():
    try:
        load_weasyprint()
    except formsel.DependencyError:
        return False
    return True


needs_pango = pytest.mark.skipif(not _has_pango(), reason="PDF needs the Pango library")


def shop(rows=600):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "size": np.round(rng.lognormal(7, 0.3, rows)),
            "tiny": 1e-7 * rng.standard_normal(rows),
            "tenure": rng.uniform(0, 20, rows),
            "member": rng.random(rows) < 0.6,
            "region": rng.choice(
                ["east", "north", "west", "islet"], rows, p=[0.3, 0.5, 0.193, 0.007]
            ),
            "stars": rng.integers(1, 6, rows),
            "opened": pd.Timestamp("2015-01-01")
            + pd.to_timedelta(rng.integers(0, 2500, rows), "D"),
            "income": rng.normal(50, 10, rows),
        }
    )
    signal = (
        np.log(frame["size"])
        - 3e6 * frame.tiny
        + np.minimum(frame.tenure, 8) / 6
        + frame.region.map({"east": 0.6, "north": 0, "west": -0.5, "islet": 3})
        + frame.stars * (0.1 + 0.25 * frame.member)
        + (frame.opened - frame.opened.min()).dt.days / 2500
        + frame.income / 30
        - 0.9 * (frame.index % 7 == 0)
    )
    frame.loc[::7, "income"] = np.nan
    return frame.assign(y=signal + 0.3 * rng.standard_normal(rows))


RIGHT = "log(size) + tiny + ns(tenure, 3) + member * stars + region + opened + income | all_in()"


def words_of(fit):
    return Vocabulary.of(fit._analysis.overview, fit._evidence.styles, fit._run.study.options)


def told(fit):
    """Gives each kept variable's effect, its finding and its chart."""
    results, words = fit._analysis.summary, words_of(fit)
    found = findings(results.effects, results.overview, words)
    charts = [chart_of(results, *each, words) for each in zip(results.effects, found, strict=True)]
    return list(zip(results.effects, found, charts, strict=True))


def _many_levels():
    frame = noise(1_500, 1).assign(town=lambda f: [f"town {row % 50}" for row in f.index])
    return frame.assign(y=frame.y + frame.x1 + frame.index % 50 / 10)


def _odd_names():
    frame = mixed(1, 200).assign(y=lambda f: f.y + f.a + f.b + f.c + 2 * (f.g == "q"))
    frame["g"] = frame.g.map({"p": HOSTILE, "q": LONG, "r": "Ελλάδα"})
    return frame.rename(columns={"a": LONG, "b": HOSTILE, "c": "Выручка", "y": "W" * 90})


_CASES = {
    "empty": lambda: ("y ~ .", noise(100, 3, seed=2), {}),
    "stop": lambda: ("Amount ~ . | forward()", public("Stat2Data/Clothing"), {}),
    "one variable": lambda: ("dist ~ speed", public("datasets/cars"), {}),
    "three rows": lambda: ("y ~ x1 | all_in()", noise(3, 1), {}),
    "perfect": lambda: ("y ~ x1 + x2", noise(30, 2).assign(y=lambda f: 2 * f.x1), {}),
    "60 variables": lambda: (
        "y ~ . | all_in()",
        noise(400, 60).assign(y=lambda f: f.sum(axis=1)),
        {},
    ),
    "500 columns": lambda: (
        "y ~ . | forward(score='ebic')",
        noise(600, 500).assign(y=lambda f: f.y + f.x1),
        {"folds": 2},
    ),
    "50 levels": lambda: ("y ~ .", _many_levels(), {}),
    "odd names": lambda: (
        f"{'W' * 90} ~ . | all_in()",
        _odd_names(),
        {"title": HOSTILE, "notes": HOSTILE},
    ),
    "exact": lambda: (
        "log(mpg) ~ wt * factor(am) + poly(hp, 2) + qsec | all_possible(top=3)",
        public("datasets/mtcars"),
        {},
    ),
    "yes/no": lambda: (
        "y ~ . + a:g | backward(stay=0.5)",
        with_outcome(mixed(4, 300), "binomial"),
        {},
    ),
    "trials": lambda: ("cbind(ncases, ncontrols) ~ .", public("datasets/esoph"), {}),
    "separated": lambda: (
        "y ~ .",
        noise(80, 2).assign(y=lambda f: np.where(f.x1 > 0, "won", "lost")),
        {},
    ),
    "counts": lambda: (
        "Claims ~ . + offset(log(Holders))",
        public("MASS/Insurance"),
        {"family": "quasipoisson"},
    ),
    "dates": lambda: ("unemploy ~ date + psavert", public("ggplot2/economics"), {"time": "date"}),
}
NAMES = list(_CASES)


@cache
def selection(name):
    formula, frame, options = _CASES[name]()
    return formsel.select(formula, frame, **{"resamples": 3, "folds": 4, **options})


class Page(HTMLParser):
    """The tags of a report, and its text by section."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.sections, self._current = [], {}, []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section":
            self._current = self.sections.setdefault(dict(attributes)["id"], [])

    def handle_data(self, data):
        if self.lasttag != "script":
            self._current.append(data)

    def text(self, *names):
        return " ".join(
            " ".join(
                part for name in names or self.sections for part in self.sections[name]
            ).split()
        )
