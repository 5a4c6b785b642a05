"""Minimises a quadratic plus the penalty.

Coordinate descent finds which groups are in. It crawls among near-copies, so where it has not soon
settled, Newton's method on those groups takes over.
"""

from dataclasses import dataclass

import numpy as np

from formsel.support.arrays import Floats, Ints

_SWEEPS, _MOST_ROUNDS, _MOST_HALVINGS = 60, 300, 40
_DAMPING = 1e-12  # of the curvature, so that aliased columns still give a step
_FLAT = 1e-14


@dataclass(frozen=True, eq=False)
class Prices:
    """The penalty on some neighbouring groups of coefficients."""

    widths: Ints
    lasso: Floats
    ridge: Floats

    def minimum(self, curvature: Floats, gradient: Floats, beta: Floats, slack: float) -> Floats:
        """Solves a stack of quadratics, each given by its derivatives at its row of `beta`."""
        from formsel.methods.lasso.sweeps import settles  # numba is slow to import

        ends, beta, gradient = np.cumsum(self.widths), beta.copy(), gradient.copy()
        bounds, moves = self._bounds(curvature, ends), np.empty(beta.shape[1])
        for own, slope, at, bound in zip(curvature, gradient, beta, bounds, strict=True):
            for _ in range(_MOST_ROUNDS):
                if settles(
                    own, slope, at, moves, ends, bound, self.lasso, self.ridge, slack, _SWEEPS
                ):
                    break
                if not self._improves(own, slope, at, ends - self.widths):
                    break
        return beta

    def _bounds(self, curvature: Floats, ends: Ints) -> Floats:
        """Gershgorin's bound on each group's largest curvature."""
        bounds = curvature[:, ends - 1, ends - 1]
        for group in np.flatnonzero(self.widths > 1).tolist():
            own = slice(ends[group] - self.widths[group], ends[group])
            bounds[:, group] = np.abs(curvature[:, own, own]).sum(axis=2).max(axis=1)
        return np.ascontiguousarray(np.maximum(bounds, _FLAT * bounds.max() + 1e-300))

    def _improves(self, curvature: Floats, gradient: Floats, beta: Floats, starts: Ints) -> bool:
        """Takes a Newton step in place, as far as the first group that it would turn round."""
        groups = np.repeat(np.arange(len(starts)), self.widths)
        lengths = np.sqrt(np.add.reduceat(beta**2, starts))
        inside = np.flatnonzero(((lengths > 0) | (self.lasso == 0))[groups])
        if not len(inside):
            return False
        safe, own = np.where(lengths > 0, lengths, np.inf), groups[inside]
        pull, outward = (self.lasso / safe)[own], beta[inside] / safe[own]
        bend = curvature[np.ix_(inside, inside)]
        system = bend + np.diag(self.ridge[own] + _DAMPING * bend.diagonal().max())
        system += pull * (np.eye(len(own)) - (own[:, None] == own) * np.outer(outward, outward))
        step = np.zeros(len(beta))
        slope = gradient[inside] - (pull + self.ridge[own]) * beta[inside]
        step[inside] = np.linalg.solve(system, slope)
        inward = -np.add.reduceat(step * beta, starts) / safe * (self.lasso > 0)
        reach = np.divide(lengths, inward, out=np.full(len(starts), np.inf), where=inward > 0)
        first = int(reach.argmin())
        for halvings in range(_MOST_HALVINGS):
            move = step * min(reach[first], 1) / 2**halvings
            if reach[first] <= 1 and not halvings:
                move[groups == first] = -beta[groups == first]
            # The change in each squared length, without the cancellation of a difference.
            growth = np.add.reduceat(move * (2 * beta + move), starts)
            both = lengths + np.sqrt(np.add.reduceat((beta + move) ** 2, starts))
            price = growth @ (self.lasso / np.maximum(both, 1e-300) + self.ridge / 2)
            shift = curvature @ move
            if move @ (gradient - shift / 2) > price:
                beta += move
                gradient -= shift
                return True
        return False
