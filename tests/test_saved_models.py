"""Saved models over time: predict, diff and refit."""

import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import formsel
from formsel.api.saved import FORMAT_VERSION
from tests.commands import command, python
from tests.samples import mixed, noise, with_outcome

pytestmark = pytest.mark.usefixtures("fewest_reruns")

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_file_of_each_version_opens_whole(version):
    """The expected predictions were computed when the files were saved."""
    rows = pd.read_csv(STORED / f"model-{version}-rows.csv")
    for family in ("linear", "binomial"):
        path = STORED / f"model-{version}-{family}.json"
        saved, raw = formsel.load(path), json.loads(path.read_text())
        assert_allclose(
            saved.predict(rows, "confidence").to_numpy().T,
            [rows[f"{family}_{end}"] for end in ("estimate", "low", "high")],
        )
        assert (saved.kept, saved.formula) == (raw["kept"], raw["formula"])
        assert list(saved.effects.sentence) == raw["effects"]["sentence"]
        assert formsel.diff(saved, saved).moved == []


def test_predict_in_a_new_process_is_identical(tmp_path):
    frame = mixed(1).assign(y=lambda f: np.exp(f.y))
    frame.loc[::4, "a"] = np.nan
    frame.to_csv(tmp_path / "t.csv", index=False)
    fit = formsel.select("log(y) ~ a * g + bs(b, 4) | all_in()", tmp_path / "t.csv")
    done = python("-m", "formsel", "predict", fit.save(tmp_path / "m.json"), tmp_path / "t.csv")
    assert list(map(float, done.stdout.split()[1:])) == list(fit.predict(frame))
    result = command(
        "predict",
        tmp_path / "m.json",
        "-",
        "--interval",
        "prediction",
        input=frame.to_csv(index=False),
    )
    assert_allclose(pd.read_csv(io.StringIO(result.stdout)), fit.predict(frame, "prediction"))
    refused = command("predict", tmp_path / "m.json", tmp_path / "t.csv", "-o", tmp_path / "t.csv")
    assert "is one of the inputs" in refused.stderr


def quarter(seed, **slopes):
    frame = noise(1_000, 5, seed)
    return frame.assign(y=frame.y + sum(frame[name] * slope for name, slope in slopes.items()))


def test_diff_tells_real_changes_from_chance(tmp_path):
    formula = "y ~ . | bidirectional(score='bic')"
    old = formsel.select(formula, quarter(1, x1=1, x2=1, x3=0.5), resamples=1)
    new = formsel.select(formula, quarter(2, x1=1, x2=2, x4=0.5), resamples=1)
    changes = formsel.diff(old, new)
    assert (changes.entered, changes.left, changes.moved) == (["x4"], ["x3"], ["x2"])
    assert changes.table.set_index("term").beyond_chance.to_dict() == {
        "x4": True,
        "x3": True,
        "x1": False,
        "x2": True,
    }
    paths = old.save(tmp_path / "old.json"), new.save(tmp_path / "new.json")
    assert "1 entered, 1 left and 1 moved" in command("diff", *paths).stdout
    assert json.loads(command("diff", *paths, "--json").stdout)["moved"] == ["x2"]


@pytest.mark.slow
def test_borderline_terms_come_and_go_within_chance():
    fits = [
        formsel.select(
            "y ~ . | bidirectional(score='bic')",
            quarter(seed, x1=1, x2=0.085, x3=0.085),
            resamples=1,
            folds=2,
        ).without_rows()
        for seed in range(40)
    ]
    tables = [formsel.diff(*pair).table for pair in zip(fits[::2], fits[1::2], strict=True)]
    assert sum(table.change.isin(["entered", "left"]).any() for table in tables) >= 10
    assert sum(table.beyond_chance.any() for table in tables) <= 3  # one in twenty is expected


def test_diff_sees_through_other_knots_and_reference_levels():
    frame = mixed(1, 500).assign(y=lambda f: f.y + np.sin(f.a) + 3 * (f.g == "q"))
    other = frame[100:].assign(g=lambda f: pd.Categorical(f.g, list("qrp")))
    old, same, moved = (
        formsel.select("y ~ poly(a, 3) + g | all_in()", each)
        for each in (frame, other, other.assign(y=other.y + 2 * (other.g == "r")))
    )
    assert formsel.diff(old, same).moved == []
    assert formsel.diff(old, moved).table.query("beyond_chance").measure.tolist() == ["r against p"]
    with pytest.raises(formsel.DataError, match="different things"):
        formsel.diff(old, formsel.select("a ~ b", frame, resamples=1))


def test_refit_keeps_the_terms_and_the_options(tmp_path):
    def table(seed):
        frame = with_outcome(mixed(seed, 300), "binomial", seed)
        return frame.assign(
            y=frame.y.map({0: "no", 1: "yes"}),
            w=np.resize([1, 2], 300),
            code=np.resize([1, 5, 9], 300),
        )

    options = {"link": "probit", "event": "no", "weights": "w", "categorical": "code"}
    old = formsel.select("y ~ . | backward(keep='code')", table(1), resamples=1, **options)
    expected = formsel.select(f"{old.formula} | all_in()", table(2), **options)
    assert_allclose(formsel.refit(old, table(2)).coefficients, expected.coefficients)
    table(2).to_csv(tmp_path / "t.csv", index=False)
    result = command("refit", old.save(tmp_path / "m.json"), tmp_path / "t.csv", "--json")
    assert json.loads(result.stdout)["coefficients"]["estimate"] == pytest.approx(
        list(expected.coefficients.estimate)
    )


def edits(record):
    """Gives the record with each of its values removed, nulled, or changed within its type."""
    for key in list(record) if isinstance(record, dict) else range(min(len(record), 2)):
        value = record[key]
        others = [None, {str: "x", list: [], dict: {}, bool: not value}.get(type(value), 3)]
        changed = [*others, *(edits(value) if isinstance(value, dict | list) else ())]
        for other in (each for each in changed if each != value):
            copy = record.copy()
            copy[key] = other
            yield copy
        copy = record.copy()
        del copy[key]
        yield copy


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_edited_model_is_refused_with_a_message(version, tmp_path):
    """Version 1 has no checksum, so there only what the file states twice is sure to be noticed."""
    record = json.loads((STORED / f"model-{version}-linear.json").read_text())
    rows, path = pd.read_csv(STORED / f"model-{version}-rows.csv"), tmp_path / "m.json"
    expected = formsel.load(STORED / f"model-{version}-linear.json").predict(rows)
    unnoticed = set()
    for model in list(edits(record["model"]))[::3]:
        path.write_text(json.dumps({**record, "model": model}))
        with suppress(formsel.FormselError):
            if not formsel.load(path).predict(rows).equals(expected):
                unnoticed.update(
                    key for key in record["model"] if model.get(key) != record["model"][key]
                )
    assert unnoticed <= ({"learnt", "scale", "fills", "pooled"} if version == 1 else set())


def test_a_reformatted_file_is_the_same_model(tmp_path):
    record = json.loads((STORED / "model-2-linear.json").read_text())
    (tmp_path / "m.json").write_text(json.dumps(record, sort_keys=True).replace(".0,", ","))
    assert formsel.load(tmp_path / "m.json").kept == record["kept"]


def test_as_numeric_in_version_1_still_reads_labels():
    saved = formsel.load(STORED / "model-1-labels.json")
    assert saved.predict(pd.DataFrame({"k": [10, 50]})).tolist() == pytest.approx([1, 5], abs=0.01)
