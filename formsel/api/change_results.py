"""Gathers the plain data of a change from two saved models and the tests of their terms."""

import pandas as pd
from scipy import special

from formsel.api.saved import SavedModel
from formsel.api.snapshot import naming_of
from formsel.api.term_changes import effective_rows
from formsel.api.variable_changes import gap_z, gaps, makeup
from formsel.inference.populations.decomposition import Split, decompose
from formsel.inference.populations.level import Mean, change_range
from formsel.inference.populations.older_files import mix_at_means, validated_mean
from formsel.results.changes import Change, ChangeResults, Gaps, Period, VariableChange

LEVEL = 0.05


def change_results(old: SavedModel, new: SavedModel, terms: pd.DataFrame) -> ChangeResults:
    """`terms` is the table of `diff`."""
    naming = naming_of(old, new)
    before = _mean(old)
    after = _mean(new)
    # The effects tell near-copies as one, and the new model's choice among them holds.
    gone = (name for name in old.effects["variable"] if name not in new.model.spec.subjects)
    names = [*new.effects["variable"], *gone]
    compared = {name: gaps(name, old, new, naming.unit) for name in names}
    subjects = {t.label: t.subjects for saved in (old, new) for t in saved.model.spec.terms}
    changes = {}
    for name in names:
        own = terms[[name in subjects[label] for label in terms["term"]]] if len(terms) else terms
        changes[name] = _change(name, old, new, own, compared[name], len(names))
    if old.population is None or new.population is None:
        split = Split(mix_at_means(old.model, new.model, (before.value, after.value)), {})
    else:
        changed = {name for name, (_, is_clear) in changes.items() if is_clear}
        split = decompose(old.population, new.population, changed)
    variables = [
        VariableChange(
            name,
            *changes.get(name, (Change.HELD, False)),
            split.mix.get(name, 0.0),
            split.rate.get(name, 0.0),
            makeup(name, old, new),
            compared.get(name),
        )
        for name in dict.fromkeys([*names, *split.mix])
    ]
    change = after.value - before.value
    rate = change - sum(split.mix.values())
    return ChangeResults(
        naming,
        _period(old, before),
        _period(new, after),
        *change_range(before, after),
        mix=change - rate,  # taken back, so that rounding cannot part the sum from the change
        rate=rate,
        common_rate=rate - sum(split.rate.values()),
        variables=sorted(variables, key=lambda each: -abs(each.mix) - abs(each.rate)),
        is_rough=old.population is None or new.population is None,
    )


def _change(
    name: str, old: SavedModel, new: SavedModel, terms: pd.DataFrame, found: Gaps | None, tests: int
) -> tuple[Change, bool]:
    is_clear = bool(terms["beyond_chance"].any())
    if name not in old.model.spec.subjects:
        return Change.ENTERED, is_clear
    if name not in new.model.spec.subjects:
        return Change.LEFT, is_clear
    if terms["z"].isna().all():
        is_clear = bool(2 * special.ndtr(-abs(gap_z(found, old, new))) < LEVEL / tests)
    return Change.MOVED if is_clear else Change.HELD, is_clear


def _mean(saved: SavedModel) -> Mean:
    if saved.population is not None:
        return saved.population.mean
    return validated_mean(saved.model, effective_rows(saved), saved.validation)


def _period(saved: SavedModel, mean: Mean) -> Period:
    verdict = str(saved.record.get("verdict", "pass"))
    return Period(saved.period, mean.value, int(saved.metrics["rows"]), verdict)
