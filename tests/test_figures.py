"""Every figure of a finding, recomputed from `predict` or from the rows."""

import re

import numpy as np
import pandas as pd
import pytest

import formsel
from formsel.report import pairs
from formsel.report.charts.kinds import BarChart, LineChart
from tests.reports import FORBIDDEN, RIGHT, shop, told, words_of
from tests.samples import public, with_outcome

pytestmark = pytest.mark.usefixtures("few_reruns")

NUMBER = re.compile(r"(?<![\w.:])−?\d[\d,]*(?:\.\d+)?(?:e−\d+)?(?![\w:])")
DATE = re.compile(r"(\d+\s)?[A-Z][a-z]{2}\s\d{4}")
FAMILIES = ("binomial", "negative_binomial", "gamma")
CASES = {
    **{left: (f"{left} ~ {RIGHT}", "gaussian") for left in ("y", "log(y)", "sqrt(y)")},
    **{family: (f"y ~ {RIGHT}", family) for family in FAMILIES},
    "auto": ("y ~ .", "gaussian"),
    "auto on a flag": ("y ~ .", "binomial"),
    "ISLR/Carseats": ("Sales ~ .", "auto"),
    "carData/Arrests": ("released ~ .", "auto"),
}


def fitted(name):
    formula, family = CASES[name]
    frame = (
        public(name).head(3_000) if "/" in name else with_outcome(shop(900), family, strength=1.5)
    )
    fit = formsel.select(formula, frame, family=family, resamples=2, folds=2)
    y = frame[formula.split()[0] if "/" in name else "y"]
    return fit, frame, 100.0 * (y.astype(str) == fit.event) if fit.event else y


def reads_as(text, value):
    """Tells whether the text is the value, rounded to the last figure that it shows."""
    digits, _, power = text.replace(",", "").replace("−", "-").partition("e")
    whole, point, decimals = digits.partition(".")
    place = -len(decimals) if point else len(whole) - len(whole.rstrip("0") or "0")
    return abs(float(digits) - value / 10.0 ** int(power or 0)) <= 0.5001 * 10.0**place


def figures(text):
    return NUMBER.findall(DATE.sub("", text))


def holds(text, values):
    return all(any(reads_as(each, value) for each in figures(text)) for value in values)


def pivot(frame, y, variable, band):
    column = frame[variable.name]
    if variable.levels:
        return y[column.astype(str) == variable.as_given(band.low)].mean()
    if variable.is_date:
        column = (column - pd.Timestamp(0)).dt.days
    return y[column.between(band.low, band.high, "both" if band.is_closed else "left")].mean()


def recomputed(fit, frame, y, variable, contrast):
    """Gives the adjusted and the actual means at the two ends."""
    adjusted = [
        fit.predict(frame.assign(**{variable.name: variable.as_given(at)})).mean()
        for at in (contrast.start, contrast.end)
    ]
    actual = [pivot(frame, y, variable, group.band) for group in contrast.actual or ()]
    return [each * (100 if fit.event else 1) for each in adjusted], actual


def gap(unit, before, after):
    return 100 * (after / before - 1) if unit == "percent" else after - before


def quoted_by(chart):
    if isinstance(chart, LineChart):
        return [mark.text for mark in chart.marks]
    assert isinstance(chart, BarChart)
    return [bars.texts[at] for bars in chart.series for at in chart.quoted]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.sampled(2)
