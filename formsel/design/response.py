"""The way back from a transformed response to its own units."""

import math
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Literal, Self

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.chunks.summaries import Average, Extent
from formsel.data.column import Column
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.formula.syntax import Call, Chain, Node, Unary, label_in, names_in, spell
from formsel.support.arrays import Floats

Step = tuple[Literal["add", "multiply", "power", "exp", "log"], float]

_LARGEST_LOG = 600  # so that sums of exponentials do not overflow
_TOTAL_TOLERANCE = 0.02
_MOST_FROM_ONE_ROW = 0.02  # of the total, for a prediction that is above every actual value
_UNDO: dict[str, tuple[Step, ...]] = {
    "I": (),
    "log": (("exp", 0),),
    "log2": (("multiply", math.log(2)), ("exp", 0)),
    "log10": (("multiply", math.log(10)), ("exp", 0)),
    "log1p": (("exp", 0), ("add", -1)),
    "sqrt": (("power", 2),),
    "exp": (("log", 0),),
}


@dataclass(frozen=True, eq=False)
class ResponseResiduals:
    """Residuals on the model's scale."""

    values: Floats
    fitted: Floats
    weights: Floats | None

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class ResponseScale:
    label: str
    """What is left of the response once its transforms are undone: `y` for `log(y)`."""
    steps: tuple[Step, ...] = ()
    smearing: float | None = None
    """Turns the typical value into the mean (Duan 1983): a factor after an exponential, a sum
    after a square. Other transforms have no dependable mean and give the typical value."""

    @classmethod
    def of(cls, node: Node, rows: Chunks[Table], pilot: Table, evaluator: Evaluator) -> Self:
        """Peels off the transforms that can be undone. `pilot` is one of the rows."""
        steps: list[Step] = []
        while (layer := _outer_layer(node, pilot, evaluator)) is not None:
            inner, inverse = layer
            # A power or a root loses the sign, so it cannot be undone for values below zero.
            loses_sign = any(kind == "power" and abs(by) != 1 for kind, by in inverse)
            negatives = partial(_negatives, evaluator, inner)
            if loses_sign and rows.only(names_in(inner)).gather(negatives):
                break
            node = inner
            steps.extend(inverse)
        return replace(cls.as_it_is(node), steps=tuple(steps))

    @classmethod
    def as_it_is(cls, node: Node) -> Self:
        return cls(label_in(node))

    @property
    def is_logarithmic(self) -> bool:
        return self._bend is not None and self.steps[self._bend][0] == "exp"

    @property
    def is_proportional(self) -> bool:
        """Whether predictions are positive and a term multiplies them, so gaps are percentages."""
        later = self.steps[(self._bend or 0) + 1 :]
        return self.is_logarithmic and all(kind == "multiply" and by > 0 for kind, by in later)

    @property
    def _bend(self) -> int | None:
        """The position of the first step that is not linear."""
        curved = (at for at, step in enumerate(self.steps) if step[0] not in ("add", "multiply"))
        return next(curved, None)

    def smeared(self, residuals: Chunks[ResponseResiduals]) -> Self:
        if self._bend is None:
            return self
        stretch = math.prod(by for kind, by in self.steps[: self._bend] if kind == "multiply")
        if self.is_logarithmic:
            return replace(self, smearing=_smearing_factor(residuals, stretch))
        if self.steps[self._bend] == ("power", 2):
            squares = residuals.gather(lambda each: Average.of(each.values**2, each.weights))
            return replace(self, smearing=squares.value * stretch**2)
        return self

    def restore(self, values: Floats, mean: bool = False) -> Floats:
        """Gives values in the response's own units.

        With `mean`, it allows for the errors' spread.
        """
        with np.errstate(all="ignore"):
            if not mean or self.smearing is None or self._bend is None:
                return reduce(_apply, self.steps, values)
            values = reduce(_apply, self.steps[: self._bend + 1], values)
            values = values * self.smearing if self.is_logarithmic else values + self.smearing
            return reduce(_apply, self.steps[self._bend + 1 :], values)


