"""Each sentence's numbers and direction, recomputed from `predict`."""

import re

import numpy as np
import pandas as pd
import pytest

import formsel
from tests.samples import mixed, noise, public, with_outcome

FORBIDDEN = re.compile(
    r"cause|drive|impact|effect|if you increase|significan|prove[sd]|best model|times as likely"
    r"|intercept|\b(nan|inf)\b|[{}]",
    re.IGNORECASE,
)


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
MODELS = [("y", "gaussian"), ("log(y)", "gaussian"), ("sqrt(y)", "gaussian")] + [
    ("y", family) for family in ("binomial", "negative_binomial", "gamma")
]


def gap(fit, frame, row, **held):
    before, after = (
        fit.predict(frame.assign(**held, **{row.variable: at})).mean()
        for at in (row.start, row.end)
    )
    if row.unit == "percent":
        return 100 * (after / before - 1)
    return (after - before) * (100 if row.unit == "percentage points" else 1)


def said(value, unit):
    """A pattern for how a sentence must give this gap."""
    size = f"{float(f'{abs(value):.2g}'):,f}".rstrip("0").rstrip(".")
    suffix = {"percent": "%", "percentage points": " percentage points?"}.get(unit, "")
    return rf"(?<![\d.]){re.escape(size)}{suffix} {'higher' if value > 0 else 'lower'}"


@pytest.mark.parametrize(("left", "family"), MODELS)
def test_every_kind_of_term_and_family(left, family):
    frame = with_outcome(shop(), family, strength=1.5)
    fit = formsel.select(f"{left} ~ {RIGHT}", frame, family=family)
    assert sorted(fit.effects.variable) == sorted(frame.columns.drop("y"))
    for row in fit.effects.itertuples():
        expected = gap(fit, frame, row)
        assert row.estimate == pytest.approx(expected, rel=1e-6)
        assert row.low < row.estimate < row.high
        assert not FORBIDDEN.search(row.sentence)
        assert "islet" not in row.sentence
        assert family != "binomial" or not re.search(r"% (higher|lower) in the rate", row.sentence)
        if row.variable == "stars" and "with member" in row.sentence:
            gaps = (gap(fit, frame, row, member=member) for member in (False, True))
            assert any(re.search(said(each, row.unit), row.sentence) for each in gaps)
        elif row.variable != "member":
            is_clear = row.low * row.high > 0
            assert re.search(said(expected, row.unit) if is_clear else "unclear", row.sentence)


def test_the_forms_of_the_sentences():
    frame = shop()
    fit = formsel.select(f"y ~ {RIGHT}", frame)
    sentences = fit.effects.set_index("variable").sentence
    assert "those 10% higher in size" in sentences["size"]
    assert "y rose with tenure and then levelled off" in sentences["tenure"]
    assert "Against region “north”, the most common" in sentences["region"]
    assert "1 year later in opened" in sentences["opened"]
    filled, typical = (
        fit.predict(frame.assign(income=at)).mean() for at in (np.nan, frame.income.median())
    )
    assert re.search(
        f"The 86 cases with no value were about {said(filled - typical, '')}", sentences["income"]
    )


def test_a_sign_flip_is_pointed_out():
    frame = noise(500, 2).assign(x2=lambda f: f.x1 + f.x2 / 2, y=lambda f: f.y + 3 * f.x1 - f.x2)
    sentences = formsel.select("y ~ .", frame).effects.set_index("variable").sentence
    assert "the link runs the other way" in sentences["x2"]
    assert "other way" not in sentences["x1"]


