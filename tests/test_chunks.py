"""A table in chunks gives what the same table in memory gives."""

import json
import tracemalloc
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy import special

import formsel
from formsel.chunks import quantiles, spool
from formsel.chunks.passes import Streamed
from formsel.chunks.stores import Threads
from formsel.data import screen, streamed, typed_spool, value_counts
from formsel.data.reading import parquet
from formsel.families.binomial import Binomial
from formsel.inference import permutation
from formsel.pipeline import rows
from formsel.solvers import generalised
from formsel.solvers.compiled_parts import CompiledPart
from formsel.solvers.parts import Part
from tests.chunked import assert_same_selection, awkward, saved
from tests.commands import command
from tests.known_shapes import shaped
from tests.samples import check, mixed, noise, with_outcome

pytestmark = pytest.mark.usefixtures("fewest_reruns")

INTERACTIONS = "y ~ . + a:g + b:h"


@pytest.fixture(autouse=True)
def never_held(monkeypatch):
    monkeypatch.setattr(streamed, "MOST_HELD_CELLS", 0)


@pytest.fixture
def passes(monkeypatch):
    """The columns that each whole pass asked for."""
    asked, total = [], Threads.total

    def counted(store, job, names, pieces):
        if len(pieces) == len(store):
            asked.append(names)
        return total(store, job, names, pieces)

    monkeypatch.setattr(Threads, "total", counted)
    return asked


@pytest.mark.parametrize("kind", ["parquet", "csv"])
@pytest.mark.parametrize(
    ("directive", "options"),
    [
        ("backward()", {}),
        ("forward(score='aic')", {"missing": "drop"}),
        ("bidirectional()", {"categorical": "zip", "min_level": 50}),
        ("all_possible(score='bic')", {"weights": "zip"}),
        ("all_in()", {"frequencies": "zip"}),
        ("forward(score='cv')", {"folds": 3}),
    ],
)
@pytest.mark.sampled(3)
def test_linear_selections_agree(kind, directive, options, tmp_path):
    frame, formula = awkward(), f"{INTERACTIONS} | {directive}"
    found = formsel.select(formula, saved(frame, tmp_path, kind), **options)
    assert_same_selection(found, formsel.select(formula, frame, **options))
    held_out = found.audit.query("status == 'held out'")
    assert dict(held_out[["column", "note"]].values) == {"row": "identifier", "same": "constant"}


@pytest.mark.parametrize(
    ("family", "directive", "options"),
    [
        ("binomial", "bidirectional(score='bic')", {}),
        ("binomial", "backward()", {"link": "probit"}),
        ("binomial", "stepwise(test='score')", {"missing": "drop"}),
        ("poisson", "forward()", {"weights": "zip"}),
        ("quasipoisson", "backward(score='aic')", {}),
        ("negative_binomial", "forward(max_terms=3)", {}),
        ("gamma", "all_possible(score='bic', max_terms=3)", {}),
    ],
)
@pytest.mark.sampled(2)
def test_other_families_agree(family, directive, options, tmp_path, monkeypatch):
    frame, formula = awkward(1_500, 3, family), f"y ~ a * g + b + h + far | {directive}"
    select = partial(formsel.select, formula, family=family, **options)
    files, expected = saved(frame, tmp_path, pieces=2), select(frame)
    assert_same_selection(select(files), expected)
    if "bidirectional" in directive or "weights" in options:
        monkeypatch.setattr(generalised, "FEWEST_COMPILED_CELLS", 0)
        assert_same_selection(select(files), expected)


def test_a_compiled_part_gives_the_sums_and_spans_of_a_plain_one():
    frame = with_outcome(mixed(0, rows=5_000), "binomial").assign(c=lambda f: f.c + 1e6)
    training = formsel.select("y ~ . | all_in()", frame)._run.encoded.training
    problem, family = generalised.Generalised(training, Binomial("logit")), Binomial("logit")
    every, means = np.arange(len(problem.scales)), training.least_squares.summary.means[:-1]
    inside, blocks = problem.with_intercept(every[:2]), [slice(0, 1), slice(1, 4)]

    def objective(part):
        return part.likelihood(family, inside, np.array([0.3, -1, 2]))

    def summaries(kind):
        part = training.batches.first(partial(kind, means, problem.scales, every))
        *overlaps, grams = part.overlaps(objective, every[2:], blocks)
        return part.spans().value, *part.sums(objective), *overlaps, grams[1]

    for found, expected in zip(summaries(CompiledPart), summaries(Part), strict=True):
        assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.parametrize("y", [0, 0.3, 1])