def _smearing_factor(residuals: Chunks[ResponseResiduals], stretch: float) -> float:
    """Gives Duan's factor, moved as far as it takes for the predictions to add up to the total.

    Duan's alone assumes that the errors are alike at every prediction. One large miss on a tiny
    prediction can double it, while the ratio of the totals (Snowdon 1991) barely moves.
    """

    def exponential(logs: Floats) -> Floats:
        return np.asarray(np.exp(np.minimum(stretch * logs, _LARGEST_LOG)))

    def sums(chunk: ResponseResiduals) -> tuple[Average, Average, Extent, int]:
        actual = exponential(chunk.fitted + chunk.values)
        duan = Average.of(exponential(chunk.values), chunk.weights)
        return duan, Average.of(actual, chunk.weights), Extent.of(actual), len(chunk)

    duan, actual, extent, rows = residuals.gather(sums)
    # A line that is carried far beyond the data must not shrink every other prediction.
    most = max(extent.high, _MOST_FROM_ONE_ROW * rows * actual.value)
    predicted = residuals.gather(
        lambda chunk: Average.of(np.minimum(exponential(chunk.fitted), most), chunk.weights)
    )
    # Measured from the lowest value, so that the 1 in log1p() does not widen the tolerance.
    slack = _TOTAL_TOLERANCE * (actual.value - extent.low)
    low, high = ((actual.value + side) / predicted.value for side in (-slack, slack))
    return min(max(duan.value, low), high)


def _negatives(evaluator: Evaluator, node: Node, table: Table) -> int:
    value = evaluator.column(node, table)
    return int((value.values < 0).sum()) if isinstance(value, Column) else len(table)


def _apply(values: Floats, step: Step) -> Floats:
    kind, by = step
    if kind == "add":
        return values + by
    if kind == "multiply":
        return values * by
    if kind == "power":
        return (values if abs(by) == 1 else np.maximum(values, 0)) ** by
    return np.exp(values) if kind == "exp" else np.log(values)


def _outer_layer(
    node: Node, table: Table, evaluator: Evaluator
) -> tuple[Node, tuple[Step, ...]] | None:
    """Gives the expression under the outermost transform and the steps that undo it, if any do."""

    def fixed(part: Node) -> float | None:
        value = evaluator.value(part, table)
        return value if isinstance(value, float) else None

    match node:
        case Call(function=name) if name in evaluator.functions:
            return None
        case Call(function=name, arguments=(inner,)) if name in _UNDO:
            return inner, _UNDO[name]
        case Call(function="log", arguments=(one, other)):
            if base := fixed(other if node.subject is one else one):
                return node.subject, (("multiply", math.log(base)), ("exp", 0))
        case Call(function="scale"):
            learnt = evaluator.memory[spell(node)]
            return node.subject, (("multiply", learnt["scale"]), ("add", learnt["centre"]))
        case Unary(operator="-"):
            return node.operand, (("multiply", -1),)
        case Chain(operands=(*first, last), operators=(*earlier, symbol)):
            rest = first[0]
            if earlier:
                rest = Chain(rest.place.through(first[-1].place), tuple(first), tuple(earlier))
            if (number := fixed(last)) is not None:
                undo = _undo_on_right(symbol, number)
                return (rest, undo) if undo else None
            if (number := fixed(rest)) is not None:
                undo = _undo_on_left(symbol, number)
                return (last, undo) if undo else None
    return None


def _undo_on_right(symbol: str, number: float) -> tuple[Step, ...]:
    """Gives the steps that undo the likes of `y + 1`, `y / 1000` and `y^2`."""
    if symbol in ("+", "-"):
        return (("add", number if symbol == "-" else -number),)
    if symbol == "/":
        return (("multiply", number),)
    if symbol in ("*", "^") and number:
        return (("multiply" if symbol == "*" else "power", 1 / number),)
    return ()


def _undo_on_left(symbol: str, number: float) -> tuple[Step, ...]:
    """Gives the steps that undo the likes of `100 - y` and `1 / y`."""
    if symbol == "-":
        return ("multiply", -1), ("add", number)
    if symbol == "/":
        return ("power", -1), ("multiply", number)
    return _undo_on_right(symbol, number) if symbol in ("+", "*") else ()
