"""The catalogue of sentences, and a user's changes to it."""

import re

import pytest

import formsel
from formsel.inference.checks import NAMES
from formsel.results.catalogue import standard
from tests.samples import mixed


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text("A title" + "\n" * 122 + mixed(1, 200).to_csv(index=False))
    return formsel.select("y ~ .", path, resamples=5)


def reworded(fit, folder, text):
    (folder / "sentences.toml").write_text(text, encoding="utf-8")
    return fit.report(folder / "r.html", templates=folder).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "key",
    ["page.trust_title", "reading.title", "cards.headings.why", "checks.chance.pass.message"],
)
def test_a_sentence_of_any_part_can_be_replaced_and_stays_text(fit, tmp_path, key):
    page = reworded(fit, tmp_path, f'{key} = "<b>{{rows}} {{rows.__class__}}"')
    assert "&lt;b&gt;cases {rows.__class__}" in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('headline.amonut = "x"', "Did you mean 'headline.amount'"),
        ('headline.rate = "{name}"', "has no slot {name}. It has .*mean"),
        ("headline.rate = 3", "must be text"),
        ("headline.rate =", "not valid TOML"),
    ],
)
def test_a_mistake_in_an_override_is_named(fit, tmp_path, text, message):
    with pytest.raises(formsel.OptionError, match=message):
        reworded(fit, tmp_path, text)


@pytest.mark.parametrize("name", NAMES)
def test_every_check_has_advice_for_its_caution(name):
    cautions = [key for key in standard() if re.match(rf"checks.{name}.caution\w*.message", key)]
    assert cautions and all(key.replace(".message", ".action") in standard() for key in cautions)


def test_a_row_number_in_a_note_is_not_rounded(fit, tmp_path):
    assert "The column names are in row 123." in reworded(fit, tmp_path, "")
