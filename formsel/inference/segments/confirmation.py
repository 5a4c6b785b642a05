"""Finds rules on one half of the rows, tests them on the other (Cox 1975), and counts them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from formsel.data.table import Table
from formsel.errors import FormselError
from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.evidence import Evidence
from formsel.inference.group_means import group_totals
from formsel.inference.segments.comparison import Outcomes, adds_offset
from formsel.inference.segments.conditions import Bins, Rule, knots_of, meets
from formsel.inference.segments.search import Lead, RuleSearch, quality, without
from formsel.pipeline.run import Run
from formsel.results.segments import Segment
from formsel.results.variables import FEWEST_QUOTED
from formsel.support.arrays import Mask

MOST_SEGMENTS = 5
_MOST_COLUMNS = 30
_ERROR_RATE = 0.025  # the chance that any rule is confirmed by luck
_OUTSIDE_MODEL = 0.2  # of that chance, for a rule of which the model uses no column
_SEEN_AGAIN_Z = {2: 1.28, 3: 2.0}  # which each of so many conditions must reach on unseen rows


def segments(evidence: Evidence) -> tuple[Segment, ...]:
    """Gives the confirmed groups, the most notable first. For a rate, the high ones lead."""
    run = evidence.run
    outcomes, halves, table = Outcomes.of(run), _halves(run), run.drawn.table
    for is_seen in halves:
        sizes = (outcomes.sampling.repeats @ each for each in (is_seen, ~is_seen))
        if min(sizes) < 2 * FEWEST_QUOTED or not np.ptp(outcomes.y[is_seen]):
            continue
        seen, unseen = outcomes.take(is_seen).winsorised(), outcomes.take(~is_seen)
        search = RuleSearch(table.take(is_seen), seen, _columns(evidence, is_seen, seen))
        error_rate = _ERROR_RATE / len(halves)
        if leads := _confirmed(run, search, table.take(~is_seen), unseen, error_rate):
            return _counted(run, leads, ~is_seen)
    return ()


def _halves(run: Run) -> list[Mask]:
    """Gives the rows to search, in turn. Units stay whole, and later rows only ever confirm."""
    study = run.study
    splitter = replace(study.splitter, count=2)
    if splitter.time is not None:
        return [splitter.of_periods(study.rows.drawn)[0].numbers == 0]
    numbers = splitter.of_rows(run.drawn.batch.y, study.groups).numbers
    return [numbers == 0, numbers == 1]


def _columns(evidence: Evidence, is_seen: Mask, seen: Outcomes) -> dict[str, Bins]:
    """The model has seen all the rows, so its choice of columns and knots is made afresh."""
    run, study = evidence.run, evidence.run.study
    knots = knots_of(run.model.spec)
    if knots and study.method.selects:
        knots = {}
        with suppress(FormselError):
            knots = knots_of(evidence.resampler.fit_fold(is_seen).model.spec)
    table, batch = run.drawn.table.take(is_seen), run.drawn.batch.take_outcomes(is_seen)
    units = {study.cluster, study.group, study.dependence and study.dependence.units}
    factors = list(run.training.spec.factors.values())
    columns = [
        Bins.of(variable_of(name, table[name], batch, factors), knots.get(name, ()))
        for name in run.training.spec.subjects
        if name not in units
    ]

    def strength(column: Bins) -> float:
        """Gives about the z of a one-way analysis of variance."""
        weights, sums = (
            np.bincount(column.codes, each)
            for each in (seen.weights, seen.weights * (seen.y - seen.centre))
        )
        df = max(int(np.count_nonzero(weights)), 2) - 1
        explained = sums**2 @ (1 / np.maximum(weights, 1e-300)) / seen.spread**2
        return float((explained * seen.sampling.repeats.sum() / weights.sum() - df) / df**0.5)

    strongest = sorted(columns, key=lambda each: -strength(each))[:_MOST_COLUMNS]
    return {each.variable.name: each for each in columns if each in strongest}


def _confirmed(
    run: Run, search: RuleSearch, table: Table, unseen: Outcomes, error_rate: float
) -> list[Lead]:
    """A rule that fails may give way to a shorter one, and all of them share the error rate.

    The shares are fixed before the unseen rows are read, as a weighted Bonferroni test requires.
    Each rule is tested on the rows that no earlier one holds.
    """
    ladders = [[each, *search.shorter(each)] for each in search.leaders()]
    total = sum(each.quality**4 for ladder in ladders for each in ladder)
    found, is_free = list[Lead](), np.ones(len(table), dtype=bool)

    def holds(lead: Lead) -> bool:
        rule, sign, rows = lead.rule, lead.sign, meets(lead.rule, table)
        share = lead.quality**4 / total * (1 if _is_in_model(run, rule) else _OUTSIDE_MODEL)
        excluded = (meets(without(rule, each), table) & ~rows for each in rule if rule[1:])
        return bool(
            sign * unseen.z(rows & is_free, ~rows & is_free) > -special.ndtri(error_rate * share)
            and sign * (unseen.mean(rows) - unseen.centre) > 0
            and unseen.stands_out(rows, ~rows)
            and all(sign * unseen.z(rows, each) > _SEEN_AGAIN_Z[len(rule)] for each in excluded)
        )

    for ladder in ladders:
        if lead := next((x for x in ladder if search.is_new(x, found) and holds(x)), None):
            found.append(lead)
            is_free &= ~meets(lead.rule, table)
    return found


def _is_in_model(run: Run, rule: Rule) -> bool:
    told = {each for name in run.model.spec.subjects for each in run.near_copies.group(name)}
    return any(each.variable.name in told for each in rule)


def _members(rules: Sequence[Rule], table: Table) -> list[Mask]:
    return [meets(rule, table) for rule in rules]


def _counted(run: Run, leads: Sequence[Lead], is_unseen: Mask) -> tuple[Segment, ...]:
    rules, drawn, model = [each.rule for each in leads], run.drawn, run.model
    names = {each.variable.name for rule in rules for each in rule}
    factors = (x for x in run.training.spec.factors.values() if names.intersection(x.subjects))
    read = [name for factor in factors for name in factor.variables]
    totals = group_totals(run, read, partial(_members, rules))
    heads, cases, outcome, offset, negatives = totals
    actual, offsets = outcome / cases, offset / cases
    expected = np.full(len(cases), actual[-1])
    if model.is_proportional:
        expected *= offsets / offsets[-1]
    elif adds_offset(run):
        expected += offsets - offsets[-1]
    found = []
    for at, lead in enumerate(leads):
        unseen = is_unseen & meets(lead.rule, drawn.table)
        has_total = not negatives[-1] and outcome[-1] > 0 and model.family.is_row_sum
        counted = model.family.observed(drawn.batch.responses.take(unseen))
        unseen_mean = np.average(drawn.actual[unseen], weights=drawn.batch.cases[unseen])
        segment = Segment(
            conditions=lead.rule,
            is_high=lead.sign > 0,
            rows=float(heads[at]),
            share=float(cases[at] / cases[-1]),
            actual=float(actual[at]),
            expected=float(expected[at]),
            outcome_share=float(outcome[at] / outcome[-1]) if has_total else None,
            unseen_rows=float(drawn.batch.heads * drawn.chances @ unseen),
            unseen_actual=counted[0] if counted else float(unseen_mean),
        )
        found.append(segment)

    def rank(each: Segment) -> tuple[bool, float]:
        """The groups with most events come first. For a time to one, they have the lowest share."""
        size = quality(each.share * abs(each.actual - each.expected), each.share)
        return (
            model.family.predicts_probability and each.is_high != model.family.is_row_sum,
            -float(size),
        )

    return tuple(sorted(found, key=rank)[:MOST_SEGMENTS])
