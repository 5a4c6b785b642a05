"""Made-up tables with a planted segment, or with a known gap behind a confounder."""

import numpy as np
import pandas as pd
from scipy import special

PLANTED = {"x1", "g"}
GAP = 0.3


def candidates(rng, rows):
    frame = pd.DataFrame(rng.standard_normal((rows, 6)), columns=[f"x{j}" for j in range(1, 7)])
    return frame.assign(g=rng.choice(list("abc"), rows), h=rng.choice(list("uvwxyz"), rows))


def planted(seed, rows=4_000):
    """The rate is 10%, and 30% in the 5% of rows where x1 > 1 and g is 'b'."""
    rng = np.random.default_rng(seed)
    frame = candidates(rng, rows)
    return frame.assign(
        y=1 * (rng.random(rows) < np.where(frame.eval("x1 > 1 & g == 'b'"), 0.3, 0.1))
    )


def unrelated(seed, kind, rows=600):
    """The outcome has nothing to do with any candidate."""
    rng = np.random.default_rng(seed)
    frame = candidates(rng, rows)
    if kind == "units":  # half of the columns, and most of the noise, belong to the customer
        customer = np.arange(rows) // 10
        shared = frame[["x1", "x2", "x3", "g"]].iloc[customer].reset_index(drop=True)
        y = rng.standard_normal(rows)[customer] + frame.pop("x6") / 2
        return frame.assign(**shared, customer=customer, y=y)
    draws = {
        "normal": rng.standard_normal(rows),
        "yes/no": 1 * (rng.random(rows) < 0.1),
        "skewed": rng.lognormal(0, 1.5, rows),
    }
    return frame.assign(y=draws[kind])


def confounded(seed, kind="number", rows=400):
    """`z` all but decides the group, and is too weak to be kept for the outcome.

    It also gives the true gap, which for a yes/no outcome is in percentage points.
    """
    rng = np.random.default_rng(seed)
    frame = candidates(rng, rows)
    unit = np.arange(rows) // 5 if kind == "units" else np.arange(rows)
    z, chance, noise = rng.standard_normal((3, rows))[:, unit]
    frame["z"] = z
    if kind == "factor":
        frame["z"] = pd.cut(z, [-9, -1, -0.4, 0, 0.4, 1, 9], labels=list("pqrstu")).astype(str)
        z = pd.Series(z).groupby(frame.z).transform("mean").to_numpy()
    is_b = z + chance / 2 > 0
    frame["group"] = np.where(is_b, "b", "a")
    if kind == "yes/no":
        rest = frame.x1 + 0.25 * z
        truth = 100 * np.mean(special.expit(rest + GAP) - special.expit(rest))
        return frame.assign(y=1 * (rng.random(rows) < special.expit(rest + GAP * is_b))), truth
    if kind == "units":
        frame["customer"], noise = unit, (noise + rng.standard_normal(rows)) / 2**0.5
    return frame.assign(y=frame.x1 + 0.12 * z + GAP * is_b + noise), GAP
