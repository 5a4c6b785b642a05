"""The command line, from a cold start."""

import json
from functools import partial

import pandas as pd

import formsel
from tests.benchmarks import answers
from tests.benchmarks.files import written
from tests.benchmarks.peers import pandas_audit, statsmodels_loop
from tests.benchmarks.peers.running import InPython, InR
from tests.benchmarks.prediction import FITTED_ROWS, by_statsmodels
from tests.benchmarks.races import Heat, race
from tests.benchmarks.timing import run_python
from tests.benchmarks.workloads import filled_ames

PREDICTING_SCRIPT = """
import sys, pandas, statsmodels.iolib
model, table, output = sys.argv[1:]
predictions = statsmodels.iolib.load_pickle(model).predict(pandas.read_csv(table))
predictions.to_csv(output, index=False)
"""


def command(*arguments):
    return partial(run_python, "-m", "formsel", *arguments)


def script(name, module, table):
    # -P keeps the script's neighbours from shadowing the standard library.
    return InPython(name, partial(run_python, "-P", module.__file__, table), json.loads)


def small_report(frame, folder, suffix):
    imports = partial(run_python, "-c", "import statsmodels.api, weasyprint")
    peer = InPython("importing statsmodels and WeasyPrint", imports, check=answers.yardstick)
    table, report = written(frame, folder, "csv"), folder / f"report.{suffix}"
    yield Heat(f"`run` to .{suffix}", command("run", table, "y ~ .", "-q", "-o", report), [peer])


def ames_report(ames, folder, response):
    table, report = written(ames, folder, "csv"), folder / "report.pdf"
    peer = InR("drop1", filled_ames(ames), check=answers.yardstick)
    yield Heat(
        "`run` to .pdf", command("run", table, f"{response} ~ .", "-q", "-o", report), [peer]
    )


def running(frame, folder):
    def answer(output):
        model = json.loads(output)
        return {"deviance": model["metrics"]["deviance"], "kept": model["kept"]}

    table = written(frame, folder, "csv")
    work = command("run", table, "y ~ . | backward()", "--json")
    peer = script("statsmodels loop, with no assessment", statsmodels_loop, table)
    yield Heat("`run --json`, backward", work, [peer], answer)


def checking(frame, folder):
    def answer(output):
        return pd.DataFrame(json.loads(output)["columns"]).to_dict("list")

    table = written(frame, folder, "csv")
    work = command("check", table, "--target", "y", "--json")
    yield Heat("`check`", work, [script("pandas", pandas_audit, table)], answer)


def predicting(frame, folder):
    def read_from(path):
        return lambda _: {"predictions": pd.read_csv(path).iloc[:, -1]}

    table, ours, theirs = written(frame, folder, "csv"), folder / "ours.csv", folder / "theirs.csv"
    saved = formsel.select("y ~ . | all_in()", frame.head(FITTED_ROWS)).save(folder / "model.json")
    by_statsmodels(frame).save(pickled := folder / "model.pickle")
    peer = partial(run_python, "-c", PREDICTING_SCRIPT, pickled, table, theirs)
    yield Heat(
        "`predict`",
        command("predict", saved, table, "-q", "-o", ours),
        [InPython("statsmodels", peer, read_from(theirs))],
        read_from(ours),
    )


RACES = {
    "cold-50-rows": race("arrests", small_report, "pdf"),
    "cold-50-rows-html": race("arrests", small_report, "html"),
    "cold-ames": race("ames", ames_report, "price"),
    "cold-ames-logged": race("ames", ames_report, "log(price)"),
    "cold-run": race("step-100", running),
    "cold-check-small": race("hitters", checking),
    "cold-check-large": race("mixed-long", checking),
    "cold-predict-small": race("hitters", predicting),
    "cold-predict-large": race("mixed-long", predicting),
}
