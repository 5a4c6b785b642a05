"""One entry point for each form that a result can take."""

import pandas as pd

from formsel.assessment.tables import stability_table, ties_table
from formsel.explanation.account import Account
from formsel.explanation.method import score_name
from formsel.procedure import tidy
from formsel.procedure.audit import audit
from formsel.reporting import document, grids, html, pdf
from formsel.reporting.workbook import render_workbook


def render(account: Account, suffix: str) -> bytes:
    style = account.style
    if suffix == ".xlsx":
        return render_workbook(_sheets(account))
    if suffix == ".md":
        return html.render("summary.md.j2", document.first_page(account), style.templates).encode()
    if suffix == ".pdf":
        pdf.load_weasyprint()  # so that its absence shows before the slow work
    context = (document.first_page if style.summary else document.full_report)(account)
    page = html.render("report.html.j2", context, style.templates)
    return pdf.render_pdf(page) if suffix == ".pdf" else page.encode()


def _sheets(account: Account) -> dict[str, pd.DataFrame]:
    run, evidence = account.run, account.evidence
    figures = {"formula": run.model.formula, "as typed": run.study.plan.text, **tidy.metrics(run)}
    figures |= {
        f"unseen {name}": value
        for name, value in evidence.accuracy.items()
        if name != "calibration"
    }
    sheets = {
        "effects": account.effects_table(),
        "checks": pd.DataFrame(account.checks),
        "dropped": account.dropped_table(),
        "coefficients": tidy.coefficients(run.shareable, evidence.coefficient_ranges).reset_index(),
        "steps": tidy.steps(run),
        "stability": stability_table(evidence),
        "near ties": ties_table(evidence),
        "metrics": pd.DataFrame(figures.items(), columns=["name", "value"]),
        "columns": audit(run.study),
    }
    if run.search.ranking is not None:
        sheets["top"] = tidy.ranked_models(run, [run.search.ranking])
        sheets["by size"] = tidy.ranked_models(run, run.best_by_size)
    return sheets


def notebook(account: Account, coefficients: pd.DataFrame, lines: list[str]) -> str:
    run, words = account.run, account.words
    steps = grids.steps_grid(tidy.steps(run), score_name(run.study.plan.directive), words)
    context = {
        "formula": run.model.formula,
        "lines": [
            *lines,
            f"Kept {run.kept.sum()} of {len(run.kept)} by {run.study.plan.directive}.",
        ],
        "grids": [grids.coefficients_grid(coefficients, words), steps],
    }
    return html.render("notebook.html.j2", context)
