"""The binomial model, for yes/no outcomes and for events out of trials."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from formsel.families.base import Derivatives, Family, Loss, Requirement, Responses
from formsel.support.arrays import Floats


@dataclass(frozen=True)
class Binomial(Family):
    title = "Binomial model"
    links = ("logit", "probit", "cloglog")
    requirements = (
        Requirement(
            lambda y: (y >= 0) & (y <= 1),
            "is outside 0 to 1",
            "A binomial response has two values, or is a share: events / trials.",
        ),
    )
    checks = ("calibration", "overdispersion", "separation")
    predicts_probability = True

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def loss(self, y: Floats) -> Loss:
        derivatives = {"logit": _logit, "probit": _probit, "cloglog": _cloglog}[self.link]
        return partial(derivatives, y, _entropy(y))

    def compiled_loss(self, y: Floats) -> Loss:
        if self.link != "logit":
            return self.loss(y)
        return partial(_compiled_logit, np.array(y, float), _entropy(y))

    def saturated(self, responses: Responses) -> float:
        entropy, trials = _entropy(responses.y), responses.trials
        if not np.any(entropy):
            return 0.0
        events = trials * responses.y
        choose = -special.betaln(events + 1, trials - events + 1) - np.log1p(trials)
        return float(-2 * responses.weights @ np.where(entropy > 0, choose / trials - entropy, 0))

    def to_statsmodels(self, families: Any, link: Any) -> Any:
        return families.Binomial(link, check_link=False)


def _entropy(y: Floats) -> Any:
    return 0.0 if ((y == 0) | (y == 1)).all() else special.entr(y) + special.entr(1 - y)


def _logit(y: Floats, entropy: Any, eta: Floats) -> Derivatives:
    odds = np.exp(-np.abs(eta))  # of the less likely class
    total = 1 + odds
    rarer = odds / total
    miss = y - ~np.signbit(eta)  # against the likelier class
    half_deviance = np.log(total) - miss * eta - entropy
    return Derivatives(half_deviance, miss + np.copysign(rarer, eta), rarer / total)


def _compiled_logit(y: Floats, entropy: Any, eta: Floats) -> Derivatives:
    from formsel.support.logistic import logistic_loss

    loss, score, curvature = (np.empty(len(y)) for _ in range(3))
    logistic_loss(y, eta, loss, score, curvature)
    return Derivatives(loss - entropy if np.ndim(entropy) else loss, score, curvature)


def _probit(y: Floats, entropy: Any, eta: Floats) -> Derivatives:
    log_slope = -(eta**2 + np.log(2 * np.pi)) / 2
    return _from_logs(y, entropy, special.log_ndtr(eta), special.log_ndtr(-eta), log_slope)


def _cloglog(y: Floats, entropy: Any, eta: Floats) -> Derivatives:
    eta = np.clip(eta, -600, 30)
    hazard = np.exp(eta)
    return _from_logs(y, entropy, np.log(-np.expm1(-hazard)), -hazard, eta - hazard)


def _from_logs(
    y: Floats, entropy: Any, log_p: Floats, log_q: Floats, log_slope: Floats
) -> Derivatives:
    """Takes the logs of the probability, of its complement and of its slope."""
    up, down = np.exp(log_slope - log_p), np.exp(log_slope - log_q)
    return Derivatives(-y * log_p - (1 - y) * log_q - entropy, y * up - (1 - y) * down, up * down)


FAMILY = Binomial
