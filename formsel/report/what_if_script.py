"""The script of the "What if?" section, and its data in the form that it reads."""

import base64
import hashlib
import json
import math
from functools import cache
from typing import Any

import numpy as np
from markupsafe import Markup

from formsel.results.what_if import Control, WhatIf
from formsel.support.arrays import Floats
from formsel.support.paths import TEMPLATES
from formsel.support.rounding import significant

_FIGURES = 11
_FIRST_LETTER = ord("A")


@cache
def script() -> Markup:
    return Markup((TEMPLATES / "what_if.js").read_text(encoding="utf-8"))


def script_hash() -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(script().encode()).digest()).decode()}"


def as_json(data: Any) -> Markup:
    """Escapes every `<`, without which no text can end the block or open a comment in it."""
    return Markup(json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"))


def control_data(control: Control) -> dict[str, Any]:
    data: dict[str, Any] = {
        "count": len(control.values),
        "start": control.start,
        "listed": control.listed,
        "pieces": [each.tolist() for each in control.pieces],
        "rare_edges": np.flatnonzero(np.diff(control.is_rare, prepend=False)).tolist(),
        "group_starts": control.group_starts.tolist(),
    }
    if control.step is not None:
        data |= {
            "low": control.values[0],
            "step": control.step,
            "is_date": control.variable.is_date,
        }
    if control.by_date is not None:
        letters = (control.by_date + _FIRST_LETTER).astype(np.uint8).tobytes().decode()
        data |= {"date": control.date, "by_date": letters}
    if (fill := control.fill) is not None:
        data["fill"] = {
            "donors": [(at, None if x is None else x.tolist()) for at, x in fill.donors],
            "optional": fill.optional,
            "weights": [_rounded(row, _FIGURES + 2) for row in fill.weights],
            "is_logged": fill.is_logged,
        }
    return data


def model_data(found: WhatIf) -> dict[str, Any]:
    model = found.predictor
    return {
        "tables": [
            {"sides": at, "shape": x.shape, "values": _entries(x)} for at, x in model.tables
        ],
        "features": model.features,
        "at_start": model.at_start,
        "slopes": _rounded(model.slopes, _FIGURES + 2),
        "root": [_packed(row[at:]) for at, row in enumerate(model.root)],
        "variance_at_start": model.variance_at_start,
        "variances": _rounded(model.variances),
        "critical": model.critical,
        "relations": [
            (at_start, _nonzero(weights), tolerance, slope)
            for at_start, weights, tolerance, slope in model.relations
        ],
        "tied": model.tied,
        "steps": model.steps,
        "rivals": [_rounded(each, _FIGURES + 2) for each in model.rivals],
        "combinations": [
            (first, second, base64.b64encode(np.packbits(is_rare).tobytes()).decode())
            for first, second, is_rare in found.combinations
        ],
    }


def _nonzero(weights: Floats) -> list[tuple[int, float]]:
    return [(int(at), weights[at]) for at in np.flatnonzero(weights)]


def _packed(values: Floats) -> str:
    """Keeps the first six bytes of each number, which hold 11 figures in half the room of text."""
    kept = np.ascontiguousarray(values, ">f8").view(np.uint8).reshape(-1, 8)[:, :6]
    return base64.b64encode(kept.tobytes()).decode()


def _entries(values: Floats) -> list[float | None]:
    """Keeps more figures where the values, of which the largest is 1, are close together."""
    spread = float(np.ptp(finite)) if (finite := values[np.isfinite(values)]).size else 0
    return _rounded(values.ravel(), _FIGURES + math.ceil(-math.log10(min(spread or 1, 1))))


def _rounded(values: Floats, figures: int = _FIGURES) -> list[float | None]:
    numbers = (significant(each, figures) for each in values.tolist())
    return [(int(x) if x in (0, 1) else x) if math.isfinite(x) else None for x in numbers]
