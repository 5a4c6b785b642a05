"""Which variables push each row's prediction up most."""

import math
from dataclasses import dataclass, replace

import numpy as np

from formsel.data.table import Table
from formsel.design.spec import Regressor
from formsel.pipeline.explanation import Parts, summed
from formsel.pipeline.model import Evaluated, Model
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property

NO_REASON = -1

_MATERIAL = 0.25  # of the sizes of a pair's main effects
_ROUNDING = 1e-9  # of the sizes of all a row's parts


@dataclass(frozen=True, eq=False)
class Reasons:
    """A variable's push is its own terms and an equal share of its pairs' (Shapley 1953).

    A pair is one reason where it adds much to its variables' own terms. No variable is named twice.
    """

    model: Model
    sign: float
    """It is -1 where the prediction falls as the linear predictor rises, unless it is survival."""

    @classmethod
    def of(cls, model: Model, scale: str) -> "Reasons":
        low, high = model.family.link_function.mean(np.array([1.0, 2.0]))
        factors = (by for kind, by in model.scale.steps if kind in ("multiply", "power"))
        sign = math.prod(math.copysign(1, each) for each in (high - low, *factors))
        return cls(model, 1 if scale == "linear" or not model.family.is_row_sum else sign)

    @cached_property
    def candidates(self) -> list[tuple[str, ...]]:
        """The variables that each reason would name: first each alone, then those of each pair."""
        spec = self.model.spec
        every = [*(x.subjects for x in spec.terms), *(x.subjects for x in spec.factors.values())]
        joint = {frozenset(names): names for names in every if names[1:]}
        return [*((name,) for name in spec.subjects), *joint.values()]

    def chosen(self, most: int, table: Table, evaluated: Evaluated) -> Floats:
        """Gives each row's reasons, strongest first, as positions in `candidates`."""
        members, singles = self._members, len(self.model.spec.subjects)
        parts = self.sign * self._pure_parts(table, evaluated.matrix)
        pushes = (parts / members.sum(axis=1)) @ members
        scores, sizes = pushes @ members.T, np.abs(parts)
        is_minor = parts[:, singles:] <= _MATERIAL * sizes[:, :singles] @ members[singles:].T
        scores[:, singles:][is_minor] = 0
        least, rows = _ROUNDING * sizes.sum(axis=1), np.arange(len(table))
        found = np.full((len(table), most), float(NO_REASON))
        for slot in range(min(most, singles)):
            best = scores.argmax(axis=1)
            found[:, slot] = np.where(scores[rows, best] > least, best, NO_REASON)
            scores[self._overlaps[best]] = 0
        return found

    @cached_property
    def _position(self) -> dict[frozenset[str], int]:
        return {frozenset(names): at for at, names in enumerate(self.candidates)}

    @cached_property
    def _members(self) -> Floats:
        """A row for each candidate, which marks its variables."""
        members = np.zeros((len(self.candidates), len(self.model.spec.subjects)))
        for row, names in zip(members, self.candidates, strict=True):
            row[[self._position[frozenset([name])] for name in names]] = 1
        return members

    @cached_property
    def _overlaps(self) -> Mask:
        return self._members @ self._members.T > 0

    @cached_property
    def _parts(self) -> Parts:
        groups = [self._position[frozenset(term.subjects)] for term in self.model.spec.terms]
        return Parts(self.model, np.array(groups, dtype=np.intp), len(self.candidates))

    def _pure_parts(self, table: Table, matrix: Floats) -> Floats:
        """Moves to each variable what a product such as a:b says of it at the other's mean.

        Otherwise the reasons would depend on the reference level, and on where zero lies.
        """
        parts, spec = self._parts.of(table, matrix), self.model.spec
        if self._margins:
            margins, means, slopes, owners = zip(*self._margins, strict=True)
            design = replace(spec, regressors=margins).design(table, allow_unseen=True)
            centred = design.matrix() - means
            products = self._parts.groups[[x.term for x in margins]]
            for groups, sign in ((np.array(owners), 1), (products, -1)):
                parts += summed(centred, sign * np.array(slopes), groups, len(self.candidates))
        return parts

    @cached_property
    def _margins(self) -> list[tuple[Regressor, float, float, int]]:
        """Each factor's column in a product: its mean, its slope there, and whose part it is."""
        spec, found = self.model.spec, []
        own = zip(spec.regressors, self._parts.means.tolist(), strict=True)
        means = {each.parts[0]: mean for each, mean in own if len(each.parts) == 1}
        for key, coding in spec.factor_levels.items():
            means |= {(key, at): share for at, share in enumerate(coding.shares)}
        for regressor, slope in zip(spec.regressors, self.model.estimates.slopes, strict=True):
            if regressor.parts[1:] and all(part in means for part in regressor.parts):
                for part in regressor.parts:
                    others = math.prod(means[each] for each in regressor.parts if each != part)
                    owner = self._position[frozenset(spec.factors[part[0]].subjects)]
                    margin = replace(regressor, parts=(part,))
                    found.append((margin, means[part], slope * others, owner))
        return found
