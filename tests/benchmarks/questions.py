"""How often a planted segment is found, noise gives one, and the adjusted gap's range holds."""

from itertools import product

import numpy as np

import formsel
from formsel.inference.segments.confirmation import segments
from tests.known_answers import GAP, PLANTED, confounded, planted, unrelated

SEEDS = range(20_000, 20_200)
METHODS = ("auto()", "bidirectional()", "all_in()")


def finds_planted(method, rows, seed):
    """Tells whether the first segment is the planted one, and whether there is any other."""
    found = segments(formsel.select(f"y ~ . | {method}", planted(seed, rows))._evidence)
    is_planted = [{each.variable.name for each in x.conditions} == PLANTED for x in found]
    return any(is_planted[:1]), not all(is_planted)


def planted_segment(bench):
    for method, rows in product(METHODS, (2_000, 5_000)):
        first, other = np.mean([finds_planted(method, rows, seed) for seed in SEEDS[:100]], axis=0)
        yield {"Method": method, "Rows": rows, "Found": f"{first:.0%}", "Another": f"{other:.0%}"}


def noise(bench):
    for method, kind in product(METHODS, ("normal", "yes/no", "skewed", "units")):
        formula = f"y ~ . {'- customer' * (kind == 'units')} | {method}"
        empty = [formsel.select(formula, unrelated(seed, kind)).segments.empty for seed in SEEDS]
        yield {"Method": method, "Noise": kind, "No segment": f"{np.mean(empty):.1%}"}


def holds(method, kind, seed):
    """Gives whether our range holds, its error, and whether a plain range without `z` holds."""
    frame, truth = confounded(seed, kind)
    formula, options = "y ~ .", {"columns": {"group": {"reference": "a"}}}
    if kind == "units":
        formula += " - customer"
    ours = formsel.select(f"{formula} | {method}", frame, focus="group", **options).focus.iloc[-1]
    plain = formsel.select("y ~ x1 + group | all_in()", frame, dependence=False).coefficients
    is_plain_right = plain.low["group[b]"] <= GAP <= plain.high["group[b]"]
    return ours.low <= truth <= ours.high, (ours.estimate - truth) / truth, is_plain_right


def adjusted_gap(bench):
    kinds = ("number", "factor", "yes/no", "units")
    for method, kind in product(("auto()", "bidirectional(score='bic')"), kinds):
        held, bias, plain = np.mean([holds(method, kind, seed) for seed in SEEDS], axis=0)
        yield {
            "Method": method,
            "Confounder": kind,
            "Ours": f"{held:.1%}",
            "Bias": f"{bias:+.0%}",
            "Without the confounder": f"{plain:.1%}",
        }


RACES = {"segments-planted": planted_segment, "segments-noise": noise, "focus-range": adjusted_gap}
