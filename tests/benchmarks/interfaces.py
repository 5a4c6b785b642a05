"""Each feature from a script, from scikit-learn and from the command line, on real tables.

None of these tables set any constant of `auto()`. A command's time includes starting Python.
"""

import warnings
from functools import partial
from typing import NamedTuple

import formsel
from formsel.sklearn import FormulaClassifier, FormulaRegressor
from tests.benchmarks.markdown import figure
from tests.benchmarks.timing import best_time, run_python
from tests.samples import public

FORMATS = ("html", "pdf", "pptx", "docx", "xlsx")


class Case(NamedTuple):
    table: str
    response: str
    left_out: str = ""
    family: str = "auto"
    focus: str | None = None
    event: str | None = None
    """The column that marks the events, if the response is a time."""

    def frame(self):
        frame = public(self.table).drop(columns=self.left_out.split())
        return frame.dropna(subset=self.response).reset_index(drop=True)

    def formula(self, method="auto"):
        left = f"Surv({self.response}, {self.event})" if self.event else self.response
        return f"{left} ~ . | {method}()"

    def cells(self, frame):
        return {"Table": f"{self.table}, {len(frame):,} × {frame.shape[1]}"}


OUTCOMES = {
    "amount": [
        Case("MASS/survey", "Height", focus="Sex"),
        Case("stevedata/gss_wages", "realrinc", "occ10", focus="gender"),
    ],
    "yes-no": [
        Case("carData/Cowles", "volunteer", focus="sex"),
        Case("AER/Fertility", "morekids", focus="afam"),
    ],
    "tweedie": [
        Case("wooldridge/fringe", "pension", "annbens hrbens beratio peratio", "tweedie"),
        Case("Ecdat/HI", "whrswk", "wght", "tweedie"),
    ],
    "cox": [
        Case("survival/veteran", "time", event="status"),
        Case("survival/nafld1", "futime", "id case.id", event="status"),
    ],
    "ordinal": [
        Case("ordinal/wine", "rating", "response", "ordinal"),
        Case("carData/GSSvocab", "vocab", family="ordinal"),
    ],
    "multinomial": [
        Case("carData/Womenlf", "partic"),
        Case("stevedata/gss_wages", "maritalcat", "occ10"),
    ],
}


def best(work):
    return figure(best_time(work, fewest=1)[0])


def command(*arguments):
    return best(partial(run_python, "-W", "ignore", "-m", "formsel", *arguments, "-q"))


def saved(frame, folder):
    frame.to_csv(path := folder / "table.csv", index=False)
    return path


def estimator_time(case, frame, method):
    if case.event:  # scikit-learn has no convention for a censored response
        return ""
    x, y = frame.drop(columns=case.response), frame[case.response]
    has_classes = case.family == "ordinal" or y.dtype.kind not in "if"
    kind = FormulaClassifier if has_classes else FormulaRegressor
    return best(partial(kind(f". | {method}()", family=case.family).fit, x, y))


def selecting(case, folder):
    frame = case.frame()
    path = saved(frame, folder)
    for method in ("auto", "lasso"):
        formula = case.formula(method)
        run = partial(command, "run", path, formula, "--family", case.family)
        yield case.cells(frame) | {
            "Method": method,
            "Script (s)": best(partial(formsel.select, formula, frame, family=case.family)),
            "scikit-learn (s)": estimator_time(case, frame, method),
            "Command (s)": run(),
            "Command, to PDF (s)": run("-o", folder / "report.pdf"),
        }


def using(case, folder):
    """Times what follows a selection. In a script, its assessments are already computed."""
    frame, formula = case.frame(), case.formula()
    path, fit = saved(frame, folder), formsel.select(formula, frame)
    fit.report(folder / "first.html")

    def row(work, script, *arguments):
        return case.cells(frame) | {
            "Work": work,
            "Script (s)": best(script),
            "Command (s)": command(*arguments),
        }

    for suffix in FORMATS:
        target = folder / f"report.{suffix}"
        yield row(f".{suffix}", partial(fit.report, target), "run", path, formula, "-o", target)

    model, listed = fit.save(folder / "model.json"), folder / "list.xlsx"
    flags = "--rank", "--reasons", 3, "--unseen", "average", "-o", listed
    yield row("Reasons for each row", partial(fit.explain, frame), "predict", model, path, *flags)

    def gap():
        return formsel.select(formula, frame, focus=case.focus).focus

    yield row("`focus=`", gap, "run", path, formula, "--focus", case.focus, "-o", folder / "gap.md")

    halves = (formsel.select(formula, frame[start::2]) for start in (0, 1))
    old, new = (each.save(folder / f"half-{at}.json") for at, each in enumerate(halves))
    changes = folder / "changes.html"
    yield row(
        "`diff`", lambda: formsel.diff(old, new).report(changes), "diff", old, new, "-o", changes
    )


def timed(rows, cases, bench):
    for case in cases:
        with warnings.catch_warnings(action="ignore"):
            yield from rows(case, bench.folder)


RACES = {
    **{f"select-{name}": partial(timed, selecting, cases) for name, cases in OUTCOMES.items()},
    **{f"use-{name}": partial(timed, using, OUTCOMES[name]) for name in ("amount", "yes-no")},
}
