"""Checks a peer's answer against ours. An answer maps names to numbers or lists of labels."""

import numpy as np

from tests.samples import key

DIFFERENT = "DIFFERENT"
_TOLERANCE = 1e-7  # R's glm stops at a relative change of 1e-8


def of_selection(fit):
    signs = {"enter": "+", "remove": "-"}
    return {
        "deviance": fit.metrics["deviance"],
        "kept": fit.kept,
        "steps": [signs[step.action] + key(step.term) for step in fit.steps.itertuples()],
        **{name: fit.metrics.get(name) for name in ("aic", "bic", "proven")},
    }


def exact(ours, theirs, tolerance=_TOLERANCE):
    """All that the peer says must match, and it must say something."""
    if not theirs:
        return f"{DIFFERENT}: no answer"
    wrong = [
        name
        for name, value in theirs.items()
        if name not in ours or not _matches(name, ours[name], value, tolerance)
    ]
    return f"{DIFFERENT} {', '.join(wrong)}" if wrong else f"same {', '.join(theirs)}"


def heuristic(ours, theirs):
    """The peer gives one score. It may fall short of ours, but cannot beat a proven best."""
    ((name, value),) = theirs.items()
    if _matches(name, ours[name], value, _TOLERANCE):
        return f"reaches our {name}"
    if value < ours[name] and ours.get("proven"):
        return f"{DIFFERENT}: it beats a proven {name}"
    return f"{name} {'higher' if value > ours[name] else 'lower'} by {abs(value - ours[name]):.3g}"


def yardstick(ours, theirs):
    return "another job, as a yardstick"


def _matches(name, ours, theirs, tolerance):
    if name in ("kept", "terms"):
        return sorted(map(key, ours)) == sorted(map(key, theirs))
    if name == "steps":
        return ours == [step[0] + key(step[1:]) for step in theirs]
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    return ours.shape == theirs.shape and bool(
        np.abs(ours - theirs).max() <= tolerance * np.abs(ours).max()
    )
