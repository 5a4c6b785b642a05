"""How well a model predicted rows that it had not seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from formsel.results.messages import Message, Response
from formsel.support.arrays import Floats

_CLEARLY = 0.03  # the gain in accuracy over the commonest class that is worth quoting


@dataclass(frozen=True, eq=False)
class Fifths:
    """Unseen rows in groups of about equal size, from the lowest prediction to the highest."""

    cases: Floats
    predicted: Floats
    actual: Floats
    miss: Floats
    """The median size of a miss in each group."""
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
    """Gives the usual measure with its range, for the analyst."""
    ends = ("low", "high")
    if picks := _first_picks(measures):
        return picks
    if "concordance" in measures:
        shares = {x: f"{100 * measures[f'concordance_{x}']:.0f}" for x in ends}
        return Message(
            "accuracy.concordance", right=f"{100 * measures['concordance']:.0f}", **shares
        )
    if "auc" in measures:
        limits: dict[str, Any] = {end: f"{100 * measures[f'auc_{end}']:.0f}" for end in ends}
        return Message("accuracy.pairs", right=f"{100 * measures['auc']:.0f}", **limits)
    kind, miss, plain = quoted_miss(measures)
    if kind != "typical":
        return Message(
            "accuracy.overall",
            miss=Response(miss, beside=(plain,)),
            plain=Response(plain, beside=(miss,)),
            baseline=baseline_of(measures),
        )
    figures = {"miss": miss, "plain": plain} | {x: measures[f"typical_miss_{x}"] for x in ends}
    slots = {name: Response(each, beside=tuple(figures.values())) for name, each in figures.items()}
    return Message("accuracy.ranged", baseline=baseline_of(measures), **slots)


def accuracy_message(measures: Mapping[str, Any]) -> Message:
    """Gives the measure that a reader can act on, beside its baseline."""
    if "concordance" in measures:
        low, high = (measures["calibration"][at]["actual"] for at in (0, -1))
        ends = {"low": Response(low, beside=(high,)), "high": Response(high, beside=(low,))}
        return Message("accuracy.fifths", **ends)
    if picks := _first_picks(measures):
        return picks
    if "auc" in measures:
        side = "top" if measures["event_rate"] <= 0.5 else "bottom"
        return Message(f"accuracy.{side}_fifth", share=f"{measures[f'{side}_fifth_share']:.0%}")
    kind, miss, plain = quoted_miss(measures)
    if kind != "typical" and measures["top_fifth_mean"] > measures["mean"]:
        # Where most values are alike, as with costs that are mostly zero, a model's use is to rank.
        top, mean = measures["top_fifth_mean"], measures["mean"]
        return Message(
            "accuracy.top_mean",
            top=Response(top, beside=(mean,)),
            overall=Response(mean, beside=(top,)),
        )
    figures = {"miss": Response(miss, beside=(plain,)), "plain": Response(plain, beside=(miss,))}
    return Message(f"accuracy.{kind}", baseline=baseline_of(measures), **figures)


def _first_picks(measures: Mapping[str, Any]) -> Message | None:
    """Where one class is nearly always the likeliest, a model's use is to rank."""
    if "classes" not in measures or measures["accuracy"] < measures["baseline_accuracy"] + _CLEARLY:
        return None
    right, plain = (f"{measures[key]:.0%}" for key in ("accuracy", "baseline_accuracy"))
    return Message("accuracy.classes", right=right, plain=plain)


def baseline_of(measures: Mapping[str, Any]) -> Message:
    return Message(f"accuracy.baselines.{measures['baseline'].replace(' ', '_')}")
