"""How findings are worded. `test_figures.py` checks their numbers."""

import re

import pandas as pd
import pytest

import formsel
from formsel.report import english
from formsel.report.numbers import place_for_range
from formsel.results.ordering import natural_order
from tests.reports import RIGHT, Page, shop
from tests.samples import mixed, noise, public

pytestmark = pytest.mark.usefixtures("few_reruns")


def sentences_of(formula, frame, **options):
    fit = formsel.select(formula, frame, resamples=2, folds=2, **options)
    return fit.effects.set_index("variable").sentence.str.replace("\xa0", " ")


def test_the_forms_of_the_sentences():
    sentences = sentences_of(f"y ~ {RIGHT}", shop())
    assert re.match(r"Y rises from \S+ to \S+ as size goes from about 800 to", sentences["size"])
    assert re.match("Y rises with tenure.* (levels off|up to a point)", sentences["tenure"])
    assert re.match(r"Y differs by region: \S+ for east, and \S+ for north", sentences["region"])
    assert re.match(r"Y is \S+ for members, and \S+ for the rest", sentences["member"])
    assert "For the 86 cases with no value" in sentences["income"]


def test_a_sign_flip_is_pointed_out():
    frame = noise(500, 2).assign(x2=lambda f: f.x1 + f.x2 / 2, y=lambda f: f.y + 3 * f.x1 - f.x2)
    sentences = sentences_of("y ~ .", frame)
    assert re.search("run the other way, .* also differ in x1", sentences["x2"])
    assert "other way" not in sentences["x1"]


def test_an_exposure_explains_an_actual_gap():
    formula = "Claims ~ Age + offset(log(Holders)) | all_in()"
    sentence = sentences_of(formula, public("MASS/Insurance"), family="poisson")["Age"]
    assert "also differ in holders" in sentence


def test_a_declared_order_is_no_scale():
    frame = noise(300, 0).assign(
        area=pd.Categorical(["west", "east", "north"] * 100, ["west", "east", "north"])
    )
    frame = frame.assign(y=frame.y + 2 * frame.area.cat.codes)
    assert sentences_of("y ~ .", frame)["area"].startswith("Y differs by area")
    frame["area"] = frame.area.map({"west": "low", "east": "medium", "north": "high"}).astype(str)
    assert sentences_of("y ~ .", frame)["area"].startswith("Y rises with area")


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
    assert f"between {-low:.2f} lower and {high:.2f} higher" in dropped.sentence["x3"]


def test_the_authors_words_units_steps_and_yardstick():
    columns = {
        "mpg": {"label": "economy", "unit": "mpg"},
        "WT": {"label": "weight", "unit": "klb", "step": 0.5},
        "cyl": {"label": "engine", "reference": 4, "levels": {4: "small", 8: "large"}},
    }
    cars = public("datasets/mtcars")
    sentences = sentences_of("mpg ~ wt + factor(cyl) | all_in()", cars, row="car", columns=columns)
    assert re.search(
        r"economy falls with weight: \S+ mpg at 2.8 klb, .* 3.3 klb", sentences["wt"], re.I
    )
    assert "1.6 mpg" in sentences["wt"]
    assert re.search(r"mong similar cars.* 6.1 mpg lower for large", sentences["cyl"])


def test_the_author_words_the_event_and_any_finding(tmp_path):
    frame = public("carData/Arrests").head(1_500)
    own = {"checks": {"title": "{actual_start} at {start}", "sentence": "<b>{gap}</b> less."}}
    fit = formsel.select(
        "released ~ checks + employed",
        frame,
        row="person",
        event_phrase="went home",
        columns=own,
        resamples=2,
    )
    sentences = fit.effects.set_index("variable").sentence
    assert sentences["employed"].startswith("The share that went home is")
    assert fit.headline.startswith("The share of people that went home is 8")
    row = fit.effects.set_index("variable").loc["checks"]
    actual = (frame.released[frame.checks == row.start] == "Yes").mean()
    assert row.sentence.startswith(
        f"{actual:.0%} at {row.start:.0f}. <b>{-row.estimate:.0f} percentage points</b>"
    )
    options = {"sections": ["trust", "cards"], "sentences": {"page.trust_title": "Our checks"}}
    page = Page(fit.report(tmp_path / "r.html", **options))
    assert list(page.sections)[:2] == ["summary", "trust"] and "Our checks" in page.text("trust")
    assert "method" not in Page(fit.report(tmp_path / "r.html", hide=["method"])).sections
    with pytest.raises(formsel.OptionError, match="has no slot"):
        fit.report(tmp_path / "r.html", columns={"checks": {"title": "{nothing}"}})


@pytest.mark.parametrize(
    ("locale", "expected"),
    [
        ("en_US", "€1,200,000"),
        ("de-DE", "1.200.000\xa0€"),
        ("en_IN", "€12,00,000"),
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
    assert re.search("sales rise .* as advertising goes", sentence, re.I)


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


def test_a_column_typed_in_percent_is_spoken_of_in_percent():
    frame = noise(90, 0).assign(
        discount=["0%", "10%", "20%"] * 30, y=lambda f: f.y + [0, 5, 10] * 30
    )
    sentence = formsel.select("y ~ discount", frame).effects.sentence[0]
    assert re.match(r"Y rises with discount: \S+ at 0%, and \S+ at 20%", sentence)


def test_a_narrow_range_gets_enough_figures_to_differ():
    frame = noise(500, 1).assign(y=lambda f: 3 * f.x1 + f.y / 50)
    sentence = sentences_of("y ~ x1 | forward()", frame)["x1"]
    found = re.search(r"by (\S+) \(likely (\S+) to (\S+)\)", sentence)
    estimate, low, high = map(float, found.groups())
    assert 2.99 < low < estimate < high < 3.01


def test_an_end_that_is_nearly_zero_adds_no_figures():
    assert place_for_range(21.613, 0.004, 45.248, 0) == 0
    assert place_for_range(2.2, 0.4, 4.0, 0) == -1


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("OverTime", "overtime"),
        ("Overall.Qual", "overall quality"),
        ("num_calls", "number of calls"),
        ("lotsize", "lot size"),
        ("percentage", "percentage"),
        ("lifetime", "lifetime"),
        ("R&D Spend", "R&D spend"),
    ],
)
def test_a_name_is_tidied(name, label):
    assert english.tidy(name) == label


@pytest.mark.parametrize(
    "ordered",
    [
        ["Mon", "Tue", "Fri", "Sun"],
        ["January", "April", "August"],
        ["under 25", "25-34", "100+"],
        ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"],
        ["Low", "Medium", "High", "Very_High"],
    ],
)
def test_labels_get_their_natural_order(ordered):
    labels = sorted(ordered)
    assert [labels[at] for at in natural_order(labels)] == ordered
    assert natural_order(sorted([*ordered, "Texas"])) is None


@pytest.mark.parametrize(
    ("label", "noun"),
    [
        ("has garage", "a garage"),
        ("international plan", "an international plan"),
        ("overtime",) * 2,
    ],
)
def test_a_thing_that_can_be_counted_gets_its_article(label, noun):
    assert english.part_of(label) == (english.Part.THING, noun)
