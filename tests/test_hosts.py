"""formsel inside other programs: threads, forks, other processes, and systems unlike this one."""

import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import formsel
from formsel import cli
from formsel.support.caching import cached_property
from formsel.support.cores import _in_control, core_count, one_blas_thread
from tests.benchmarks.timing import run_python
from tests.chunked import saved
from tests.commands import python
from tests.samples import mixed, noise

pytestmark = pytest.mark.usefixtures("fewest_reruns")


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def threaded_blas():
    pools = ThreadpoolController().select(user_api="blas").lib_controllers

    def give(threads):
        with _in_control():
            for pool in pools:
                pool.set_num_threads(threads)

    give(2)
    yield
    give(1)


def test_the_last_thread_to_leave_gives_the_host_its_blas_back(threaded_blas):
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        before, holds = blas_threads(), [one_blas_thread(), one_blas_thread()]
        for thread, hold in zip((first, second), holds, strict=True):
            thread.submit(hold.__enter__).result()
        first.submit(holds[0].__exit__, None, None, None).result()
        assert blas_threads() == {1}
        second.submit(holds[1].__exit__, None, None, None).result()
        assert blas_threads() == before == {2}
        with threadpool_limits(1):
            assert blas_threads() == {1}


def test_no_cached_property_makes_another_thread_wait():
    class Slow:
        def __init__(self, barrier):
            self.barrier = barrier

        @cached_property
        def value(self):
            return self.barrier.wait(timeout=20)

    barrier = threading.Barrier(2)
    with ThreadPoolExecutor(2) as threads:
        assert set(threads.map(lambda _: Slow(barrier).value, range(2))) == {0, 1}


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "xlsx", "folder"])
def test_a_result_is_whole_in_another_process(form, tmp_path):
    data = frame = mixed(1, 200)
    if form == "folder":
        data = saved(frame, tmp_path / "t", "csv")
    elif form != "frame":
        getattr(frame, f"to_{form.replace('xlsx', 'excel')}")(
            data := tmp_path / f"t.{form}", index=False
        )
    fit = formsel.select("y ~ . + ns(a, 2)", data, resamples=3)
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.predict(frame).equals(fit.predict(frame))
    assert copy.save(tmp_path / "a.json").read_bytes() == fit.save(tmp_path / "b.json").read_bytes()
    assert pickle.loads(pickle.dumps(fit)).verdict == fit.verdict


def test_other_results_can_be_sent_too():
    frame = mixed(1)
    for result in (formsel.compare("y ~ a + b", frame), formsel.check(frame, "y")):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_sent_result_notices_that_its_files_have_changed(tmp_path):
    sent = pickle.dumps(formsel.select("y ~ . | all_in()", saved(mixed(1, 200), tmp_path)))
    saved(mixed(2, 200), tmp_path)
    with pytest.raises(formsel.DataError, match="has changed"):
        _ = pickle.loads(sent).effects


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_reads_a_large_csv_after_its_parent(tmp_path):
    header, _, body = noise(2_000, 9).to_csv(index=False).partition("\n")
    (tmp_path / "t.csv").write_text(f"{header}\n{body * 50}")
    formsel.select("y ~ x1", tmp_path / "t.csv")
    child = multiprocessing.get_context("fork").Process(
        target=formsel.select, args=("y ~ x1", tmp_path / "t.csv")
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_compiled_code_needs_no_writable_folder(monkeypatch):
    from formsel.support.jit import compiled

    def refuse(dispatcher):
        raise RuntimeError("cannot cache function: no locator available")

    monkeypatch.setattr("numba.core.dispatcher.Dispatcher.enable_caching", refuse)
    assert compiled(lambda x: x + 1)(1) == 2


def test_the_command_expands_nothing_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr(cli, "main", given.update)
    monkeypatch.setattr(cli.gc, "set_threshold", lambda *_: None)
    cli.program()
    assert given["windows_expand_args"] is False


def test_redirected_predictions_are_utf_8_whatever_the_code_page(tmp_path):
    pd.DataFrame({"town": ["Łódź"], "x1": [1]}).to_csv(tmp_path / "t.csv", index=False)
    model = formsel.select("y ~ x1 | all_in()", noise(30, 1)).save(tmp_path / "m.json")
    arguments = "-m", "formsel", "predict", model, tmp_path / "t.csv", "--include", "town"
    assert "Łódź" in python(*arguments, PYTHONIOENCODING="cp1252").stdout


def test_a_search_and_a_report_show_progress_that_rises_and_ends(tmp_path):
    heard = {}
    with formsel.progress.listening(lambda name, share: heard.setdefault(name, []).append(share)):
        formsel.select("y ~ .", mixed(1, 200), folds=2).report(tmp_path / "r.html")
    for name in ("Selecting", "Validating", "Writing the report"):
        assert (
            len(heard[name]) > 2
            and heard[name] == sorted(set(heard[name]))
            and heard[name][-1] == 1
        )


FORKING = """
import formsel, os, sys
from formsel.resampling import base
from tests.samples import mixed

forks, found = [], []
os.register_at_fork(before=lambda: forks.append(1))
for base._LEAST_FORKED_WORK in (1e9, 0):
    fit = formsel.select("y ~ .", mixed(1, 200), folds=3, resamples=4)
    summary = fit.report(os.path.join(sys.argv[1], "summary.md")).read_text()
    found.append((summary, fit.validation["r2"], fit.stability.stability.tolist(), fit.chance))
    print(bool(forks))
print(found[0] == found[1])
"""


@pytest.mark.skipif(sys.platform != "linux" or core_count() < 2, reason="needs Linux and two cores")
def test_reruns_in_forked_processes_give_the_same_results(tmp_path):
    assert run_python("-c", FORKING, tmp_path).split() == ["False", "True", "True"]
