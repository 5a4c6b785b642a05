"""Predicting from a fitted model."""

from functools import partial

import numpy as np
import pandas as pd

import formsel
from tests.benchmarks.files import written
from tests.benchmarks.peers.running import InPython, InR
from tests.benchmarks.races import Heat, race
from tests.benchmarks.timing import run_python
from tests.benchmarks.workloads import split

FITTED_ROWS = 2_000


def by_statsmodels(frame):
    from statsmodels.formula.api import ols

    return ols("y ~ " + " + ".join(split(frame)[0]), frame.head(FITTED_ROWS)).fit()


def mean_squares(predictions):
    """One figure for each column, since R's answer travels as text."""
    return {"squares": np.atleast_1d(np.mean(np.asarray(predictions) ** 2, axis=0))}


def predicting(frame, folder):
    ours = formsel.select("y ~ . | all_in()", frame.head(FITTED_ROWS))
    theirs = by_statsmodels(frame)

    def with_interval():
        found = theirs.get_prediction(frame)
        return np.column_stack([found.predicted_mean, found.conf_int(obs=True)])

    for interval, work in ((None, partial(theirs.predict, frame)), ("prediction", with_interval)):
        peers = [
            InPython("statsmodels", work, mean_squares),
            InR("predict", frame, {"fitted_rows": FITTED_ROWS, "interval": interval or "none"}),
        ]
        title = "`predict`" + " with an interval" * bool(interval)
        yield Heat(title, partial(ours.predict, frame, interval=interval), peers, mean_squares)


def ranking(frame, folder):
    def order_in(path):
        return lambda _: {"rows": pd.read_csv(path)["row"]}

    table, ours, theirs = written(frame, folder, "csv"), folder / "ours.csv", folder / "theirs.csv"
    saved = formsel.select("y ~ . | all_in()", frame.head(FITTED_ROWS)).save(folder / "model.json")
    command = partial(run_python, "-m", "formsel", "predict", saved, table, "--rank", "-q", "-o")
    yield Heat(
        "`predict --rank --reasons 3`",
        partial(command, ours, "--reasons", "3"),
        [InPython("without reasons", partial(command, theirs), order_in(theirs))],
        order_in(ours),
    )


RACES = {
    "predict-small": race("hitters", predicting),
    "predict-large": race("mixed-long", predicting),
    "predict-reasons": race("mixed-long", ranking),
}
