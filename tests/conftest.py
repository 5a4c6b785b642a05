import gc
import os
from collections import defaultdict
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, settings

# The tests run side by side, where a pool of BLAS threads only spins.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

# By default, the garbage collector walks all the imported libraries again for every PDF.
gc.set_threshold(50_000, 20, 100)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],  # shrinking a whole selection takes minutes
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="Run the slow tests and every case.")


def pytest_collection_modifyitems(config, items):
    """Keeps the usual run within minutes."""
    if config.getoption("--thorough"):
        return
    cases, kept, left = defaultdict(count), [], []
    for item in items:
        sampled = item.get_closest_marker("sampled")
        is_passed_over = sampled and next(cases[item.function]) % sampled.args[0]
        (left if is_passed_over or item.get_closest_marker("slow") else kept).append(item)
    config.hook.pytest_deselected(items=left)
    items[:] = kept


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def few_reruns(monkeypatch):
    """Cuts the folds and resamples, and the shuffles to the fewest that pass the chance test."""
    monkeypatch.setattr("formsel.pipeline.study.FOLDS", 4)
    monkeypatch.setattr("formsel.inference.stability.RESAMPLES", 5)
    monkeypatch.setattr("formsel.inference.permutation._SHUFFLES", 19)


@pytest.fixture
def fewest_reruns(monkeypatch):
    """For tests that ignore the verdict, since the chance test now raises a caution."""
    monkeypatch.setattr("formsel.pipeline.study.FOLDS", 2)
    monkeypatch.setattr("formsel.inference.stability.RESAMPLES", 2)
    monkeypatch.setattr("formsel.inference.permutation._SHUFFLES", 2)
