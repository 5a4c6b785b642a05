"""Predictions for new rows."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from formsel.chunks.summaries import First
from formsel.data.column import Column, Kind
from formsel.data.dataset import Dataset
from formsel.data.kinds.letter_case import spelt_as
from formsel.data.missing import complete_cases, incomplete_rows, refuse_missing
from formsel.data.no_answers import without_codes
from formsel.data.table import Names, Table
from formsel.data.value_counts import too_many_labels
from formsel.errors import OptionError, listing, printable
from formsel.families.cox import Cox
from formsel.families.joint import Classes
from formsel.families.ordinal import Ordinal
from formsel.options.analysis import ListOptions, PredictOptions
from formsel.pipeline.classes import shown_class
from formsel.pipeline.model import Evaluated, Model
from formsel.pipeline.prediction_intervals import interval_ends
from formsel.results.labels import label_of
from formsel.solvers.joint.estimates import JointEstimates
from formsel.support.arrays import Floats
from formsel.support.cores import in_parallel

_BLOCK_CELLS = 2**19


class Measure(NamedTuple):
    """Some numbers for each row that has a prediction."""

    width: int
    of: Callable[[Table, Evaluated], Floats]
    """It is given a block of cleaned rows."""


def predict(
    model: Model, source: Dataset, options: PredictOptions
) -> "pd.Series[float] | pd.DataFrame":
    model, family = as_asked(model, options), model.family
    is_one = options.event is not None or options.scale == "linear" or options.interval
    if isinstance(family, Classes) and not is_one and not isinstance(options, ListOptions):
        found = measured(model, source, options, chances(model))
        return pd.DataFrame(found, source.index, list(family.classes))
    measure = Measure(3 if options.interval else 1, partial(_predictions, model, options))
    results = measured(model, source, options, measure)
    if options.interval:
        return pd.DataFrame(results, source.index, ["estimate", "low", "high"])
    is_linear = options.scale == "linear"
    name = model.response.place.text if is_linear else model.scale.label
    if isinstance(family, Cox):
        time = label_of(family.horizon if options.time is None else options.time)
        name = f"{'log cumulative hazard' if is_linear else 'survival'} at {time}"
    elif model.event is not None:
        sign = ">=" if isinstance(family, Ordinal) else "="
        name = f"{family.link if is_linear else 'P'}({name} {sign} {model.event})"
    return pd.Series(results[:, 0], source.index, name=name)


def as_asked(model: Model, options: PredictOptions) -> Model:
    """Gives the model that is about the class in `event=`, and refuses an unsuited option."""
    family = model.family
    if options.time is not None and not isinstance(family, Cox):
        raise OptionError("time= applies to a model of Surv(time, event). Remove it.")
    if options.time is not None and isinstance(family, Cox) and options.time > family.longest:
        raise OptionError(
            f"No fitted row was followed for longer than {label_of(family.longest)}, so the model "
            f"cannot tell survival at {label_of(options.time)}. Give an earlier time=."
        )
    if options.event is None:
        return model
    if not isinstance(family, Classes):
        raise OptionError("In a prediction, event= applies to a rating or a choice. Remove it.")
    return model.shown_as(shown_class(family, model.response, options.event))


def chances(model: Model) -> Measure:
    """Measures the probability of each class."""
    family, estimates = model.family, model.estimates
    assert isinstance(family, Classes) and isinstance(estimates, JointEstimates)

    def of(table: Table, evaluated: Evaluated) -> Floats:
        predictors = estimates.predictors(evaluated.matrix)
        predictors[:, 0] += evaluated.linear - family.combined(predictors)  # any offset
        return family.probabilities(predictors, estimates.rest)

    return Measure(len(family.classes), of)


def measured(model: Model, source: Dataset, options: PredictOptions, measure: Measure) -> Floats:
    """Takes a measure of every row, and warns of the rows that are in doubt."""
    columns, names = typed_inputs(model, source), Names(source.names)
    if options.interval == "prediction" and model.spread is not None:
        given = {name: kind for name, kind in model.spread.kinds.items() if names.find(name)}
        columns |= typed_inputs(replace(model, kinds=given), source)
    found = source.rows(columns).gather(partial(measured_chunk, model, options, measure))
    if found is None:
        return np.empty((0, measure.width))
    for warning in found[1].values():
        warnings.warn(printable(warning.value), stacklevel=6)
    return np.concatenate(found[0])


def typed_inputs(model: Model, source: Dataset) -> dict[str, Column]:
    names = Names(source.names)
    found = {name: names.require(name, "The model needs a column") for name in model.kinds}
    source.infer_schema(found.values())
    columns = {found[name]: source.column(found[name], kind) for name, kind in model.kinds.items()}
    for name, own in found.items():
        if source.high_cardinality(own, columns[own]) is not None:
            raise too_many_labels(f"Column '{own}'")
        if columns[own].kind is Kind.CATEGORICAL:
            known = model.levels_of(name)
            if own in source.value_labels:
                columns[own] = columns[own].respelt(source.value_labels[own].spellings(known))
            columns[own] = spelt_as(columns[own], known)
    return columns


def measured_chunk(
    model: Model, options: PredictOptions, measure: Measure, table: Table
) -> tuple[list[Floats], dict[str, First[str]]]:
    """Also gives the warnings. A row gets NaN if it is not estimable, or has an open gap."""
    results = np.full((len(table), measure.width), np.nan)
    start = table.positions[0]
    names = Names(table.columns)
    kinds = model.spread.kinds if model.spread else {}
    others = {name: table[own] for name in kinds if (own := names.find(name))}
    table = as_fitted(model, table)
    cautions = dict(_extrapolations(model, table))
    tied = [name for name in model.kinds if model.tied_to(name)]
    # A filled gap may make a combination that never occurs, which is no fault of the row.
    may_average = incomplete_rows(table, tied)
    may_average |= options.unseen == "average"
    is_refused = np.zeros(len(table), dtype=bool)
    every = table
    if model.missing_rule == "error":
        refuse_missing(table, table.columns)
    table = complete_cases(model.cleaning.apply(table).with_columns(others), table.columns)
    size = _BLOCK_CELLS // (len(model.spec.regressors) + 1) + 1

    def fill(first: int) -> None:
        block = table.take(slice(first, first + size))
        evaluated = model.evaluate(block, options.unseen == "average")
        rows = block.positions - start
        results[rows] = measure.of(block, evaluated)
        is_refused[rows] = ~evaluated.is_estimable

    list(in_parallel(fill, range(0, len(table), size)))
    if (is_refused := is_refused & ~may_average).any():
        results[is_refused] = np.nan
        cautions[""] = First(
            f"There is no prediction for {every.name_rows(is_refused)}: the fitted rows have no "
            f"such combination of {listing(tied, 8)}, so they cannot "
            'tell what it gives. To treat such rows as average, pass unseen="average".'
        )
    return [results], cautions


def _predictions(
    model: Model, options: PredictOptions, table: Table, evaluated: Evaluated
) -> Floats:
    matrix, linear, is_estimable = evaluated
    if options.time is not None and (later := model.later_by(table, options.time)):
        linear = linear + later[0]
    columns = [linear if options.scale == "linear" else model.mean(linear)]
    if options.interval:
        ends = interval_ends(model, table, matrix, linear, options)
        columns.extend(np.where(is_estimable, ends, np.nan))
    return np.column_stack(columns)


def _extrapolations(model: Model, table: Table) -> Iterator[tuple[str, First[str]]]:
    for name, (low, high) in model.extents.items():
        values, room = table[name].values, high - low
        far = (values < low - room) | (values > high + room)
        if far.any() and not model.levels_of(name):
            warning = (
                f"'{name}' lies far outside the values that the model was fitted to in "
                f"{table.name_rows(far)}, so it cannot be trusted there. Check the units."
            )
            yield name, First(warning)


def as_fitted(model: Model, table: Table) -> Table:
    """Gives the columns under the model's names, with its codes for no answer as gaps."""
    names = Names(table.columns)
    table = replace(table, columns={name: table[str(names.find(name))] for name in model.kinds})
    return without_codes(model.no_answers, table)
