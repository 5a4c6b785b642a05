"""Composes the `Document` from the `Results`."""

import numpy as np

from formsel.options.style import ReportOptions
from formsel.report import grids
from formsel.report.cards import cards
from formsel.report.charts import model as charts
from formsel.report.checks import checks
from formsel.report.classes import class_sections
from formsel.report.curves import curve_sections
from formsel.report.document import Accuracy, Body, Document, Finding, MethodSection, Summary
from formsel.report.english import capitalised, tidy
from formsel.report.findings import findings
from formsel.report.focus import focus_of
from formsel.report.penalties import path_chart, tuning_chart
from formsel.report.ratings import rating_sections
from formsel.report.reasons import left_out
from formsel.report.segments import who_stands_out
from formsel.report.summary import summary
from formsel.report.vocabulary import Vocabulary
from formsel.results.accuracy import ranged_accuracy_message
from formsel.results.effects import Unit
from formsel.results.messages import Cases, Joined, Response
from formsel.results.results import MOST_CARDS, Details, Results, SearchPath

_MOST_FACTOR_ROWS = 80


def compose(results: Results, words: Vocabulary, options: ReportOptions) -> Document:
    """The document has a body only if the results have their details."""
    facts, details = results.overview, results.details
    found = findings(results.effects, facts, words)
    notes = options.paragraphs
    focus = focus_of(results, words)
    first = summary(results, found, words, options.headline, notes)
    name = tidy(facts.file_name.split(".")[0]) if facts.file_name else words.outcome
    return Document(
        title=options.title or capitalised(name),
        footer=words.say("page.footer", cases=Cases(facts.rows_used)),
        notes=notes,
        summary=first,
        say=words.say,
        order=[] if options.summary else options.shown_sections,
        sections=[
            *([focus.section] if focus else []),
            *curve_sections(results, words),
            *rating_sections(results, words),
            *class_sections(results, words),
            *who_stands_out(results, words),
        ],
        body=_body(results, details, found, first, words) if details else None,
    )


def _body(
    results: Results, details: Details, found: list[Finding], first: Summary, words: Vocabulary
) -> Body:
    others = first.factors[MOST_CARDS:]
    has_terms = bool(results.effects)
    return Body(
        accuracy=_accuracy(results, details, words) if has_terms else None,
        cards=cards(results, details, found, words),
        other_factors=others[:_MOST_FACTOR_ROWS],
        minor_factors=[factor.label for factor in others[_MOST_FACTOR_ROWS:]],
        left_out=left_out(details.omissions, words),
        checks=[check for check in checks(results.verdicts, words) if check.status != "not run"],
        data_notes=list(map(words.written, details.data_notes)),
        method=_method(details.path, words),
        facts=[
            (words.say(f"appendix.names.{k}"), words.written(v)) for k, v in details.facts.items()
        ],
        coefficients=grids.coefficients_grid(details.coefficients, words),
        diagnostics=charts.residual_charts(details, words) if has_terms else [],
    )


def _accuracy(results: Results, details: Details, words: Vocabulary) -> Accuracy | None:
    if details.out_of_fold is None:
        return None
    fifths, bins = details.out_of_fold
    if words.unit is Unit.POINTS:
        at = int(np.abs(fifths.actual - fifths.predicted).argmax())
        predicted, actual = words.means(fifths.predicted[at], fifths.actual[at])
        worst = words.say("accuracy.worst_rate", predicted=predicted, actual=actual)
    else:
        at = int(fifths.miss.argmax())
        centre, miss = Response(fifths.predicted[at]), Response(fifths.miss[at])
        worst = words.say("accuracy.worst_amount", predicted=centre, miss=miss)
    how = "accuracy.how_later" if results.accuracy["scheme"] == "later" else "accuracy.how"
    return Accuracy(
        capitalised(words.written(ranged_accuracy_message(results.accuracy))),
        words.say(how, folds=str(results.accuracy["folds"])),
        worst,
        charts.accuracy_chart(bins, words),
        grids.fifths_grid(fifths, words),
        details.timeline and charts.timeline_chart(details.timeline, words),
    )


def _method(path: SearchPath, words: Vocabulary) -> MethodSection:
    score = words.say(f"scores.{path.score}")
    found = []
    chart = None
    lines = None
    if path.shrinkage is not None:
        chart = tuning_chart(path.shrinkage.tuning, words)
        lines = path_chart(path.shrinkage, words)
    elif len(path.steps) and path.steps["deviance"].notna().all():  # else no score is the model's
        scores = np.append(np.nan if path.start is None else path.start, path.steps["score"])
        chart = charts.score_chart(
            np.arange(len(scores), dtype=float), scores, "step", score, words
        )
    if len(path.steps):
        found.append(grids.steps_grid(path.steps, score, words))
    if len(path.top) > 1:
        found.append(grids.models_grid("top", path.top, path.kept, score, words))
    if len(path.by_size):
        sizes, scores = (path.by_size[name].to_numpy(float) for name in ("size", "score"))
        chart = charts.score_chart(sizes, scores, "size", score, words)
        found.append(grids.models_grid("by_size", path.by_size, path.kept, score, words))
    if len(path.ties):
        found.append(grids.ties_grid(path.ties, words.say(f"scores.{path.tie_score}"), words))
    return MethodSection(words.written(Joined(path.description, " ")), chart, found, lines)
