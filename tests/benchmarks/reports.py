"""Writing the report of a model that is already assessed. No peer writes one."""

from functools import partial

from tests.benchmarks.assessment import assessed
from tests.benchmarks.races import Heat, race


def reporting(frame, folder, formula):
    fit = assessed(formula, frame)
    for suffix in ("html", "pdf"):
        yield Heat(f"`report` to .{suffix}", partial(fit.report, folder / f"report.{suffix}"))


RACES = {
    "report-small": race("arrests", reporting, "y ~ ."),
    "report-ames": race("ames", reporting, "log(price) ~ ."),
}
