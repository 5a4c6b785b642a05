"""Which of its forms a candidate should take, beside the model's other blocks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from formsel.methods.auto.bars import NO_BAR, Bar
from formsel.methods.auto.candidates import Basis, Form
from formsel.methods.auto.evidence import Evidence, Scale, Spectrum
from formsel.methods.auto.posterior import Block, Posterior
from formsel.methods.auto.shapes import Curve, Key, Unshrunk
from formsel.support.arrays import Floats

_LADDER = 8  # by how much a prior variance falls, each time that it proves unsound
# In variances of the noise. Freer curves can pass through every row, and rounding then picks them.
_FREEST_CURVE = 1e4


@dataclass(frozen=True, eq=False)
class Option:
    """One form, with its evidence at the best prior variance."""

    basis: Basis
    form: Form
    spectrum: Spectrum
    axes: Floats
    evidence: Evidence

    @property
    def worth(self) -> float:
        return self.evidence.log_factor - self.form.cost

    @property
    def block(self) -> Block:
        return Block(self.basis, self.form, self.evidence.variance)

    def is_like(self, block: Block) -> bool:
        return self.form is block.form and self.evidence.is_near(block.variance)


class Contest:
    """The best form of each of a key's bases, of which the simplest comes first."""

    def __init__(
        self, posterior: Posterior, scale: Scale, repeats: Floats, key: Key, bases: Iterable[Basis]
    ) -> None:
        self.posterior, self.scale, self.repeats, self.key = posterior, scale, repeats, key
        self.options = [self._best_form(basis) for basis in bases]
        self._known_residuals: dict[Option | None, Floats] = {}

    @property
    def favourite(self) -> Option:
        return max(self.options, key=lambda each: each.worth)

    def winner(self, bar: Bar) -> Option | None:
        """Gives the best option that clears the bar, if there is one.

        A richer form must also beat the simplest by robust evidence, and by more than a trifle.
        """
        options = list(self.options)
        while options:
            option = max(options, key=lambda each: each.worth)
            if option.worth < max(bar):
                break
            if self._is_sound(option, bar):
                return option
            options.remove(option)
            # Shrunk harder, it may no longer rest on a few rows.
            if len(option.form.columns) > 1 and not isinstance(option.form.shape, Unshrunk):
                spectrum = option.spectrum.up_to(option.evidence.variance / _LADDER)
                if spectrum.best().variance < option.evidence.variance:
                    options.append(replace(option, spectrum=spectrum, evidence=spectrum.best()))
        return None

    def threshold(self, bar: Bar) -> float:
        """Gives the share of its fitted size at which the key would only just have been kept."""
        return min(each.spectrum.share_at(max(bar) + each.form.cost) for each in self.options)

    def _best_form(self, basis: Basis) -> Option:
        given, found = self.posterior.conditional(basis, self.key), []
        most = _FREEST_CURVE * self.scale.df / self.scale.weight
        for form in basis.forms:
            spectrum, axes = self.scale.of_form(given, form)
            evidence = spectrum.best()
            if evidence.variance > most and isinstance(form.shape, Curve):
                spectrum = spectrum.up_to(most)
                evidence = spectrum.best()
            found.append(Option(basis, form, spectrum, axes, evidence))
            if found[0].evidence.log_factor < 1:  # its other forms differ too little to matter
                break
        return max(found, key=lambda each: each.worth)

    def _is_sound(self, option: Option, bar: Bar) -> bool:
        simplest = self.options[0]
        if option.basis is not simplest.basis:
            gain = (option.evidence.statistic - simplest.evidence.statistic) / 2
            if gain < bar.useful / 2 or not self._robust(option, simplest, simplest.worth):
                return False
        return self._robust(option, None, bar.chance)

    def _robust(self, option: Option, rival: Option | None, needed: float) -> bool:
        """Tells whether it is worth enough once a sandwich variance cuts its gain over a rival."""
        if needed <= NO_BAR.chance:
            return True
        ends = self._residuals(rival), self._residuals(option)
        base = rival.evidence.statistic if rival else 0.0
        weights, gain = self.posterior.problem.weights, option.evidence.statistic - base
        return any(
            option.spectrum.best(base, inflation).log_factor - option.form.cost >= needed
            for inflation in self.scale.inflations(*ends, weights, self.repeats, gain)
        )

    def _residuals(self, option: Option | None) -> Floats:
        if option not in self._known_residuals:
            if option is None:
                found = self.posterior.residuals_with(self.key)
            else:
                own = option.axes @ option.spectrum.coefficients(option.evidence.variance)
                found = self.posterior.residuals_with(self.key, option.basis, own)
            self._known_residuals[option] = found
        return self._known_residuals[option]
