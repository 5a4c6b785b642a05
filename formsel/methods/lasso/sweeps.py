"""Block coordinate descent on a penalised quadratic (Friedman, Hastie and Tibshirani 2010).

This loop is all that is compiled, and it calls no array function, so that compiling is brief.
"""

import math

from formsel.support.arrays import Floats, Ints
from formsel.support.jit import compiled


@compiled
def settles(
    curvature: Floats,
    gradient: Floats,
    beta: Floats,
    moves: Floats,
    ends: Ints,
    bounds: Floats,
    lasso: Floats,
    ridge: Floats,
    slack: float,
    most: int,
) -> bool:
    """Sweeps until no move shifts a gradient by `slack`. `beta` and `gradient` change in place.

    `bounds` are at least each group's largest curvature, so that every move lowers the objective.
    `moves` is scratch space.
    """
    for _ in range(most):
        largest, start = 0.0, 0
        for group in range(len(ends)):
            end, bound, squares, shrink = ends[group], bounds[group], 0.0, 0.0
            for at in range(start, end):
                pull = bound * beta[at] + gradient[at]
                squares += pull * pull
            # The margin keeps out a group whose pull equals its price but for rounding.
            if math.sqrt(squares) > lasso[group] * (1 + 1e-11):
                shrink = (1 - lasso[group] / math.sqrt(squares)) / (bound + ridge[group])
            for at in range(start, end):
                moves[at] = (bound * beta[at] + gradient[at]) * shrink - beta[at]
            for at in range(start, end):
                move = moves[at]
                if move != 0:
                    beta[at] += move
                    if bound * abs(move) > largest:
                        largest = bound * abs(move)
                    for other in range(len(gradient)):
                        gradient[other] -= move * curvature[at, other]
            start = end
        if largest <= slack:
            return True
    return False
