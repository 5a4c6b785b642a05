"""Flattens the stretches of a curve whose direction the data do not bear out."""

from dataclasses import replace

import numpy as np

from formsel.methods.auto.candidates import curve_form
from formsel.methods.auto.posterior import Block, Conditional
from formsel.methods.auto.shapes import Curve

_CLEAR_Z = 2.5


def without_wiggles(block: Block, given: Conditional, dispersion: float) -> Block:
    """Flattens the least clear run of rises or of falls, again and again, while any is unclear."""
    while isinstance(shape := block.form.shape, Curve):
        columns, count = block.form.columns, len(shape.knots) - 1 - len(shape.flat)
        covariance = np.linalg.inv(given.information[columns][:, columns] + block.precision)
        rises = (covariance @ given.score[columns])[:count]
        starts = np.flatnonzero(np.diff(rises > 0, prepend=rises[0] <= 0))
        if len(starts) < 2:
            break
        runs = np.split(np.arange(count), starts[1:])
        z = [abs(rises[run].sum()) / abs(covariance[run][:, run].sum()) ** 0.5 for run in runs]
        if min(z) >= _CLEAR_Z * dispersion**0.5:
            break
        flat = tuple(sorted([*shape.flat, *columns[runs[int(np.argmin(z))]].tolist()]))
        form = curve_form(replace(shape, flat=flat), len(given.score))
        block = replace(block, form=form)
    return block