def test_the_compiled_logistic_loss_is_accurate_in_the_tails(y):
    eta = np.geomspace(1e-9, 690, 999) * [[-1], [1]]
    eta, y = np.append(eta, 0), np.full(1_999, y * 1.0)
    found = Binomial("logit").compiled_loss(y)(eta)
    up, down = special.expit(eta), special.expit(-eta)
    loss = -y * special.log_expit(eta) - (1 - y) * special.log_expit(-eta)
    assert_allclose(found.loss + special.entr(y) + special.entr(1 - y), loss, rtol=1e-12)
    assert_allclose(found.score, y * down - (1 - y) * up, rtol=1e-12)
    assert_allclose(found.curvature, up * down, rtol=1e-12)


@pytest.mark.parametrize(
    "formula",
    [
        "log(y + 20) ~ ns(b, 4) + bs(a, 5) + poly(far, 3) + scale(c) + cut(d, 3)",
        "sqrt(y + 20) ~ I(b - median(b)) + I(c / sd(c)) + I(d > mean(d)) + offset(b / max(b))",
        "scale(y) ~ factor(round(y / 3)) + relevel(g, 'late') + factor(zip, labels=c('a','b','c'))",
        "y ~ 0 + g + poly(b, 8, raw=TRUE) + I(2 * c) + c",
        "cbind(round(abs(b)), round(abs(c))) ~ a + g",
    ],
)
def test_what_a_formula_learns_is_learnt_from_all_chunks(formula, tmp_path, monkeypatch):
    monkeypatch.setattr(quantiles, "_SAMPLE", 200)
    frame, folder = awkward(), tmp_path / "table"
    found, expected = (
        formsel.select(f"{formula} | all_in()", each) for each in (saved(frame, folder), frame)
    )
    assert_same_selection(found, expected)
    assert_series_equal(found.predict(folder), expected.predict(frame), rtol=1e-7)


@pytest.mark.parametrize(
    ("family", "drawn"),
    [("gaussian", 900), ("binomial", 900), ("poisson", 10_000)],
)
@pytest.mark.sampled(3)
def test_auto_agrees(family, drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", drawn)
    frame = shaped(["valley", "step", "product", "cities"], 1, 2_500, family=family).frame
    frame = frame.assign(day=pd.date_range("2020-01-01", periods=2_500), b=frame.b.drop(range(300)))
    frame = frame.sort_values("city", ignore_index=True)
    found, expected = (
        formsel.select("y ~ .", each, folds=2) for each in (saved(frame, tmp_path, pieces=3), frame)
    )
    assert {"b", "v", "city", "f:g"} <= set(found.kept)
    assert_same_selection(found, expected)
    assert_frame_equal(found.effects, expected.effects, rtol=1e-5)
    assert found.validation["model_scale_r2"] == pytest.approx(
        expected.validation["model_scale_r2"]
    )


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([1, 30, 10**6]), st.booleans())
def test_quantiles_of_chunks_are_numpys(seed, pieces, distinct, is_sorted):
    rng = np.random.default_rng(seed)
    values = np.exp(rng.integers(distinct, size=rng.integers(1, 5_000)) * 30 / distinct)
    values = np.sort(values) if is_sorted else values
    chunks = np.split(values, np.sort(rng.integers(len(values), size=pieces - 1)))
    store = Threads([lambda names, chunk=chunk: [chunk] for chunk in chunks])
    shares = [0, 0.01, 0.5, float(rng.random()), 1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quantiles, "_SAMPLE", 100)
        (found,) = quantiles.quantiles(Streamed(store), [(np.asarray, len(values))], shares)
    assert_allclose(found, np.quantile(values, shares), rtol=1e-10)


