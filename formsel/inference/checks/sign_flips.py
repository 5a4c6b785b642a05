"""Whether a variable's link with the response reverses once the others are held alike."""

from formsel.formula.syntax import names_in
from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Status, Verdict

RANK = 130


def check(evidence: Evidence) -> Verdict:
    if len(evidence.effects) < 2:
        return NOT_RUN
    # Nobody takes a count that has more exposure for a higher rate.
    exposures = names_in(*(each.node for each in evidence.run.model.offsets))
    flips = [
        effect.variable.name
        for effect in evidence.effects
        if effect.reverses and not (effect.confounder and effect.confounder.name in exposures)
    ]
    if names := [name for name in flips if name in evidence.leading]:
        return Verdict(Status.CAUTION, names=Columns(names))
    return Verdict(Status.PASS, "minor" if flips else "", names=Columns(flips))
