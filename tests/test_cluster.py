"""Dask frames and scheduler addresses, on a real cluster of two worker processes on loopback."""

import json
import os
import socket
from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from distributed.protocol import serialize_bytes
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import formsel
from formsel.chunks.cluster import Cluster
from formsel.pipeline import rows
from tests.chunked import assert_same_selection, awkward, cut, saved
from tests.commands import command
from tests.known_shapes import shaped
from tests.samples import noise

pytestmark = pytest.mark.usefixtures("fewest_reruns")

FORMULA = "y ~ . + a:g + b:h | bidirectional(score='aic')"
# Dask's watch on itself would take more time than these small tasks do.
UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.worker.memory.monitor-interval": "10s",
}


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        dask.config.set(UNWATCHED),
        LocalCluster(n_workers=2, processes=True, **settings) as cluster,
        Client(cluster) as found,
    ):
        yield found


def partitioned(frame):
    return dd.from_map(lambda piece: piece, cut(frame, 2), meta=frame[:0])


@pytest.mark.parametrize(
    ("family", "formula"), [("gaussian", FORMULA), ("binomial", "y ~ a + h + far | backward()")]
)
@pytest.mark.sampled(2)
def test_a_dask_frame_gives_the_same_selection(family, formula, client):
    frame = awkward(2_000, 3, family)
    found, expected = formsel.select(formula, partitioned(frame)), formsel.select(formula, frame)
    assert_same_selection(found, expected)
    assert_allclose(found.predict(partitioned(frame)), expected.predict(frame), rtol=1e-7)


@pytest.mark.slow
def test_shapes_and_sparse_levels_are_fitted_on_the_workers(client):
    frame = shaped(["valley", "product", "cities"], 1, 2_000, family="binomial").frame
    found, expected = (formsel.select("y ~ .", each) for each in (partitioned(frame), frame))
    assert {"b", "city", "f:g"} <= set(found.kept)
    assert_same_selection(found, expected)


@pytest.mark.slow
def test_a_filtered_parquet_frame_gives_the_same_report(client, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 500)
    frame = awkward(3_000)
    table = dd.read_parquet(saved(frame, tmp_path / "t", pieces=2))
    fits = [formsel.select("y ~ .", each[each.y > -1], folds=2) for each in (table, frame)]
    assert_same_selection(*fits)
    assert_frame_equal(*(fit.effects for fit in fits), rtol=1e-6)


@pytest.mark.slow
def test_killing_a_worker_midway_changes_nothing(client, tmp_path):
    frame, last = awkward(), len(awkward()) - 1

    def dying(piece):
        """On the third pass, once."""
        if last in piece.index:
            with (tmp_path / "visits").open("a") as visits:
                visits.write(".")
            if (tmp_path / "visits").stat().st_size == 3:
                os._exit(1)
        return piece

    before = set(client.run(os.getpid).values())
    found = formsel.select(FORMULA, dd.from_map(dying, cut(frame, 2), meta=frame[:0]))
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    undisturbed = formsel.select(FORMULA, partitioned(frame))
    assert_frame_equal(found.steps, undisturbed.steps, check_exact=True)
    assert_same_selection(found, formsel.select(FORMULA, frame))


def test_only_summaries_and_a_bounded_draw_travel(client, monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 1_000)
    sizes, total = [], Cluster.total

    def measured(*given):
        found = total(*given)
        sizes.append(len(serialize_bytes(found)))
        return found

    monkeypatch.setattr(Cluster, "total", measured)
    table = dd.from_map(partial(noise, 100_000, 10), range(4), meta=noise(0, 10))
    assert formsel.select("y ~ . | all_in()", table).metrics["rows"] == 400_000
    assert sum(sizes) < 0.02 * 400_000 * 11 * 8


def test_a_mistake_found_on_a_worker_is_the_usual_error(client):
    frame = awkward(500)
    frame.loc[400, "b"] = np.inf
    with pytest.raises(
        formsel.DataError, match="b is not a finite number of usable size in row 400"
    ):
        formsel.select("y ~ b", partitioned(frame))
    with pytest.raises(formsel.FormulaError, match="needs numbers"):
        formsel.select("y ~ log(g)", partitioned(frame))


@pytest.mark.parametrize("kind", ["parquet", "csv"])
@pytest.mark.sampled(2)
def test_the_command_line_takes_a_scheduler_address(kind, client, tmp_path):
    frame, address = awkward(500), client.scheduler.address
    tasks = lambda: client.run(lambda dask_worker: dask_worker.state.executed_count)  # noqa: E731
    before = tasks()
    folder, formula = saved(frame, tmp_path, kind), "y ~ . | forward()"
    done = command("run", folder, formula, "--scheduler", address, "--json", "--folds", "2")
    assert json.loads(done.stdout)["kept"] == formsel.select(formula, frame).kept
    assert all(count > before[worker] for worker, count in tasks().items())


def test_a_scheduler_that_cannot_serve_is_explained(tmp_path):
    frame = awkward(100)
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))  # and it never listens
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(formsel.OptionError, match="cannot be reached"):
            formsel.select("y ~ .", saved(frame, tmp_path), scheduler=address)
        with pytest.raises(formsel.OptionError, match="is for files"):
            formsel.select("y ~ .", frame, scheduler=address)


def test_a_frame_that_dask_cannot_compute_is_explained(client):
    table = dd.from_map(lambda number: 1 / number, [0], meta=noise(0, 1))
    with pytest.raises(formsel.DataError, match=r"Dask could not compute.*ZeroDivisionError"):
        formsel.select("y ~ .", table)


@pytest.mark.parametrize("scheduler", ["cluster", "threads"])
def test_a_passing_read_error_is_retried(scheduler, client, tmp_path):
    def flaky(part):
        if part.index[0] and not (tmp_path / "failed").exists():
            (tmp_path / "failed").touch()
            raise ConnectionResetError
        return part

    frame = noise(200, 2)
    data = dd.from_pandas(frame, npartitions=2).map_partitions(flaky, meta=frame[:0])
    with dask.config.set(scheduler=client if scheduler == "cluster" else scheduler):
        found = formsel.select("y ~ . | all_in()", data)
    assert_same_selection(found, formsel.select("y ~ . | all_in()", frame))
    assert (tmp_path / "failed").exists()
