"""What a model predicts, and how rows give its values."""

from dataclasses import dataclass

import numpy as np

from formsel.chunks.summaries import Extent
from formsel.data.column import Column
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.design.values import Basis
from formsel.families.base import Family
from formsel.formula.syntax import Node
from formsel.support.arrays import Floats


@dataclass(frozen=True)
class Outcome:
    node: Node
    family: Family
    event: str | None = None
    """The label of the class that is modelled, where the response has two."""
    trials: Node | None = None
    """The divisor of `events / trials`."""
    class_sizes: tuple[int, int] | None = None
    """The rows where the response is zero, and the others, if it is yes/no or mostly zero."""
    extent: Extent | None = None
    """The range of a response that is an amount."""
    is_whole: bool = False
    is_stated: bool = False
    """Whether the formula must name the family, as in `gamma(price) ~`."""

    def values(self, table: Table, evaluator: Evaluator) -> tuple[Floats, Floats | None]:
        """Gives the response as numbers and, for events out of trials, the trials."""
        value = evaluator.column(self.node, table)
        if isinstance(value, Basis):
            trials = value.matrix.sum(axis=1)
            return value.matrix[:, 0] / trials, trials
        if self.event is not None:
            classes = value.as_categorical()
            is_event = [level.casefold() == self.event.casefold() for level in classes.levels]
            return np.isin(classes.values, np.flatnonzero(is_event), kind="sort") * 1.0, None
        divisor = None if self.trials is None else evaluator.column(self.trials, table)
        return value.numbers(), divisor.numbers() if isinstance(divisor, Column) else None