def test_title_text_and_chart_give_the_figures_of_predict_and_of_the_rows(name):
    fit, frame, y = fitted(name)
    table, checked = fit.effects.set_index("variable"), 0
    for effect, finding, chart in told(fit):
        variable, row = effect.variable, table.loc[effect.variable.name]
        assert row.sentence == finding.sentence
        assert not FORBIDDEN.search(row.sentence) and "islet" not in row.sentence
        adjusted, actual = recomputed(fit, frame, y, variable, effect.main)
        assert row.estimate == pytest.approx(gap(row.unit, *adjusted), rel=1e-6)
        assert row.raw == pytest.approx(gap(row.unit, *actual), rel=1e-6)
        assert row.low < row.estimate < row.high
        if finding.form in ("pair", "misfit"):
            continue
        sizes = [abs(row.estimate), abs(row.low), abs(row.high)]
        allowed = [*sizes, *(1 + each / 100 for each in sizes), 0, effect.cut or 0]
        for contrast in (effect.main, *effect.legs):
            allowed += [x for two in recomputed(fit, frame, y, variable, contrast) for x in two]
            edges = (edge for group in contrast.actual or () for edge in group.band[:2])
            allowed += [contrast.start, contrast.end, *(x - d for x in edges for d in (0, 1))]
        for each in figures(f"{finding.title} {finding.detail}"):
            assert any(reads_as(each, value) for value in allowed), (each, finding)
        if finding.form == "unclear":
            assert row.low < 0 < row.high
            continue
        assert holds(finding.title, actual if finding.leads_with_actual else adjusted)
        assert holds(row.sentence, adjusted) and holds(finding.detail, sizes[:1])
        way = re.search("rises|rise|higher|falls|fall|lower", finding.detail)[0]
        assert (way[:4] in ("rise", "high")) == (row.estimate > 0)
        marked = figures(" ".join(quoted_by(chart)))
        assert marked and all(any(reads_as(x, value) for value in allowed) for x in marked)
        assert set(figures(finding.title)) & set(marked)
        checked += 1
    assert checked >= 3


def test_a_pair_quotes_the_slices_that_show_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"hour": np.tile(np.arange(24), 120), "workday": rng.random(2880) < 0.7})
    rush = frame.hour.map({8: 300, 17: 400}).fillna(0) * frame.workday
    frame["demand"] = 50 + 150 * frame.hour.between(7, 20) + rush + rng.normal(0, 20, 2880)
    fit = formsel.select("demand ~ factor(hour) * workday | all_in()", frame, resamples=1)
    effects = {effect.variable.name: (effect, finding) for effect, finding, _ in told(fit)}
    assert "17:00" in effects["hour"][1].title
    effect, finding = effects["workday"]
    assert "17:00" in finding.sentence
    for hour, contrast in effect.moderated:
        off, on = (fit.predict(frame.assign(hour=hour, workday=x)).mean() for x in (False, True))
        assert contrast.difference.estimate == pytest.approx(on - off)
        assert holds(pairs.finding(effect, words_of(fit), "").detail, [off, on])


def test_money_comes_from_the_two_predictions():
    frame = public("ggplot2/diamonds").sample(1_500, random_state=0)
    options = {"columns": {"price": {"unit": "$"}}, "resamples": 1}
    fit = formsel.select("log(price) ~ log(carat) + clarity | all_in()", frame, **options)
    row = fit.effects.set_index("variable").loc["carat"]
    means = [fit.predict(frame.assign(carat=at)).mean() for at in (row.start, row.end)]
    assert holds(" ".join(re.findall(r"\$([\d,]+\d)", row.sentence)), means)


def test_only_combinations_that_occur_are_compared():
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=1400)
    frame = pd.DataFrame({"weekday": days.day_name()})
    frame["workday"] = (days.day_of_week < 5) & (rng.random(1400) < 0.9)
    frame["y"] = 10 * frame.workday + 3 * (days.day_of_week == 5) + rng.standard_normal(1400)
    fit = formsel.select("y ~ weekday + workday | all_in()", frame, resamples=1, dependence=False)
    levels = next(x.levels for x, _, _ in told(fit) if x.variable.name == "weekday")
    assert all(level.difference.after < 5 for level in levels if level.label == "Saturday")


def test_a_line_that_misses_the_pattern_says_so_with_the_rows_own_rate():
    frame, name = public("modeldata/mlc_churn"), "number_customer_service_calls"
    fit = formsel.select("churn ~ . | forward()", frame, resamples=1, folds=2)
    sentence = fit.effects.set_index("variable").sentence[name]
    assert "4 or more" in sentence and "misses this pattern" in sentence
    assert holds(sentence, [100 * (frame.churn[frame[name] >= 4] == "yes").mean()])