def test_separation_in_one_chunk_gets_the_same_firth_estimates(tmp_path):
    frame, formula = awkward(600, 1, "binomial"), "y ~ b + g | all_in()"
    found = formsel.select(formula, saved(frame, tmp_path, pieces=2))
    assert found.metrics["separation"] == ["g"]
    assert_allclose(found.coefficients, formsel.select(formula, frame).coefficients, rtol=1e-8)


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.sampled(3)
def test_the_whole_account_agrees(family, is_long, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 1_000 if is_long else 10**6)
    frame = awkward(3_000, 3, family).assign(store=np.arange(3_000) % 70)
    options = {"cluster": "store", "folds": 2, "title": "T"}
    fits = [
        formsel.select("y ~ .", each, **options)
        for each in (saved(frame, tmp_path / "t", pieces=2), frame)
    ]
    for member in ("coefficients", "effects", "dropped", "checks", "stability", "audit"):
        assert_frame_equal(*(getattr(fit, member) for fit in fits), rtol=1e-5, obj=member)
    summaries = [fit.report(tmp_path / "r.md").read_text() for fit in fits]
    assert summaries[0] == summaries[1]
    pages = [fit.report(tmp_path / "r.html").read_text() for fit in fits]
    assert len({page.partition("SHA-256")[2][:65] for page in pages}) == 1
    assert ("drawn at random, and weighted" in pages[0]) == is_long
    assert ("pool the clusters" in pages[0]) == is_long
    assert_allclose(*(fit.to_statsmodels().params for fit in fits), rtol=1e-7)


def test_a_draw_misses_no_rare_level_or_outlier_and_counts_stay_exact(tmp_path, monkeypatch):
    frame = noise(30_000, 2).assign(g=["most"] * 29_000 + ["some"] * 970 + ["few"] * 30, flag=0)
    frame.loc[:14, "flag"] = 1
    frame["y"] += frame.x1 + frame.g.map({"most": 0, "some": 1, "few": -3}) + 9 * frame.flag
    frame.loc[20_000, ["x2", "y"]] = 300, 300
    expected = formsel.select("y ~ . | all_in()", frame)
    effects, ranges, r2 = (
        expected.effects,
        expected.coefficients,
        expected.validation["typical_miss"],
    )
    monkeypatch.setattr(rows, "DRAWN_ROWS", 2_000)
    fit = formsel.select("y ~ . | all_in()", saved(frame, tmp_path))
    levels = next(each.levels for each in fit._evidence.effects if each.variable.name == "g")
    assert sorted(level.cases for level in levels) == pytest.approx([30, 970, 29_000])
    assert_allclose(*(x.set_index("variable").raw["g"] for x in (fit.effects, effects)))
    assert list(fit.effects.variable) == list(effects.variable)
    assert_allclose(
        fit.coefficients.high - fit.coefficients.low, ranges.high - ranges.low, rtol=0.05
    )
    assert fit.validation["typical_miss"] == pytest.approx(r2, rel=0.1)
    message = check(fit, "extreme rows").message
    assert "of 'part-" in message and "(y 300)" in message


def test_robust_and_cluster_errors_of_a_long_table_are_statsmodels(monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 500)
    frame = noise(6_000, 1).assign(y=lambda f: f.y * (1 + f.x1**2), store=np.arange(6_000) % 150)
    fit = formsel.select("y ~ x1 | all_in()", frame)
    width = fit.coefficients.eval("high - low")["x1"]
    assert width == pytest.approx(2 * 1.96 * fit.to_statsmodels().HC2_se["x1"], rel=0.02)
    frame["y"] += 5 * np.sin(frame.store)
    fit = formsel.select("y ~ x1 | all_in()", frame, cluster="store")
    robust = fit.to_statsmodels().get_robustcov_results("cluster", groups=frame.store).conf_int()
    assert fit.coefficients.eval("high - low").iloc[0] == pytest.approx(
        np.diff(robust)[0, 0], rel=0.02
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_simulated_shuffles_are_like_real_ones(family, monkeypatch):
    monkeypatch.setattr(permutation, "_SHUFFLES", 39)
    frame, formula = with_outcome(noise(1_500, 30), family), "y ~ . | forward(score='aic')"
    real = formsel.select(formula, frame).chance
    monkeypatch.setattr(rows, "DRAWN_ROWS", 500)
    simulated = formsel.select(formula, frame).chance
    assert simulated["mean_terms"] == pytest.approx(real["mean_terms"], rel=0.3)
    assert simulated["mean_r2"] == pytest.approx(real["mean_r2"], rel=0.3)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_cross_validated_search_of_a_long_table_finds_the_strong_terms(
    family, tmp_path, monkeypatch
):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 500)
    frame = with_outcome(noise(4_000, 4).assign(y=lambda f: f.y + f.x2 - 2 * f.x4), family)
    select = partial(formsel.select, "y ~ . | forward(score='cv')", family=family)
    fit = select(saved(frame, tmp_path))
    assert list(fit.steps.term[:2]) == ["x4", "x2"]
    assert_same_selection(fit, select(frame))
    if family == "gaussian":
        assert fit.steps.score[1] == pytest.approx(fit.steps.deviance[1] / 4_000, rel=0.01)
    assert fit.verdict != "stop"


