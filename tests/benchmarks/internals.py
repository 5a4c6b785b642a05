"""The two stages that no public function runs alone."""

from formsel.design.terms import bind, expand
from formsel.formula.plan import parse
from formsel.options import ReadOptions
from formsel.tables.reading import read
from formsel.tables.table import Names


def expanded_terms(formula, names):
    predictors = bind(parse(formula).predictors, Names(names))
    return [term.label for term in expand(predictors, [n for n in names if n != "y"]).terms]


def typed_columns(path):
    source = read(path, ReadOptions())
    return {name: source.column(name).values for name in source.names}