def test_every_other_column_has_its_reason():
    frame = noise(400, 4).assign(y=lambda f: f.y + 2 * f.x1)
    frame = frame.assign(
        x2=frame.x1 + frame.x2 / 3, pool=frame.index < 13, twice=2 * frame.x1, id=range(400)
    )
    fit = formsel.select("y ~ . - x4 + x1:x3", frame)
    dropped = fit.dropped.set_index("term")
    assert dropped.reason.to_dict() == {
        "x2": "redundant",
        "x3": "small",
        "pool": "too little data",
        "twice": "aliased",
        "x1:x3": "margin left out",
        "x4": "excluded",
        "id": "held out",
    }
    assert "moved closely with x1" in dropped.sentence["x2"]
    assert "Only 13 cases" in dropped.sentence["pool"]
    low, high = (
        formsel.select("y ~ x1 + x3 | all_in()", frame).to_statsmodels().conf_int().loc["x3"]
    )
    assert re.search(
        f"cases 1 higher were between {said(low, '')} and {said(high, '')}", dropped.sentence["x3"]
    )


def test_the_authors_words_units_steps_and_yardstick():
    columns = {
        "mpg": {"label": "economy", "unit": "mpg"},
        "WT": {"label": "weight", "unit": "klb", "step": 0.5},
        "cyl": {"label": "engine", "reference": 4, "levels": {4: "small", 8: "large"}},
    }
    cars = public("datasets/mtcars")
    fit = formsel.select("mpg ~ wt + factor(cyl) | all_in()", cars, row="car", columns=columns)
    sentences = fit.effects.set_index("variable").sentence.str.replace("\xa0", " ")
    assert sentences["wt"].startswith(
        "Among similar cars, those 0.5 klb higher in weight were about 1.6 mpg lower in economy"
    )
    assert (
        "engine “large” were about 6.1 mpg lower in economy than those with “small”"
        in sentences["cyl"]
    )


@pytest.mark.parametrize(
    ("locale", "expected"),
    [
        ("en_US", "€1,200,000 higher"),
        ("de-DE", "1.200.000\xa0€ higher"),
        ("en_IN", "€12,00,000 higher"),
    ],
)
def test_number_formats_by_locale(locale, expected):
    frame = noise(50, 1).assign(y=lambda f: f.y + 1.2e6 * f.x1)
    fit = formsel.select("y ~ x1", frame, locale=locale, columns={"y": {"unit": "€"}})
    assert expected in fit.effects.sentence[0]


def test_labels_stored_in_a_stata_file_are_used(tmp_path):
    mixed(1).to_stata(
        tmp_path / "t.dta", write_index=False, variable_labels={"a": "advertising", "y": "sales"}
    )
    sentence = formsel.select("y ~ a | all_in()", tmp_path / "t.dta").effects.sentence[0]
    assert "in advertising" in sentence
    assert "in sales" in sentence


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"aa": "x"}, "Did you mean 'a'"),
        ({"a": {"lable": "x"}}, "Did you mean 'label'"),
        ({"a": {"step": -1}}, "above 0"),
        ({"a": {"step": 1000}}, "smaller step"),
        ({"g": {"reference": "z"}}, "not a level of 'g'"),
    ],
)
def test_mistakes_in_labels(columns, message):
    with pytest.raises(formsel.FormselError, match=message):
        _ = formsel.select("y ~ a + g | all_in()", mixed(1), columns=columns).effects


def test_a_column_typed_in_percent_is_spoken_of_in_points():
    frame = noise(90, 0).assign(
        discount=["0%", "10%", "20%"] * 30, y=lambda f: f.y + [0, 5, 10] * 30
    )
    sentence = formsel.select("y ~ discount", frame).effects.sentence[0]
    assert "20 percentage points higher in discount" in sentence


def test_a_narrow_range_gets_enough_figures_to_differ():
    frame = noise(500, 1).assign(y=lambda f: 3 * f.x1 + f.y / 50)
    (sentence,) = formsel.select("y ~ x1 | forward()", frame).effects.sentence
    estimate, low, high = map(
        float, re.search(r"about (\S+) .*\((\S+) to (\S+)\)", sentence).groups()
    )
    assert estimate == 3 and 2.99 < low < high < 3.01
