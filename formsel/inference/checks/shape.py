"""Whether the residuals stray from the model in some range of a numeric variable."""

from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.evidence import Evidence
from formsel.methods.base import SubsetMethod
from formsel.results.messages import Columns, Message, Response, Within
from formsel.results.variables import Shape
from formsel.results.verdicts import NOT_RUN, Status, Verdict

RANK = 60


def check(evidence: Evidence) -> Verdict:
    run, found = evidence.run, evidence.misfits
    if not found:
        return NOT_RUN if found is None else Verdict(Status.PASS)
    worst, name, subsample = found[0], found[0].variable, run.subsample
    factors = list(run.model.spec.factors.values())
    variable = variable_of(name, subsample.table[name], subsample.batch, factors)
    # A shape that bends already needs other advice than a line does.
    case = "" if variable.shape in (Shape.STRAIGHT, Shape.LOGGED) else "bent"
    return Verdict(
        Status.CAUTION,
        case if isinstance(run.study.method, SubsetMethod) else "auto",
        names=Columns([each.variable for each in found]),
        where=Message(
            "checks.shape.at_named" if found[1:] else "checks.shape.at",
            name=Columns([name]),
            band=Within(variable.described, worst.band),
        ),
        actual=Response(worst.actual, beside=(worst.predicted,)),
        predicted=Response(worst.predicted, beside=(worst.actual,)),
    )
