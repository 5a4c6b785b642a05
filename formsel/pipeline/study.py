"""A formula bound to a table: the rows and candidate terms that every run shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.data.dataset import Dataset
from formsel.data.dependence import Dependence, unit_codes
from formsel.data.doubts import MOST_DOUBTED_ROWS, Doubt, Target, doubts
from formsel.data.missing import MissingRule, MissingValues
from formsel.data.no_answers import Codes, stated
from formsel.data.screen import Unusable
from formsel.data.splitter import FOLDS, Splitter
from formsel.data.table import Names, Table, spaced
from formsel.design.evaluation import Evaluator
from formsel.design.terms import Expansion, Term, margins
from formsel.errors import listing
from formsel.families.joint import JointFamily
from formsel.formula.plan import Plan
from formsel.formula.syntax import Name, Node, names_in
from formsel.methods.all_in import AllIn
from formsel.methods.base import Method, SubsetMethod
from formsel.options.analysis import Options
from formsel.pipeline.offsets import total_offset
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.rows import Rows
from formsel.search.space import Space
from formsel.support.arrays import Ints, Mask
from formsel.support.caching import cached_property

UNIT, TIME = "(unit)", "(time)"
"""The columns that hold the dependence which was found."""
_CLASSIC_DUMMIES, _SHAPED_DUMMIES, _REFITTED_DUMMIES = 5_000, 750, (250, 1_500)
_MOST_PRODUCTS = 2e10  # rows times columns squared


@dataclass(frozen=True, eq=False)
class Study:
    plan: Plan
    options: Options
    source: Dataset
    outcome: Outcome
    expansion: Expansion
    space: Space
    rows: Rows
    """The rows that the models are fitted to."""
    rows_read: Chunks[Table]
    missing_rule: MissingRule
    gaps: tuple[MissingValues, ...]
    roles: dict[str, str]
    """The column that serves each of the options that name one, such as weights."""
    zero_weight_rows: int
    held_out: dict[str, Unusable]
    no_answers: Codes
    sampling_unit: float | None
    """What sampling weights are multiplied by, if there are any."""
    witnesses: tuple[str, ...]
    """The columns outside the model that may tell which rows belong together."""
    dependence: Dependence | None = None
    """It is None until some fit's residuals have been looked at."""
    confounders: tuple[str, ...] | None = None
    """The labels of the terms that are forced because they predict the focus, once sought."""

    @property
    def notes(self) -> list[str]:
        """Sentences on what was left out of the table, or read as other than it stands."""
        pilot, labels = self.rows.pilot, self.source.value_labels
        by_label = {
            name: labels[name].no_answers
            for name, column in pilot.columns.items()
            if name in labels and labels[name].no_answers and not column.kind.has_levels
        }
        codes = {**by_label, **self.no_answers}
        return [*self.source.notes, *(stated(n, each, pilot[n].kind) for n, each in codes.items())]

    @property
    def method(self) -> Method:
        return self.plan.method

    @property
    def response(self) -> Node:
        return self.outcome.node

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.expansion.terms

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The columns that the candidate terms use."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.variables))

    def variables_of(self, chosen: Mask) -> set[str]:
        """Gives the columns that the chosen terms use."""
        return {name for term in compress(self.terms, chosen) for name in term.variables}

    @property
    def focus(self) -> str | None:
        """The column in question, whose own terms are forced."""
        return None if self.options.focus is None else self.names.find(self.options.focus)

    @cached_property
    def required(self) -> Mask:
        """The terms that the author forced, by `keep=` or `focus=`."""
        added = [term.label in (self.confounders or ()) for term in self.terms]
        return np.asarray(self.space.forced & ~np.array(added, dtype=bool))

    @property
    def entries(self) -> list[str]:
        return list(dict.fromkeys(term.entry for term in self.terms))

    @property
    def may_choose_family(self) -> bool:
        return self.options.family == "auto" and self.options.link is None

    @property
    def absorbable(self) -> list[str]:
        """The variables that may do without dummies, if they have many levels."""
        may = self.method.absorbs and not self.outcome.family.is_joint
        return [name for name in self.variables if name != self.focus] if may else []

    @property
    def most_dummies(self) -> int:
        """The limit on the columns of the factors that have many levels and are not absorbed.

        The lasso and the joint families multiply those columns over all the rows many times.
        """
        family = self.outcome.family
        if not family.is_joint and self.method.absorbs:
            return _CLASSIC_DUMMIES
        if not family.is_joint and not isinstance(self.method, SubsetMethod):
            return _SHAPED_DUMMIES
        most = int(np.clip(math.sqrt(_MOST_PRODUCTS / max(len(self.rows), 1)), *_REFITTED_DUMMIES))
        return most // (family.equations if isinstance(family, JointFamily) else 1)

    @cached_property
    def names(self) -> Names:
        return Names(self.source.names)

    @cached_property
    def other_roles(self) -> dict[str, str]:
        """What each column that is neither response nor candidate is used for."""
        offsets = names_in(*(offset.node for offset in self.expansion.offsets))
        return dict.fromkeys(offsets, "offset") | {
            name: role for role, name in self.roles.items() if name not in self.variables
        }

    @cached_property
    def doubts(self) -> list[Doubt]:
        nodes = [factor.node for term in self.terms for factor in term.factors]
        bare = {node.name for node in nodes if isinstance(node, Name)}
        table, evaluator = self.rows.drawn, Evaluator(self.options.functions)
        table = table.take(spaced(np.arange(len(table)), MOST_DOUBTED_ROWS))
        y, exposure = self.outcome.values(table, evaluator)
        total = y if exposure is None else y * exposure
        if (offset := total_offset(self.expansion.offsets, table, evaluator)) is not None:
            is_log = self.outcome.family.link_function.is_multiplicative
            y, exposure = (y / np.exp(offset), np.exp(offset)) if is_log else (y - offset, offset)
        elif exposure is None and len(targets := names_in(self.response)) == 1:
            y = table[targets[0]].numbers() if self.outcome.event is None else y
        target = Target(listing(names_in(self.response)), y, total, exposure)
        return doubts(table, self.variables, bare, target)

    def with_only(self, terms: Sequence[Term]) -> "Study":
        """Gives a study of the same rows, with an intercept and these terms all fitted."""
        return replace(
            self,
            plan=replace(self.plan, method=AllIn()),
            options=replace(self.options, focus=None),
            expansion=Expansion(tuple(terms), True, self.expansion.offsets),
            space=Space.of(margins(terms), (), None),
        )

    def by(self, method: Method) -> "Study":
        """Gives the same rows and candidates, to be searched by another method."""
        space = replace(self.space, max_terms=len(self.space))
        space = space if method.max_terms is None else self.space
        return replace(self, plan=replace(self.plan, method=method), space=space)

    def on(self, chunks: Chunks[Table], count: int) -> "Study":
        return replace(self, rows=Rows(chunks, count, self.options.seed))

    @property
    def group(self) -> str | None:
        """The column whose rows belong together, and so are held out or drawn together."""
        return self.roles.get("group", self.cluster)

    @property
    def cluster(self) -> str | None:
        """The column within whose values the errors may be correlated."""
        found = self.dependence or Dependence()
        is_found = found.units is not None or found.groups_copies
        return self.roles.get(
            "cluster",
            UNIT if is_found else self.roles.get("group") if self.options.dependence else None,
        )

    @property
    def serial(self) -> str | None:
        """The column of times, if the errors of neighbouring ones are correlated."""
        return TIME if self.dependence and self.dependence.time else None

    @property
    def splitter(self) -> Splitter:
        options, is_stratified = self.options, self.outcome.family.predicts_probability
        time = self.roles.get("time", self.serial if self.group is None else None)
        return Splitter(options.folds or FOLDS, options.seed, is_stratified, self.group, time)

    @cached_property
    def groups(self) -> Ints | None:
        """The group of each of the rows drawn. Every split of the rows keeps these whole."""
        return (
            None if self.group is None and self.serial is None else self.groups_in(self.rows.drawn)
        )

    def groups_in(self, table: Table) -> Ints | None:
        if self.group is not None:
            return unit_codes(table[self.group])
        return None if self.serial is None else self.stretches_in(table)

    def stretches_in(self, table: Table) -> Ints:
        """In a series, stretches of time stand in for groups (Carlstein 1986)."""
        periods = unit_codes(table[TIME])
        return np.asarray(periods // math.isqrt(periods.max() + 1))