def test_the_screen_settles_over_all_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(screen, "DRAWN_ROWS", 2_000)
    monkeypatch.setattr(value_counts, "MOST_LABELS", 5_000)
    rng, count = np.random.default_rng(0), 20_000
    frame = noise(count, 1).assign(
        y=lambda f: np.exp(f.y + f.x1),
        shuffled=rng.permutation(count) + 5_000,
        customer_id=rng.integers(3_000, size=count),
        uuid=[f"k{n:x}z" for n in rng.permutation(count)],
        logged=lambda f: np.log(f.y),
        band=lambda f: pd.qcut(f.y, 3, labels=list("abc")).astype(str),
        once=[0] * (count - 1) + [1],
        late=[None] * (count - 2_000) + list(rng.random(2_000)),
        never=np.nan,
    )
    frame = frame.sort_values("y", ignore_index=True)
    found, expected = (formsel.check(each, "y").columns for each in (saved(frame, tmp_path), frame))
    assert list(found.query("status == 'held out'").column) == [
        "shuffled",
        "uuid",
        "logged",
        "band",
        "never",
    ]
    assert_frame_equal(found.drop(columns="distinct"), expected.drop(columns="distinct"))
    assert_allclose(found.distinct.fillna(0), expected.distinct.fillna(0), rtol=0.03)
    with pytest.raises(formsel.DataError, match="'uuid' has over 5,000 labels"):
        formsel.select("y ~ uuid", tmp_path)
    grouped = formsel.select("y ~ x1", tmp_path, group="uuid", folds=2)
    assert grouped.validation["scheme"] == "group"


def test_a_linear_model_reads_plain_columns_twice_and_its_reruns_never(tmp_path, passes):
    frame = noise(25_000, 6).assign(y=lambda f: f.y + f.x1, unused="text")
    fit = formsel.select("y ~ . - unused | forward()", saved(frame, tmp_path))
    assert sum("x2" in names for names in passes) == 2  # for the screen, and for X'X
    assert all(names is not None and "unused" not in names for names in passes)
    passes.clear()
    assert fit.stability.term[0] == "x1" and fit.validation["r2"] > 0.4 and fit.chance
    assert not any("x1" in names for names in passes)


@pytest.mark.parametrize("missing", ["drop", "fill"])
@pytest.mark.parametrize("name", ["x2", "y"])
def test_a_gap_in_only_the_last_row_is_found(name, missing, tmp_path):
    frame = noise(2_000, 3)
    frame.loc[1_999, name] = np.nan
    select = partial(formsel.select, "y ~ . | all_in()", missing=missing)
    assert_same_selection(select(saved(frame, tmp_path)), select(frame))


def test_candidates_share_their_passes(tmp_path, passes):
    def count(width):
        frame = with_outcome(noise(2_000, width).assign(y=lambda f: f.sum(axis=1)), "binomial")
        passes.clear()
        formsel.select(
            "y ~ . | forward(max_terms=2)", saved(frame, tmp_path, pieces=2), link="probit"
        )
        return len(passes)

    assert count(30) < 1.3 * count(3)


