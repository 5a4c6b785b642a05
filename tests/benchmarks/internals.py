"""The two stages that no public function runs alone."""

from formsel.design.terms import bind, expand
from formsel.formula.plan import parse
from formsel.options import ReadOptions
from formsel.tables.reading import read
from formsel.tables.table import Names, joined


def expanded_terms(formula, names):
    predictors = bind(parse(formula).predictors, Names(names))
    return [term.label for term in expand(predictors, [n for n in names if n != "y"]).terms]


def typed_columns(path):
    """A large file comes in chunks, which are joined here only so that they can be checked."""
    source = read(path, ReadOptions())
    source.survey(source.names)
    chunks = source.rows({name: source.column(name) for name in source.names})
    return {
        name: each.values for name, each in joined(chunks.gather(lambda t: [t])).columns.items()
    }
