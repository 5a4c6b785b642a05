"""The grouped summaries of a model's rows that `diff` needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from formsel.data.pseudonyms import FEWEST_NAMED
from formsel.inference.populations.distribution import MOST_GROUPS, Distribution
from formsel.inference.populations.level import Mean, outcome_mean
from formsel.inference.populations.relation import PartialDependence, Relation
from formsel.pipeline.run import Run
from formsel.results.effects import Effect
from formsel.results.variables import FEWEST_QUOTED
from formsel.support.arrays import Floats

_MOST_DROPPED = 100
_MOST_LEVELS, _MOST_DROPPED_LEVELS, _MOST_DROPPED_GROUPS = 2_000, 50, 12


@dataclass(frozen=True)
class Population:
    mean: Mean
    scale: str
    """That on which the variables' parts come nearest to adding up: identity, log or logit."""
    distributions: dict[str, Distribution]
    """Dropped variables have one too, since the next model may keep them."""
    relations: dict[str, Relation]

    @classmethod
    def of(cls, run: Run, effects: Sequence[Effect], strengths: Floats) -> Self:
        """`strengths` are the candidate terms', by which the likeliest to enter are known."""
        model, table = run.model, run.subsample.table
        offsets = (name for each in model.offsets for name in each.variables)
        kept = dict.fromkeys([*model.spec.subjects, *offsets])
        terms = (run.study.terms[at] for at in np.argsort(-strengths, kind="stable"))
        others = dict.fromkeys(name for term in terms for name in term.subjects)
        dropped = [name for name in others if name not in kept and name in table.columns]
        distributions = {
            name: _distribution(run, name, name in kept)
            for name in (*kept, *dropped[:_MOST_DROPPED])
        }
        quoted = {x.variable.name: (x.main.start, x.main.end) for x in effects if x.main}
        dependence = PartialDependence(run)
        relations = {
            name: dependence.relation(name, distributions[name], quoted.get(name, ()))
            for name in kept
        }
        mean = outcome_mean(run)
        return cls(mean, _scale(run, mean), distributions, relations)

    def led_as(self, other: "Population") -> Self:
        """Keeps one relation of each group of near-copies, that of the other's leader if it can."""
        groups: dict[str, list[str]] = {}
        for name, relation in self.relations.items():
            groups.setdefault(relation.leader or name, []).append(name)
        theirs = {name for name, each in other.relations.items() if each.leader is None}
        names = [next((x for x in rest if x in theirs), name) for name, rest in groups.items()]
        return replace(self, relations={name: self.relations[name] for name in names})

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            Mean(**record["mean"]),
            record["scale"],
            {name: Distribution(**each) for name, each in record["distributions"].items()},
            {name: Relation(**each) for name, each in record["relations"].items()},
        )


def _distribution(run: Run, name: str, is_kept: bool) -> Distribution:
    column, batch = run.subsample.table[name], run.subsample.batch
    if not column.kind.has_levels and len(known := run.model.levels_of(name)) > MOST_GROUPS:
        coded = column.as_categorical()  # as in factor(postcode)
        column = coded if set(coded.levels) <= set(known) else column
    if not column.kind.has_levels:
        most = MOST_GROUPS if is_kept else _MOST_DROPPED_GROUPS
        return Distribution.of_numbers(column, batch, most)
    limits = (FEWEST_NAMED, _MOST_LEVELS) if is_kept else (FEWEST_QUOTED, _MOST_DROPPED_LEVELS)
    return Distribution.of_levels(column, batch, *limits)


def _scale(run: Run, mean: Mean) -> str:
    model = run.model
    if model.family.predicts_probability:
        return "logit"
    multiplies = model.family.link != "identity" or model.scale.is_logarithmic
    is_positive = mean.value > 0 and model.mean(run.subsample.linear).min() > 0
    return "log" if multiplies and is_positive else "identity"