@pytest.mark.parametrize("room", ["plenty", "only when read often", "none"])
def test_iterations_do_not_decompress_the_files_again(room, tmp_path, monkeypatch):
    frame, read, reads = with_outcome(mixed(3, 200), "binomial"), parquet.source_of_batch, []
    monkeypatch.setattr(
        parquet, "source_of_batch", lambda x, *rest: reads.extend(x.column_names) or read(x, *rest)
    )
    if room != "plenty":
        monkeypatch.setattr(typed_spool, "EAGER_BYTES", 0)
    if room == "none":
        monkeypatch.setattr(spool.Spool, "leaves_room", False)
    select = partial(formsel.select, "y ~ a + b + g | forward()")
    assert_same_selection(select(saved(frame, tmp_path, pieces=2)), select(frame))
    fewest, most = {"plenty": (1, 4), "only when read often": (6, 10), "none": (15, 99)}[room]
    assert fewest <= reads.count("y") / 2 <= most


def test_a_fault_in_a_spooled_column_names_its_row_and_file(tmp_path):
    frame = noise(200, 2).abs()
    frame.loc[199, "x1"] = 0
    with pytest.raises(formsel.DataError, match=r"row 119 of 'part-9\.parquet'"):
        formsel.select("y ~ log(x1) | all_in()", saved(frame, tmp_path, pieces=2))


@pytest.mark.slow
def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "CHUNK_CELLS", 50_000)
    monkeypatch.setattr(rows, "DRAWN_ROWS", 2_000)
    monkeypatch.setattr(screen, "DRAWN_ROWS", 2_000)

    def peak(count):
        mixed(0, count).to_parquet(tmp_path / "one.parquet")
        tracemalloc.start()
        assert formsel.select("y ~ .", [tmp_path / "one.parquet"], folds=2).verdict
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(240_000) < 1.4 * peak(40_000)


@pytest.mark.slow
def test_every_command_takes_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = awkward(600)
    saved(frame, tmp_path / "t", "csv")
    expected = formsel.select("y ~ .", frame)
    quick = "--folds", "2"
    done = command("run", "t", "y ~ .", "-o", "m.json", "--json", *quick)
    assert json.loads(done.stdout)["kept"] == expected.kept
    assert command("predict", "m.json", "t/*.csv", "--include", "row", "-o", "p.csv").exit_code == 0
    assert_allclose(pd.read_csv("p.csv"), np.column_stack([frame.row, expected.predict(frame)]))
    assert "one of the inputs" in command("predict", "m.json", "t", "-o", "t/part-8.csv").output
    assert "identifier" in command("check", "t", "-t", "y").output
    assert "Every method kept" in command("compare", "t", "y ~ b + c", *quick).output
    assert command("refit", "m.json", "t", *quick).exit_code == 0
    config = 'data = "t"\nformula = "y ~ b + c"\nby = "h"\noutputs = ["o.md"]\nfolds = 2\n'
    (tmp_path / "c.toml").write_text(config)
    sizes = {each.segment: each.fit.metrics["rows"] for each in formsel.build("c.toml")}
    assert sizes == frame.h.fillna("(missing)").value_counts().to_dict()


@pytest.mark.parametrize("seed", range(2))
def test_a_draw_raises_no_false_doubt_of_a_straight_line(seed, monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 10_000)
    frame = noise(60_000, 1, seed).assign(y=lambda f: f.y + f.x1)
    assert check(formsel.select("y ~ x1", frame, folds=2), "shape").status == "pass"


def test_rare_counts_keep_their_mean_in_a_draw(monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 5_000)
    frame = noise(50_000, 1).assign(y=lambda f: 2 * (f.y + f.x1 > 4.5))
    found = formsel.select("y ~ x1", frame, family="poisson").validation
    assert found["mean"] == pytest.approx(frame.y.mean(), rel=0.05)


def test_a_shuffled_dask_frame_keeps_its_index_and_its_order_of_rows():
    frame = awkward(600).set_axis(np.arange(600) * 3)
    frame.loc[426, "y"] = 500
    table = dd.from_pandas(frame, npartitions=5).shuffle("zip")
    fit = formsel.select("y ~ b + c | all_in()", table, resamples=1)
    assert "row 426 " in check(fit, "extreme rows").message
    assert_allclose(fit.predict(table).sort_index(), fit.predict(frame))
    with pytest.raises(formsel.OptionError, match="takes a column's name"):
        formsel.select("y ~ b", table, weights=frame.zip)
