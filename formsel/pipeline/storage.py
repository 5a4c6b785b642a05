"""A model as JSON values and back. docs/saved-models.md describes the format."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from formsel.data.cleaning import Cleaning
from formsel.data.column import Kind
from formsel.data.imputation import Imputation
from formsel.data.table import Names
from formsel.design.evaluation import Evaluator
from formsel.design.response import ResponseScale
from formsel.design.spec import FactorLevels, ModelSpec, Regressor
from formsel.design.terms import Factor, Term, bind
from formsel.families import family_named
from formsel.families.joint import JointFamily
from formsel.formula.parser import parse_expression
from formsel.formula.syntax import Call, Node, spell, walk
from formsel.pipeline.estimability import Aliases
from formsel.pipeline.model import Model
from formsel.pipeline.spread import Spread
from formsel.solvers.estimates import Estimates
from formsel.solvers.joint.estimates import JointEstimates

_ALIAS_VECTORS = ("centres", "spreads", "slopes")


def to_record(model: Model) -> dict[str, Any]:
    spec, estimates = model.spec, model.estimates
    factors = [*spec.factors.values(), *model.offsets]
    position = {key: index for index, key in enumerate(spec.factors)}
    aliases = model.aliases

    def listed(regressors: Iterable[Regressor]) -> list[dict[str, Any]]:
        return [
            {**asdict(each), "parts": [(position[key], index) for key, index in each.parts]}
            for each in regressors
        ]

    return {
        "response": model.response.place.text,
        "scale": asdict(model.scale),
        "family": {"name": model.family.name, "theta": None, **asdict(model.family)},
        "states_family": model.states_family,
        "spread": model.spread and asdict(model.spread),
        "event": model.event,
        "columns": {name: kind.value for name, kind in model.kinds.items()},
        "extents": model.extents,
        "missing": model.missing_rule,
        **asdict(model.cleaning),
        "factors": [
            {"text": factor.text, **asdict(spec.factor_levels[key])}
            for key, factor in spec.factors.items()
        ],
        "learnt": spec.evaluator.only([factor.node for factor in factors]).memory,
        "intercept": spec.intercept,
        "terms": [[position[factor.key] for factor in term.factors] for term in spec.terms],
        "offsets": [offset.text for offset in model.offsets],
        "regressors": listed(spec.regressors),
        "centres": estimates.centres.tolist(),
        "values": estimates.values.tolist(),
        "covariance_root": estimates.root.tolist(),
        "dispersion": estimates.dispersion,
        "test_df": None if math.isinf(estimates.test_df) else estimates.test_df,
        "no_answers": model.no_answers,
        "aliases": {
            "regressors": listed(aliases.regressors),
            **{name: getattr(aliases, name).tolist() for name in _ALIAS_VECTORS},
            "by_level": {key: each.tolist() for key, each in aliases.by_level.items()},
            "relations": [
                [(int(at), float(relation[at])) for at in np.flatnonzero(relation)]
                for relation in aliases.relations.T
            ],
        },
    }


def from_version_1(record: Mapping[str, Any]) -> dict[str, Any]:
    """Adds what version 2 holds, in such a way that no prediction changes."""
    names = Names(record["columns"])
    texts = [*(each["text"] for each in record["factors"]), *record["offsets"]]
    nodes = (node for text in texts for node in walk(bind(parse_expression(text), names)))
    # In version 1, as.numeric() read a factor's labels as numbers.
    by_label = {
        spell(node): {"levels": None}
        for node in nodes
        if isinstance(node, Call) and node.function == "as.numeric"
    }
    aliases: dict[str, list[Any]] = {
        key: [] for key in ("regressors", "relations", *_ALIAS_VECTORS)
    }
    return {"no_answers": {}, "aliases": aliases, **record, "learnt": by_label | record["learnt"]}


def from_record(record: Mapping[str, Any], functions: Mapping[str, Callable[..., Any]]) -> Model:
    """Raises LookupError, TypeError or ValueError on a damaged record."""
    names = Names(record["columns"])

    def parsed(text: str) -> Node:
        return bind(parse_expression(text), names)

    factors = [Factor(parsed(each["text"])) for each in record["factors"]]

    def regressors(listed: list[dict[str, Any]]) -> tuple[Regressor, ...]:
        return tuple(
            Regressor(**{**each, "parts": tuple((factors[f].key, at) for f, at in each["parts"])})
            for each in listed
        )

    spec = ModelSpec(
        tuple(Term(tuple(factors[index] for index in term)) for term in record["terms"]),
        record["intercept"],
        {
            factor.key: FactorLevels(
                tuple(each["levels"]),
                tuple(each["shares"]),
                each["width"],
                *(tuple(each.get(name, ())) for name in ("names", "effects", "variances")),
            )
            for factor, each in zip(factors, record["factors"], strict=True)
        },
        regressors(record["regressors"]),
        Evaluator(functions, record["learnt"]),
    )
    scale = record["scale"]
    given = {k: v for k, v in record["family"].items() if v is not None}
    family = family_named(given.pop("name"))(**{k: _frozen(v) for k, v in given.items()})
    if family.link not in family.links:
        raise ValueError(f"unknown link {family.link!r}")
    count = len(spec.regressors) + spec.intercept
    if isinstance(family, JointFamily):
        count = len(family.to_values(len(spec.regressors)))
    estimates = Estimates(
        np.array(record["centres"], dtype=float).reshape(len(spec.regressors)),
        np.array(record["values"], dtype=float).reshape(count),
        np.array(record["covariance_root"], dtype=float).reshape(count, count),
        float(record["dispersion"]),
        float(record["test_df"] or math.inf),
    )
    if isinstance(family, JointFamily):
        estimates = JointEstimates(**vars(estimates), family=family)
    aliased = record["aliases"]
    relations = np.zeros((len(spec.regressors), len(aliased["regressors"])))
    for relation, parts in zip(relations.T, aliased["relations"], strict=True):
        relation[[at for at, _ in parts]] = [weight for _, weight in parts]
    vectors = {name: np.array(aliased[name], dtype=float) for name in _ALIAS_VECTORS}
    by_level = {key: np.array(x, dtype=float) for key, x in aliased.get("by_level", {}).items()}
    return Model(
        parse_expression(record["response"]),
        ResponseScale(scale["label"], tuple(map(tuple, scale["steps"])), scale["smearing"]),
        family,
        record["event"],
        spec,
        tuple(Factor(parsed(text)) for text in record["offsets"]),
        {name: Kind(kind) for name, kind in record["columns"].items()},
        record["missing"],
        Cleaning(
            record["fills"],
            {name: tuple(rare) for name, rare in record["pooled"].items()},
            {
                name: Imputation.of_record(each)
                for name, each in record.get("imputations", {}).items()
            },
        ),
        estimates,
        {name: (float(low), float(high)) for name, (low, high) in record["extents"].items()},
        Aliases(
            regressors(aliased["regressors"]), relations=relations, by_level=by_level, **vectors
        ),
        {name: tuple(codes) for name, codes in record["no_answers"].items()},
        record.get("states_family", False),
        Spread(**record["spread"]) if record.get("spread") else None,
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
