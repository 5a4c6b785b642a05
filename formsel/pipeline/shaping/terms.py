"""Writes what `auto()` chose as terms that any formula could hold."""

import json
from collections.abc import Sequence

from formsel.data.column import Kind
from formsel.design.terms import Term
from formsel.methods.auto.candidates import Factor
from formsel.methods.auto.method import is_rerun
from formsel.methods.auto.shapes import Choice, Curve, Key, Levels, Line, Pair, Plain, Shape, Step
from formsel.pipeline.shaping.offer import Offer, parsed_term
from formsel.results.labels import date_label, label_of
from formsel.support.levels import MOST_DENSE_LEVELS
from formsel.support.rounding import significant

_USUAL_LEVELS = 8


def terms_of(offer: Offer, choices: dict[Key, Choice]) -> dict[Key, Term]:
    """Gives every candidate and every chosen or typed pair. What was dropped stays plain."""
    mains = [(at,) for at in range(len(offer.terms))]
    keys = [*dict.fromkeys([*mains, *offer.typed_pairs, *sorted(choices)])]
    if is_rerun(offer.study.method):  # nothing will ask why a term was dropped
        keys = [key for key in keys if key in choices or offer.bars.holds(key, offer.bars.forced)]
    return {key: _term(offer, key, choices.get(key)) for key in keys}


def _term(offer: Offer, key: Key, choice: Choice | None) -> Term:
    typed = offer.typed_pairs.get(key) if key[1:] else offer.terms[key[0]]
    if not key[1:] and offer.is_typed[key[0]]:
        return offer.terms[key[0]]
    candidates = (offer.candidates[at] for at in key)
    if choice is None and any(isinstance(each, Factor) and each.is_sparse for each in candidates):
        choice = Choice(Pair(Plain(), Plain()) if key[1:] else Levels(), 1.0)  # never as dummies
    if typed is not None and (choice is None or choice.shape == Plain()):
        return typed
    assert choice is not None
    shape = choice.shape
    penalty = f"penalty={significant(choice.penalty * offer.sample.copies, 3):g}"
    if isinstance(shape, Pair):
        sides = shape.first, shape.second
        parts = [_shaped(offer, at, each) for at, each in zip(key, sides, strict=True)]
        most = max(each.most or 0 if isinstance(each, Levels) else 0 for each in sides)
        parts += [f"levels={most}"] if most > _USUAL_LEVELS else []
        text = f"pair({', '.join(parts)}, {penalty})"
    elif isinstance(shape, Levels):
        if _is_unshrunk(offer, key[0]):
            return offer.terms[key[0]]
        candidate = offer.candidates[key[0]]
        if offer.study.outcome.family.is_joint and isinstance(candidate, Factor):
            penalty += f", levels={MOST_DENSE_LEVELS}" if candidate.is_sparse else ""
        text = f"shrunk({offer.terms[key[0]].text}, {penalty})"
    else:
        text = _shaped(offer, key[0], shape, penalty)
    return parsed_term(text, offer.study)


def _is_unshrunk(offer: Offer, at: int) -> bool:
    """To shrink the levels of the focus, or of a confounder, would bias the adjusted gap."""
    study, candidate = offer.study, offer.candidates[at]
    is_sparse = isinstance(candidate, Factor) and candidate.is_sparse
    return not is_sparse and offer.terms[at].label in (study.focus, *(study.confounders or ()))


def _shaped(offer: Offer, at: int, shape: Shape, penalty: str = "") -> str:
    term = offer.terms[at]
    is_date = offer.table[term.variables[0]].kind is Kind.DATE
    if isinstance(shape, Line):
        high = "" if shape.high is None else f", high={_number(shape.high)}"
        log = ", log=TRUE" if shape.is_logged else ""
        return f"line({term.text}, low={_number(shape.low)}{high}{log})"
    if isinstance(shape, Step):
        slope = ", slope=TRUE" if shape.has_slope else ""
        return f"step({term.text}, at={_listed(shape.cuts, is_date)}{slope})"
    if not isinstance(shape, Curve):
        return term.text
    parts = [term.text, f"knots={_listed(shape.knots, is_date)}", f"smooth={shape.smooth:g}"]
    parts += [f"flat={_listed([each + 1 for each in shape.flat], False)}"] if shape.flat else []
    return f"curve({', '.join(filter(None, [*parts, penalty]))})"


def _listed(values: Sequence[float], is_date: bool) -> str:
    texts = [_date(each) if is_date else _number(each) for each in values]
    texts = list(dict.fromkeys(texts))
    return texts[0] if len(texts) == 1 else f"c({', '.join(texts)})"


def _date(days: float) -> str:
    return json.dumps(date_label(days))


def _number(value: float) -> str:
    return label_of(value) if float(label_of(value)) == value else repr(value)
