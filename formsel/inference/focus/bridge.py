"""The raw gap of the focus, what each factor accounts for, and the adjusted gap."""

from formsel.errors import OptionError
from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.contrasts.standardisation import NotEstimable
from formsel.inference.evidence import Evidence
from formsel.inference.focus.steps import TwoGroups
from formsel.pipeline.run import Run
from formsel.results.focus import Bridge, Part, Side, Step
from formsel.results.variables import Variable


def bridge(evidence: Evidence) -> Bridge | None:
    """Gives None without a focus. The comparison and the adjusted gap are those of its effect.

    It raises `NotEstimable` if the model cannot vary the focus.
    """
    run = evidence.run
    if (focus := run.study.focus) is None:
        return None
    effects = evidence.contrasts
    effect = next((each for each in effects if each.variable.name == focus), None)
    if effect is None or (main := effect.main) is None:
        raise NotEstimable(
            f"focus: the model cannot vary '{focus}' while it holds the other columns fixed. Give "
            "it a plain term, and leave out any column that determines it."
        )
    if effect.has_private_end:
        raise OptionError(
            f"focus: a compared level of '{focus}' has so few rows that it may be one person. "
            "Choose a commoner reference in columns=."
        )
    if main.actual is None:
        raise NotEstimable(
            f"focus: no rows lie near the compared values of '{focus}'. Give it another step in "
            "columns=."
        )
    found, (first, second) = main.difference, main.actual
    start = Side(main.start, first.band, first.cases, first.mean, found.before)
    end = Side(main.end, second.band, second.cases, second.mean, found.after)
    tied = effect.tied if found.is_joint else ()
    groups = TwoGroups(evidence, focus, start, end, found.estimate)
    parts, remainder = groups.steps(tied)
    known = {each.variable.name: each.variable for each in effects}
    described = [
        Part(
            known.get(name) or _described(run, name),
            step,
            tuple(run.near_copies.followers.get(name, ())),
        )
        for name, step in parts.items()
    ]
    return Bridge(
        effect.variable,
        groups.unit,
        start,
        end,
        groups.raw,
        tuple(sorted(described, key=lambda part: -abs(part.step.estimate))),
        remainder,
        Step(found.estimate, found.low, found.high),
        found.is_partial,
        tied,
    )


def _described(run: Run, name: str) -> Variable:
    return variable_of(name, run.subsample.table[name], run.subsample.batch, ()).described
