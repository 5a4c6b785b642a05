"""Whether the residuals stray from the model in some range of a numeric variable."""

from formsel.data.column import Kind
from formsel.formula.syntax import names_in
from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.evidence import Evidence
from formsel.inference.misfit import misshapes
from formsel.methods.base import SubsetMethod
from formsel.results.messages import Columns, Message, Response, Value
from formsel.results.verdicts import NOT_RUN, Status, Verdict

RANK = 60


def check(evidence: Evidence) -> Verdict:
    run = evidence.run
    spec, table = run.model.spec, run.subsample.table
    amounts = (each for key, each in spec.factors.items() if key not in spec.sparse_columns)
    names = names_in(*(each.node for each in amounts if not spec.factor_levels[each.key].levels))
    numbers = [name for name in names if table[name].kind in (Kind.NUMERIC, Kind.DATE)]
    if not numbers or evidence.is_perfect:
        return NOT_RUN
    # What auto() has seen and passed over must be larger to matter.
    least = 0.01 if isinstance(run.study.method, SubsetMethod) else 0.05
    if not (found := misshapes(run, evidence.influence.residuals, numbers, least)):
        return Verdict(Status.PASS)
    worst, name = found[0], found[0].variable
    variable = variable_of(name, run.subsample.table[name], run.subsample.batch, ()).described
    key = "at" if worst.low == worst.high else "between"
    where = Message(
        f"checks.shape.{key}_named" if found[1:] else f"checks.shape.{key}",
        name=Columns([name]),
        low=Value(variable, worst.low),
        high=Value(variable, worst.high),
    )
    return Verdict(
        Status.CAUTION,
        names=Columns([each.variable for each in found]),
        where=where,
        actual=Response(worst.actual, 3),
        predicted=Response(worst.predicted, 3),
    )
