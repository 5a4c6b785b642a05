"""Composes the `Document` that tells what changed between two models."""

from formsel.options.style import ReportOptions
from formsel.report.document import Document, FactorRow, Figure, Summary
from formsel.report.vocabulary import Vocabulary, capitalised
from formsel.results.changes import ChangeResults, VariableChange
from formsel.results.effects import Unit
from formsel.results.messages import Cases, Response, Value


def compose_changes(changes: ChangeResults, words: Vocabulary, options: ReportOptions) -> Document:
    old, new = changes.old, changes.new
    ends = {"old": Response(old.mean, 3, (new.mean,)), "new": Response(new.mean, 3, (old.mean,))}
    if words.unit is not Unit.POINTS:
        ends = {"old": Response(old.mean, 3), "new": Response(new.mean, 3)}
    direction = "rose" if changes.change > 0 else "fell"
    title = words.sentence(f"changes.{direction if changes.is_clear else 'held'}", **ends)
    sizes = {
        key: _amount(getattr(changes, key), words)
        for key in ("change", "low", "high", "mix", "rate")
    }
    largest = sum(abs(each.mix) + abs(each.rate) for each in changes.variables) or 1
    summary = Summary(
        title=options.headline or title,
        lead=words.say("changes.lead", **sizes),
        figures=[Figure(sizes[k], words.say(f"changes.{k}")) for k in ("change", "mix", "rate")],
        factors=[_factor(each, largest, words) for each in changes.variables],
        factors_heading=words.say("changes.factors"),
        factors_note="",
        factors_footnote=words.say("changes.common", rate=_amount(changes.common_rate, words)),
        gap_heading=words.say("changes.gap"),
        status="pass",
        verdict=words.say("changes.clear" if changes.is_clear else "changes.unclear"),
        checks=[],
        more_cautions=0,
        use_for=words.say("changes.use"),
        not_for=words.say("changes.do_not_use"),
    )
    return Document(
        title=options.title or capitalised(words.label(words.response)),
        footer=words.say("page.footer", cases=Cases(old.rows + new.rows)),
        notes=[note for note in options.notes.split("\n\n") if note.strip()],
        summary=summary,
        say=words.say,
    )


def _amount(value: float, words: Vocabulary) -> str:
    """Writes a change in the outcome's own units, even where its effects are in percent."""
    if words.unit is Unit.POINTS:
        size = words.say("phrases.points", count=words.number(100 * abs(value)))
    else:
        size = words.amount(words.response, abs(value), is_gap=True)
    return ("−" if value < 0 else "+" if value > 0 else "") + size


def _factor(each: VariableChange, largest: float, words: Vocabulary) -> FactorRow:
    comparison = gap = ""
    if (gaps := each.gaps) is not None:
        start, end = (Value(gaps.variable, value) for value in (gaps.start, gaps.end))
        comparison = words.say("changes.comparison", start=start, end=end)
        old, new = ("–" if x is None else words.signed(x) for x in (gaps.old, gaps.new))
        gap = words.say("phrases.span", low=old, high=new)
    status, share = words.say(f"changes.status.{each.change}"), abs(each.mix) + abs(each.rate)
    parts = {"mix": _amount(each.mix, words), "rate": _amount(each.rate, words)}
    return FactorRow(
        name=each.name,
        label=capitalised(words.label(each.name)),
        comparison=comparison,
        gap=gap,
        range=status,
        share=share / largest,
        share_text=_amount(each.mix + each.rate, words),
        sentence=words.sentence("changes.factor", status=status, **parts),
    )
