"""A chosen model's coefficients and their uncertainty."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from formsel.errors import FitError
from formsel.solvers.linear import LeastSquares
from formsel.support.arrays import Floats, Ints
from formsel.support.linalg import orthonormal


@dataclass(frozen=True, eq=False)
class Estimates:
    """The coefficients of centred columns, so that a huge mean costs predictions no digits."""

    centres: Floats
    values: Floats
    """The level at the centres, if there is an intercept, and then the slopes."""
    root: Floats
    """The covariance of `values` is `root @ root.T`."""
    dispersion: float
    test_df: float
    """The degrees of freedom of the t tests, which are infinite if the dispersion is known."""

    @property
    def has_intercept(self) -> bool:
        return len(self.values) > len(self.centres)

    @property
    def slopes(self) -> Floats:
        return self.values[int(self.has_intercept) :][: len(self.centres)]

    @property
    def equations(self) -> int:
        """With more than one, `linear` is no sum over columns, and `slopes` are only typical."""
        return 1

    @property
    def all_slopes(self) -> Floats:
        """The slopes, with a column for each equation."""
        return self.slopes[:, None]

    def positions(self, columns: Ints) -> Ints:
        """Gives the positions of these columns' slopes among `values`."""
        starts = (len(self.centres) + 1) * np.arange(self.equations)
        return (starts[:, None] + columns + self.has_intercept).ravel()

    def chords(self, matrix: Floats, origin: Floats) -> Floats:
        """Gives slopes that lead exactly from the origin's linear predictor to each row's."""
        return self.slopes

    def of_slopes(self, changes: Floats) -> Floats:
        """Turns changes in the slopes of a model's quadratic into changes in `values`."""
        return np.pad(changes, ((int(self.has_intercept), 0), (0, 0)))

    @property
    def printed_columns(self) -> Ints:
        """The column of each of the usual coefficients, or -1 for an intercept."""
        return np.arange(-int(self.has_intercept), len(self.centres))

    def rows(self, matrix: Floats) -> Floats:
        """Gives what to multiply `values` by, for these rows of the design."""
        if not self.has_intercept:
            return matrix
        return np.column_stack([np.ones(len(matrix)), matrix - self.centres])

    def gradient(self, matrix: Floats, weights: Floats) -> Floats:
        """Gives the gradient in `values` of a weighted sum of these rows' linear predictors."""
        return weights @ self.rows(matrix)

    def linear(self, matrix: Floats) -> Floats:
        slopes = (matrix - self.centres) @ self.slopes
        return slopes + self.values[0] if self.has_intercept else slopes

    def printed(self) -> Floats:
        """Rows that turn `values` into the usual coefficients, whose intercept is at zero."""
        rows = np.eye(len(self.values))
        if self.has_intercept:
            rows[0, 1:] = -self.centres
        return rows

    def std_errors(self, rows: Floats) -> Floats:
        errors: Floats = np.linalg.norm(rows @ self.root, axis=-1)
        return errors

    def p_values(self, statistics: Floats) -> Floats:
        return 2 * special.stdtr(self.test_df, -np.abs(statistics))

    def critical(self, level: float = 0.95) -> float:
        return float(special.stdtrit(min(self.test_df, 1e15), (1 + level) / 2))


def least_squares_estimates(problem: LeastSquares, columns: Ints) -> tuple[Estimates, float]:
    """Gives the estimates and the residual sum of squares. The columns must be independent."""
    summary, count = problem.summary, len(columns)
    basis, root = orthonormal(problem.x[:, columns]) if count else (problem.x[:, :0], np.eye(0))
    coordinates = problem.y @ basis
    residual = problem.y - basis @ coordinates
    deviance = max(float(residual @ residual), problem.least_deviance)
    root = root / summary.scales[columns, None]
    values = root @ coordinates
    if problem.null_rank:
        values = np.append(summary.means[-1], values)
        root = np.pad(root, ((1, 0), (1, 0)))
        root[0, 0] = summary.weight**-0.5
    residual_df = problem.rows - len(values)
    if residual_df <= 0:  # forced terms can use up the rows of a rerun
        raise FitError(
            f"The model has {len(values)} coefficients and no more rows than that, so its noise "
            "cannot be measured. Require fewer terms, or give it more rows."
        )
    variance = deviance / residual_df
    centres = summary.means[columns]
    return Estimates(centres, values, root * np.sqrt(variance), variance, residual_df), deviance
