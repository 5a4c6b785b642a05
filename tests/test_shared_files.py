"""What gets written names no single person, and replaces no input."""

import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import formsel
from tests.samples import noise

pytestmark = pytest.mark.usefixtures("fewest_reruns")


def owners(person):
    frame = noise(300, 1).assign(owner=[person, *np.resize(["red", "green", "blue"], 299)])
    return frame.assign(y=frame.y + 3 * (frame.owner == "red") + 9 * (frame.index == 0))


@pytest.mark.parametrize("person", ["Abe Solo", "zed.solo@example.org"])
@pytest.mark.parametrize(
    ("terms", "options"),
    [
        (".", {}),
        (".", {"min_level": 5}),
        ("owner * x1", {}),
        ("as.numeric(factor(owner))", {}),
        ("relevel(owner, 1)", {}),
    ],
)
@pytest.mark.sampled(3)
def test_no_output_names_a_level_that_is_one_person(person, terms, options, tmp_path):
    frame = owners(person)
    fit = formsel.select(f"y ~ {terms} | all_in()", frame, **options)
    saved = fit.save(tmp_path / "m.json")
    texts = [path.read_text("utf-8") for path in (saved, fit.report(tmp_path / "r.html"))]
    sheets = pd.read_excel(fit.report(tmp_path / "r.xlsx"), sheet_name=None).values()
    assert not any(person in text for text in (*texts, *(sheet.to_csv() for sheet in sheets)))
    for new in (frame, frame.assign(owner=frame.owner.str.upper())):
        assert_array_equal(formsel.load(saved).predict(new), fit.predict(frame))


def test_an_input_is_known_from_any_folder_and_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise(50, 1).to_excel("d.xlsx", index=False)
    fit = formsel.select("y ~ . | all_in()", "d.xlsx")
    (tmp_path / "sub").mkdir()
    os.chdir("sub")
    with pytest.raises(formsel.OutputError, match="one of the inputs"):
        fit.report("../d.xlsx")
    (tmp_path / "d.xlsx").rename("moved.xlsx")
    with pytest.raises(formsel.OutputError, match="one of the inputs"):
        fit.report("moved.xlsx")


def test_a_name_that_starts_with_a_tilde_is_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert formsel.select("y ~ x1", noise(30, 1)).report("~$r.xlsx").exists()
    with pytest.raises(formsel.DataError, match="does not exist"):
        formsel.select("y ~ x1", "~$absent.xlsx")
