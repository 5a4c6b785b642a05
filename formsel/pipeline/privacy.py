"""A model in the form in which it may leave the process: with no level that is one person."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from formsel.data.column import Kind
from formsel.data.pseudonyms import is_private, pseudonyms
from formsel.data.table import Table
from formsel.design.spec import Regressor
from formsel.formula.syntax import Call, names_in, spell, walk
from formsel.pipeline.model import Model
from formsel.support.arrays import Floats


def with_pseudonyms(model: Model, table: Table, cases: Floats) -> Model:
    """The result predicts exactly as the model does. `table` holds the fitted rows, cleaned."""
    spec = model.spec
    cleaning = model.cleaning
    known = dict[str, dict[str, str]]()

    def stand_ins(name: str) -> dict[str, str]:
        if name not in known:
            column = table[name].as_categorical()
            sizes = zip(column.levels, np.bincount(column.values, cases).tolist(), strict=False)
            known[name] = pseudonyms([label for label, n in sizes if n and is_private(label, n)])
        return known[name]

    def masked(labels: Iterable[str], names: Iterable[str]) -> tuple[str, ...]:
        hidden = {old: new for name in names for old, new in stand_ins(name).items()}
        return tuple(hidden.get(label, label) for label in labels)

    factor_levels, memory = dict(spec.factor_levels), dict(spec.evaluator.memory)
    for key, factor in (spec.factors | {each.key: each for each in model.offsets}).items():
        if key in factor_levels and (levels := factor_levels[key].levels):
            factor_levels[key] = replace(
                factor_levels[key], levels=masked(levels, factor.variables)
            )
        for call in (node for node in walk(factor.node) if isinstance(node, Call)):
            learnt = memory[spell(call)] = dict(spec.evaluator.memory.get(spell(call), {}))
            if learnt.get("levels"):
                learnt["levels"] = masked(learnt["levels"], names_in(call))
            if "reference" in learnt:
                (learnt["reference"],) = masked([learnt["reference"]], names_in(call))

    def renamed(regressor: Regressor) -> Regressor:
        return replace(regressor, name=recoded.name_of(regressor))

    recoded = replace(spec, factor_levels=factor_levels)
    fills = {
        name: masked([str(fill)], [name])[0] if model.kinds[name] is Kind.CATEGORICAL else fill
        for name, fill in cleaning.fills.items()
    }
    pooled = {}
    for name, rare in cleaning.pooled.items():  # their sizes are no longer known
        hidden = pseudonyms([label for label in rare if is_private(label, 1)])
        pooled[name] = tuple(sorted(hidden.get(label, label) for label in rare))
    return replace(
        model,
        spec=replace(
            recoded,
            regressors=tuple(map(renamed, spec.regressors)),
            evaluator=replace(spec.evaluator, memory={k: v for k, v in memory.items() if v}),
        ),
        aliases=replace(model.aliases, regressors=tuple(map(renamed, model.aliases.regressors))),
        cleaning=replace(cleaning, fills=fills, pooled=pooled),
    )
