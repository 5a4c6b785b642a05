"""Parsing a formula and expanding it into terms."""

from functools import partial

import formulaic

from tests.benchmarks.internals import expanded_terms
from tests.benchmarks.peers.running import InPython, InR
from tests.benchmarks.races import Heat, race
from tests.benchmarks.workloads import split


def expanding(frame, folder, pattern):
    """`{all}` stands for the sum of the columns."""
    formula = pattern.format(all=" + ".join(split(frame)[0]))
    peers = [
        InPython(
            "formulaic",
            partial(formulaic.Formula, formula),
            lambda found: {"terms": [str(term) for term in found.rhs[1:]]},
        ),
        InR("terms", frame.head(1), {"formula": formula}),
    ]
    work = partial(expanded_terms, formula, list(frame))
    yield Heat(f"`{pattern.format(all='x1 + ...')}`", work, peers, lambda terms: {"terms": terms})


RACES = {
    "formula-short": race("small", expanding, "y ~ x1 * x2 + log(x3) + (x4 + x5 + x6)^2 - x4:x5"),
    "formula-long": race("step-100", expanding, "y ~ {all}"),
    "formula-pairs": race("pairs-100", expanding, "y ~ ({all})^2"),
}
