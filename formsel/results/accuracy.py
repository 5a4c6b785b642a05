"""How well a model predicted rows that it had not seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from formsel.results.messages import Message, Response
from formsel.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Fifths:
    """Unseen rows in groups of about equal size, from the lowest prediction to the highest."""

    cases: Floats
    predicted: Floats
    actual: Floats
    miss: Floats
    """The median."""
    lowest: Floats
    highest: Floats


class Binned(NamedTuple):
    """One quantity within groups of another, so that a chart shows no single row."""

    centres: Floats
    means: Floats
    lows: Floats
    """The 10th percentile of each group."""
    highs: Floats
    """The 90th percentile of each group."""


def quoted_miss(measures: Mapping[str, Any]) -> tuple[str, float, float]:
    """Gives the median miss and its baseline, or the RMSE where ties make medians meaningless."""
    if measures["typical_miss"] < measures["baseline_typical_miss"] or measures["r2"] <= 0:
        return "typical", measures["typical_miss"], measures["baseline_typical_miss"]
    return "overall", measures["rmse"], measures["baseline_rmse"]


def ranged_accuracy_message(measures: Mapping[str, Any]) -> Message:
    accuracy, ends = accuracy_message(measures), ("low", "high")
    if "auc" in measures:
        limits: dict[str, Any] = {end: f"{100 * measures[f'auc_{end}']:.0f}" for end in ends}
    elif quoted_miss(measures)[0] == "typical":
        limits = {end: Response(measures[f"typical_miss_{end}"], 3) for end in ends}
    else:
        return accuracy
    return Message("accuracy.likely", accuracy=accuracy, **limits)


def accuracy_message(measures: Mapping[str, Any]) -> Message:
    if "auc" in measures:
        return Message("accuracy.pairs", right=f"{100 * measures['auc']:.0f}")
    kind, miss, plain = quoted_miss(measures)
    return Message(f"accuracy.{kind}", miss=Response(miss), plain=Response(plain))
