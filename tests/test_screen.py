"""What '.' holds out, and what it must not."""

import numpy as np
import pandas as pd
import pytest

import formsel
from tests.samples import noise, public

pytestmark = pytest.mark.usefixtures("few_reruns")

ROWS = 300
RNG = np.random.default_rng(5)
BASE = noise(ROWS, 1).assign(y=lambda f: np.round(50_000 * np.exp(0.2 * f.x1 + 0.3 * f.y)))
Y = BASE.y


def held_out(frame, formula="y ~ .", **options):
    audit = formsel.select(formula, frame, **options).audit.query("status == 'held out'")
    return dict(zip(audit.column, audit.note, strict=True))


UNUSABLE = {
    "row": (np.arange(1, ROWS + 1), "identifier"),
    "shuffled": (RNG.permutation(ROWS), "identifier"),
    "filtered": (
        np.delete(np.arange(ROWS + 20), RNG.choice(ROWS, 20, replace=False)),
        "identifier",
    ),
    "CUSTID": (RNG.choice(10**8, ROWS), "identifier"),
    "Invoice No.": (10**6 + RNG.choice(10**6, ROWS), "identifier"),
    "InvoiceNo": ([f"{'C' * (row % 40 == 0)}{536365 + row}" for row in range(ROWS)], "identifier"),
    "email": ([f"u{row}@example.org" for row in range(ROWS)], "identifier"),
    "remarks": (
        [f"asked about order {row} twice" if row % 3 else None for row in range(ROWS)],
        "free text",
    ),
    "country": ("UK", "constant"),
    "rate": (0.2, "constant"),
    "unused": (np.nan, "empty"),
    "log": (np.log(Y).astype("float32"), "response in another form"),
    "rounded log": (np.log10(Y).round(3), "response in another form"),
    "thousands": ((Y / 1000).round(), "response in another form"),
    "euros": ((0.9173 * Y).round(2), "response in another form"),
    "z": ((Y - Y.mean()) / Y.std(), "response in another form"),
    "high": (Y.median() < Y, "response in another form"),
    "band": (pd.qcut(Y, 4, labels=list("dbca")).astype(str), "response in another form"),
}
USABLE = {
    "year": np.arange(1701, 1701 + ROWS),
    "week": np.arange(1, ROWS + 1),
    "amount paid": RNG.choice(10**6, ROWS),
    "visitor number": RNG.choice(10**5, ROWS),
    "price index": RNG.choice(10**5, ROWS),
    "valuation": Y * (1 + 1e-4 * RNG.standard_normal(ROWS)),
    "rounded valuation": np.round(Y + 20 * RNG.standard_normal(ROWS)),
    "sorted area": np.sort(RNG.integers(500, 3000, ROWS)),
    "pair": [f"p{row // 2}" for row in range(ROWS)],
    "ticked": np.where(RNG.random(ROWS) < 0.3, "x", None),
    "date": pd.date_range("2020-01-01", periods=ROWS),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_unusable_columns_are_held_out_and_named(name):
    values, why = UNUSABLE[name]
    frame = BASE.assign(**{name: values})
    assert held_out(frame, "log(y) ~ .") == {name: why}
    fit = formsel.select("y ~ .", frame)
    assert fit.dropped.set_index("term").reason[name] == "held out"
    assert f"Held out: {name} ({why})" in str(fit)
    assert fit.metrics["rows"] == ROWS


@pytest.mark.parametrize("name", USABLE)
def test_real_predictors_stay(name):
    assert held_out(BASE.assign(**{name: USABLE[name]})) == {}


def test_a_year_stays_beside_steady_growth():
    years = np.arange(1950, 2021)
    assert (
        held_out(pd.DataFrame({"when": years, "y": np.round(100 * 1.03 ** (years - 1950), 1)}))
        == {}
    )


@pytest.mark.parametrize("distance", [5, 6, 8, 50])
@pytest.mark.parametrize("seed", range(5))
def test_groups_that_lie_far_apart_stay(distance, seed):
    frame = noise(200, 1, seed).assign(x1=lambda f: f.x1 > 0, y=lambda f: f.y + distance * f.x1)
    assert held_out(frame) == {}


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ . + row", {}), ("y ~ . | all_in(keep='row')", {}), ("y ~ .", {"screen": False})],
)
def test_the_screen_can_be_overridden(formula, options):
    assert held_out(BASE.assign(row=np.arange(ROWS)), formula, **options) == {}


@pytest.mark.parametrize(
    ("table", "formula", "expected"),
    [
        ("wooldridge/ceosal2", "salary ~ .", ["lsalary"]),
        ("Stat2Data/Clothing", "Amount ~ .", ["ID"]),
        ("MASS/birthwt", "bwt ~ .", ["low"]),
        ("datasets/longley", "Employed ~ .", []),
    ],
)
def test_real_tables(table, formula, expected):
    assert list(held_out(public(table), formula)) == expected


@pytest.mark.parametrize("method", ["backward()", "forward()", "bidirectional()"])
def test_raw_ames(method):
    fit = formsel.select(f"log(price) ~ . | {method}", public("openintro/ames"))
    assert fit.metrics["rows"] == 2930
    assert list(fit.audit.query("status == 'held out'").column) == ["Order", "PID"]
    assert {"area", "Overall.Qual", "Neighborhood"} <= set(fit.kept)
    assert "Check MS.SubClass: likely a code" in str(fit)


def test_near_copies_are_flagged():
    frame = BASE.assign(valuation=USABLE["valuation"], twin=BASE.x1 + 1e-3 * RNG.random(ROWS))
    notes = formsel.check(frame, "Y").columns.set_index("column").note
    assert notes["valuation"].startswith("near-copy of y (correlation 0.9999")
    assert notes["twin"].startswith("near-copy of x1")
    assert notes["x1"] == ""


@pytest.mark.parametrize("seed", range(8))
def test_a_close_relation_of_a_few_rounded_values_is_no_copy(seed):
    rng, speed = np.random.default_rng(seed), np.arange(30, 42 + seed)
    y = np.round(20 * np.exp(rng.uniform(0.03, 0.06) * speed))
    frame = pd.DataFrame({"speed": speed, "other": rng.standard_normal(len(y)), "y": y})
    assert "speed" in formsel.select("y ~ . | backward()", frame).kept


def test_an_empty_list_of_candidates_is_an_error_but_a_lone_counter_is_used():
    frame = noise(40, 0).assign(y=lambda f: f.y + np.arange(40))
    assert formsel.select("y ~ .", frame.assign(run=np.arange(40))).kept == ["run"]
    with pytest.raises(formsel.DataError, match=r"No candidate is left.*'id' \(identifier\)"):
        formsel.select("y ~ .", frame.assign(id=np.arange(40)))


def test_rankings_and_groups_that_lie_apart_are_real_predictors():
    rng, frame = np.random.default_rng(0), noise(200, 0)
    frame["wealth"], frame["obs"] = rng.permutation(200) + 1, rng.permutation(200) + 1
    frame["kind"] = np.resize(["per head", "total"], 200)
    frame["health"] = rng.permutation(200) + 1
    frame["y"] = np.exp(2 * frame.y + 22 * (frame.kind == "total"))
    found = formsel.check(frame, "y").columns.set_index("column").status
    assert list(found[["wealth", "kind", "obs"]]) == ["candidate", "candidate", "held out"]
