"""The "What if?" section, in a real Chromium. `predict` is the oracle for its figures."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import formsel
from tests import browsers
from tests.browsers import faults_of, needs_chromium, opened
from tests.reports import HOSTILE, LONG, needs_pango, selection
from tests.samples import mixed, noise, public
from tests.what_if import (
    CASES,
    assert_agree,
    fitted,
    gappy,
    nested,
    predicted,
    select,
    shown_and_predicted,
)

pytestmark = [needs_chromium, pytest.mark.usefixtures("fewest_reruns")]
browser = browsers.browser


@pytest.fixture
def report(tmp_path):
    return lambda fit, **options: fit.report(tmp_path / "r.html", **options)


def section_of(path):
    return re.search(r'<section id="what-if".*?</section>', path.read_text("utf-8"), re.S)[0]


def control(page, name):
    return page.locator(f'#what-if [name="{name}"]')


def text(page, part):
    return page.text_content(f'#what-if [data-part="{part}"]')


def value(page):
    return float(page.get_attribute("#what-if output", "data-value"))


def settings(page):
    inputs = page.locator("#what-if [name]")
    return dict(inputs.evaluate_all("all => all.map(each => [each.name, each.value])"))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.sampled(3)
def test_the_figure_and_its_range_equal_predict(browser, report, name):
    with opened(browser, report(fitted(name))) as page:
        assert set(settings(page)) == set(fitted(name).model.kinds)
        offered = page.locator("#what-if [data-missing]").count()
        shown, wanted = shown_and_predicted(page, fitted(name))
    assert offered >= len(fitted(name).model.cleaning.imputations)
    assert np.isfinite(wanted).mean() > 0.5
    assert_agree(shown, wanted)


def test_the_cases_hold_what_they_are_meant_to_test():
    assert {"curve", "step", "pair", "levels"} <= set(fitted("auto").shapes["shape"])
    assert fitted("auto").model.spec.sparse_columns
    assert all(
        fitted(x).model.cleaning.imputations for x in ("auto", "calls with gaps", "wide gaps")
    )
    assert "hour(when)" in fitted("hours").formula and "curve(when" in fitted("hours").formula


@pytest.mark.slow
def test_a_fill_that_tables_cannot_follow_is_not_offered(browser, report):
    fit = select("y ~ I(a > b + 5) + c + d | all_in()", gappy())
    with opened(browser, report(fit)) as page:
        assert not page.locator('[data-missing="a"]').count()
        assert "which this page cannot show" in page.inner_text("#what-if")
        assert_agree(*shown_and_predicted(page, fit))


def test_near_copies_are_marked_when_they_part(browser, report):
    stones = public("ggplot2/diamonds").sample(3_000, random_state=0).query("x > 0")
    with opened(browser, report(select("log(price) ~ carat + x | all_in()", stones))) as page:
        assert text(page, "warning") == ""
        control(page, "carat").fill("1.5")
        assert re.match(r"Few or no cases had (carat|x) at .* with", text(page, "warning"))
        control(page, "x").fill("7.3")
        assert text(page, "warning") == ""


def test_a_hole_in_one_column_is_marked_and_unrelated_columns_are_not(browser, report):
    frame = noise(600, 3).query("abs(x1 - 1) > 0.5")
    with opened(browser, report(select("y ~ . | all_in()", frame))) as page:
        for name, setting in {"x1": "-1.5", "x2": "1.5", "x3": "-1.5"}.items():
            control(page, name).fill(setting)
        assert text(page, "warning") == ""
        control(page, "x1").fill("1")
        assert "x1 at 1," in text(page, "warning")


def test_levels_that_never_meet_are_marked_and_get_no_figure(browser, report):
    with opened(browser, report(fitted("empty cell"))) as page:
        control(page, "g").select_option("p")
        control(page, "h").select_option("v")
        assert "g “p”" in text(page, "warning") and "h “v”" in text(page, "warning")
        assert page.inner_text("#what-if output") == "–"
        assert "no prediction" in text(page, "range")


def test_choosing_an_hour_moves_the_date_within_its_weekday(browser, report):
    with opened(browser, report(fitted("hours"))) as page:
        before = pd.to_datetime(float(settings(page)["when"]), unit="D").round("s")
        page.get_by_label("Hour of the day", exact=True).select_option("03:00")
        after = pd.to_datetime(float(settings(page)["when"]), unit="D").round("s")
        assert after == before.replace(hour=3) != before
        assert value(page) == pytest.approx(predicted(fitted("hours"), settings(page))[0])


def test_the_keyboard_moves_it_and_resets_it(browser, report):
    with opened(browser, report(fitted("auto"))) as page:
        first, start = settings(page), value(page)
        control(page, "a").focus()
        page.keyboard.press("ArrowRight")
        assert float(settings(page)["a"]) > float(first["a"]) and value(page) != start
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
        row = settings(page) | {"a": None}
        assert value(page) == pytest.approx(predicted(fitted("auto"), row)[0])
        page.get_by_role("button", name="Reset").press("Enter")
        assert (settings(page), value(page)) == (first, start)


def test_the_levels_chart_gives_each_levels_prediction(browser, report):
    fit = fitted("offset")
    with opened(browser, report(fit)) as page:
        control(page, "b").press("End")
        page.evaluate("new Promise(requestAnimationFrame)")
        shown = page.locator("#what-if .level > :last-child").all_inner_texts()
        wanted = [predicted(fit, settings(page) | {"g": level})[0] for level in "pqr"]
        assert list(map(float, shown)) == pytest.approx(wanted, rel=0.006)
        assert page.locator("#what-if .here").count() == 3


@pytest.mark.parametrize(
    ("name", "options", "pattern"),
    [
        ("logit", {}, r"\d\d%"),
        (
            "bounds",
            {"locale": "de_DE", "columns": {"y": {"unit": "€", "times": 1e3}}},
            r"1\.\d{3}\s€",
        ),
        ("empty cell", {"columns": {"y": {"unit": "$"}}}, r"−\$0\.\d+"),
    ],
)
@pytest.mark.slow
def test_the_page_reads_alike_without_scripts_and_in_print(browser, report, name, options, pattern):
    path = report(fitted(name), **options)
    with opened(browser, path, java_script_enabled=False) as page:
        static, start = page.inner_text("#what-if").split(), value(page)
        assert re.fullmatch(pattern, page.inner_text("#what-if output"))
        assert not page.locator("#what-if :is(input, select, button):visible").count()
    with opened(browser, path) as page:
        assert start == pytest.approx(predicted(fitted(name), settings(page))[0])
        control(page, "a").press("End")
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.inner_text("#what-if").split() == static


def test_it_fits_a_phone_with_hostile_names_and_a_warning(browser, report):
    noun = f"</script><!--{HOSTILE}"
    frame = nested().replace({"g": {"p": HOSTILE}})
    path = report(
        select("y ~ a + g + h | all_in()", frame), rows=noun, columns={"a": noun, "h": LONG}
    )
    with opened(browser, path, 360) as page:
        control(page, "g").select_option(HOSTILE)
        control(page, "h").select_option("v")
        assert f"Few or no {noun} had" in text(page, "warning")
        assert faults_of(page) == []


def test_minor_variables_are_held_and_the_figure_still_equals_predict(browser, report):
    frame = noise(300, 45).assign(y=lambda f: f.y + 3 * f.x45)
    fit = select("y ~ . | all_in()", frame)
    with opened(browser, path := report(fit)) as page:
        held = dict(x.lower().split(": ") for x in page.locator("#what-if li").all_text_contents())
        control(page, "x45").press("End")
        row = settings(page) | {name: x.replace("−", "-") for name, x in held.items()}
        assert (len(held), len(row)) == (5, 45)
        assert value(page) == pytest.approx(predicted(fit, row)[0])
    assert len(section_of(path)) < 200_000


@pytest.mark.parametrize("term", ["who", "shrunk(who)"])
def test_no_rare_level_or_far_value_is_in_the_page(report, term):
    frame = mixed(1, 200).assign(
        who=["Ann Lee", "Bo Chan", "Bo Chan", "x7", *["north", "south"] * 98]
    )
    frame.loc[0, "a"] = 987_654.0
    section = section_of(report(select(f"y ~ a + {term} | all_in()", frame)))
    assert "north" in section
    assert not re.search(r'Ann Lee|Bo Chan|"x7"|\(rare |987,?654\b', section)
    assert float(re.search(r'name="a" min=".*?" max="(.*?)"', section)[1]) < 10
    data = json.loads(re.search(r'json">(.*?)</script>', section)[1])
    assert len(data["slopes"]) <= 6  # so the rare levels have no estimates of their own there


def test_the_same_inputs_give_the_same_bytes(report):
    formula, frame, _ = CASES["calls with gaps"]()
    first = report(fitted("calls with gaps")).read_bytes()
    assert section_of(report(select(formula, frame))).encode() in first


def test_a_model_with_no_variable_has_no_script(report):
    assert "<script" not in report(selection("empty")).read_text("utf-8")


@needs_pango
def test_the_pdf_does_not_compute_it(tmp_path, monkeypatch):
    monkeypatch.setattr("formsel.inference.what_if.Layout", None)
    assert fitted("logit").report(tmp_path / "r.pdf").exists()


def test_a_gap_may_be_filled_from_a_column_that_proves_aliased(report):
    fit = formsel.select("crime ~ . | all_in()", public("wooldridge/crime3"), resamples=1, folds=2)
    assert 'id="what-if"' in report(fit).read_text("utf-8")
