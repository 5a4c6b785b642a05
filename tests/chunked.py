"""An awkward table, and ways to cut it into files and partitions."""

from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from formsel.pipeline.tidy import coefficients
from tests.samples import mixed, with_outcome


def awkward(rows=3_000, seed=0, family="gaussian"):
    """Sorted by its response, with gaps, a huge mean, a counter, and a level only at its end."""
    rng = np.random.default_rng(seed)
    frame = mixed(seed, rows).assign(far=lambda f: 1e9 + (f.y + rng.standard_normal(rows) * 9))
    frame = with_outcome(frame, family, seed).sort_values("y", ignore_index=True)
    frame.loc[rng.random(rows) < 0.1, "a"] = np.nan
    frame.loc[rng.random(rows) < 0.05, "h"] = None
    frame.loc[rows - 40 :, "g"] = "late"
    return frame.assign(row=np.arange(rows), zip=rng.choice([2, 10, 33], rows), same=1)


def cut(frame, pieces=4):
    """Unevenly, with an empty piece in the middle."""
    ends = (np.linspace(0, 1, pieces + 1) ** 1.3 * len(frame)).astype(int).tolist()
    return [frame[start:stop] for start, stop in pairwise(sorted([*ends, ends[2]]))]


def saved(frame, folder, kind="parquet", pieces=4):
    folder.mkdir(exist_ok=True)
    for number, piece in enumerate(cut(frame, pieces), 8):  # so that part-10 follows part-9
        getattr(piece, f"to_{kind}")(folder / f"part-{number}.{kind}", index=False)
    return folder


def assert_same_selection(found, expected):
    assert found.kept == expected.kept
    assert_frame_equal(found.steps, expected.steps, rtol=1e-6, atol=1e-6)
    ours, theirs = (coefficients(fit.model)[["estimate", "std_error"]] for fit in (found, expected))
    assert_frame_equal(ours, theirs, rtol=1e-7, atol=1e-7)
    assert_frame_equal(*(pd.DataFrame([fit.metrics]) for fit in (found, expected)), rtol=1e-8)
    assert_frame_equal(found.gaps, expected.gaps)
