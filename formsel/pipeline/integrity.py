"""Tells a saved model that has been damaged or edited from a sound one."""

import copy
import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from formsel.data.column import BOOLEAN_LEVELS, Column, Kind
from formsel.data.table import Table
from formsel.design.spec import FactorLevels
from formsel.design.values import Basis
from formsel.errors import FormselError
from formsel.formula.syntax import names_in
from formsel.pipeline.model import Model

_TABLES = {
    "coefficients": ("term", "estimate", "std_error", "p_value", "low", "high"),
    "effects": ("variable", "start", "end"),
    "candidates": ("term", "statistic", "df"),
}


def checksum(record: Mapping[str, Any]) -> str:
    """Ignores layout, the order of keys and whether 1.0 is written 1, as JSON tools do."""
    rest = {key: value for key, value in record.items() if key != "checksum"}
    canonical = json.loads(json.dumps(rest), parse_int=float, parse_float=lambda x: float(x) + 0.0)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()


def require_consistent(model: Model, record: Mapping[str, Any]) -> None:
    """Checks a file that has no checksum against the facts that it states twice.

    Raises ValueError, or whichever error a damaged part gives when it is used.
    """
    spec, estimates, table = model.spec, model.estimates, record["coefficients"]
    rows, metrics, family = estimates.printed(), record["metrics"], model.family
    variables = set(names_in(*(each.node for each in (*spec.factors.values(), *model.offsets))))
    facts = {
        "tables": all(key in record[name] for name, keys in _TABLES.items() for key in keys),
        "metrics": metrics["rows"] > 0 and {"terms", "r2"} <= metrics.keys(),
        "formula": model.formula == record["formula"] and model.event == record["event"],
        "family": {"family": family.name, "link": family.link, **family.parameters}.items()
        <= metrics.items(),
        "columns": variables == model.kinds.keys() >= {*model.extents, *model.cleaning.fills},
        "missing": model.missing_rule in ("drop", "fill", "error")
        and (
            model.missing_rule != "fill"
            or all(_is_filled(model, name) for name in _predictors(model))
        ),
        "levels": all(len(each.levels) == len(each.shares) for each in spec.factor_levels.values())
        and all(isinstance(level, str) for name in model.kinds for level in model.levels_of(name))
        and all(isinstance(name, str) for name in (*model.kinds, *model.cleaning.pooled)),
        "regressors": model.coefficient_names == table["term"]
        and all(each.name == spec.name_of(each) for each in spec.regressors),
        "values": _agree(rows @ estimates.values, table["estimate"]),
        "covariance_root": _agree(estimates.std_errors(rows), table["std_error"]),
        "dispersion": _agree(estimates.dispersion, metrics["dispersion"]),
        "scale": all(
            kind in ("add", "multiply", "power", "exp", "log") for kind, _ in model.scale.steps
        ),
        "learnt": _predicts_without_learning(model),
    }
    for name, holds in facts.items():
        if not holds:
            raise ValueError(f"'{name}' does not agree with the rest")


def _predictors(model: Model) -> set[str]:
    return {name for term in model.spec.terms for name in term.variables}


def _is_filled(model: Model, name: str) -> bool:
    return isinstance(
        model.cleaning.fills[name], str if model.kinds[name].has_levels else float | int
    )


def _agree(found: Any, stated: Any) -> bool:
    stated = np.asarray(stated, dtype=float)
    return bool(np.allclose(found, stated, rtol=1e-6, atol=1e-12 * np.abs(stated).max(initial=0)))


def _predicts_without_learning(model: Model) -> bool:
    """Evaluates each part on made-up rows, which must need nothing that the file lacks."""
    evaluator = model.spec.evaluator
    known = copy.deepcopy(evaluator.memory)
    columns = {}
    for name, kind in model.kinds.items():
        levels = BOOLEAN_LEVELS if kind is Kind.BOOLEAN else tuple(model.levels_of(name)) or ("",)
        low, high = model.extents.get(name, (1, 2))
        values = np.linspace(low + (high - low) / 3, high - (high - low) / 3, 30)
        columns[name] = (
            Column(kind, np.zeros(30, int), levels) if kind.has_levels else Column(kind, values)
        )
    table = Table(columns, np.arange(30))
    for factor in (*model.spec.factors.values(), *model.offsets):
        with suppress(FormselError):  # a made-up value may be outside a function's range
            value = evaluator.column(factor.node, table)
            width = value.matrix.shape[1] if isinstance(value, Basis) else 1
            is_empty = isinstance(value, Column) and value.kind.has_levels and not value.levels
            if is_empty or width != model.spec.factor_levels.get(factor.key, FactorLevels()).width:
                return False
    model.mean(np.ones(1))
    return evaluator.memory == known
