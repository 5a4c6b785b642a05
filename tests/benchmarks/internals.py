"""The two stages that no public function runs alone."""

from formsel.data.reading import read
from formsel.data.table import Names
from formsel.design.expansion import expand
from formsel.design.terms import bind
from formsel.formula.plan import parse
from formsel.options.analysis import ReadOptions


def expanded_terms(formula, names):
    predictors = bind(parse(formula).predictors, Names(names))
    return [term.label for term in expand(predictors, [n for n in names if n != "y"]).terms]


def typed_columns(path):
    """Each as a list of its chunks."""
    source = read(path, ReadOptions())
    source.infer_schema(source.names)
    chunks = source.rows({name: source.column(name) for name in source.names})
    return chunks.gather(lambda table: {name: [table[name].values] for name in table.columns})
