"""The quasi-Poisson model, for rates and for costs with zeros."""

from dataclasses import dataclass

from formsel.families.poisson import Poisson


@dataclass(frozen=True)
class QuasiPoisson(Poisson):
    title = "Quasi-Poisson model"
    requirements = Poisson.requirements[:1]
    estimates_dispersion = True
    extra_parameters = 1
    has_likelihood = False


FAMILY = QuasiPoisson
