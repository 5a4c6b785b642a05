"""A model in the form in which it may leave the process: with no level that is one person."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from formsel.arrays import Floats
from formsel.design.encoding import Regressor
from formsel.formula.syntax import Call, names_in, spell, walk
from formsel.procedure.model import Model
from formsel.tables.column import Kind
from formsel.tables.pseudonyms import is_private, pseudonyms
from formsel.tables.table import Table


def with_pseudonyms(model: Model, table: Table, cases: Floats) -> Model:
    """The result predicts exactly as the model does. `table` holds the fitted rows, cleaned."""
    encoding, cleaning, known = model.encoding, model.cleaning, dict[str, dict[str, str]]()

    def stand_ins(name: str) -> dict[str, str]:
        if name not in known:
            column = table[name].as_categorical()
            sizes = zip(column.levels, np.bincount(column.values, cases).tolist(), strict=False)
            known[name] = pseudonyms([label for label, n in sizes if n and is_private(label, n)])
        return known[name]

    def masked(labels: Iterable[str], names: Iterable[str]) -> tuple[str, ...]:
        hidden = {old: new for name in names for old, new in stand_ins(name).items()}
        return tuple(hidden.get(label, label) for label in labels)

    codings, memory = dict(encoding.codings), dict(encoding.evaluator.memory)
    for key, factor in encoding.factors.items():
        if levels := codings[key].levels:
            codings[key] = replace(codings[key], levels=masked(levels, factor.variables))
        for call in (node for node in walk(factor.node) if isinstance(node, Call)):
            learnt = memory[spell(call)] = dict(encoding.evaluator.memory.get(spell(call), {}))
            if learnt.get("levels"):
                learnt["levels"] = masked(learnt["levels"], names_in(call))
            if "reference" in learnt:
                (learnt["reference"],) = masked([learnt["reference"]], names_in(call))

    def renamed(regressor: Regressor) -> Regressor:
        return replace(regressor, name=recoded.name_of(regressor))

    recoded = replace(encoding, codings=codings)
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
        encoding=replace(
            recoded,
            regressors=tuple(map(renamed, encoding.regressors)),
            evaluator=replace(encoding.evaluator, memory={k: v for k, v in memory.items() if v}),
        ),
        aliases=replace(model.aliases, regressors=tuple(map(renamed, model.aliases.regressors))),
        cleaning=replace(cleaning, fills=fills, pooled=pooled),
    )
