"""`refit`: a saved model's terms, fitted to new rows."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from formsel.api.saved import SavedModel, load
from formsel.api.saved_options import reused_options
from formsel.api.selection import Selection, select_from
from formsel.data.reading import read
from formsel.data.table import Names
from formsel.errors import printable
from formsel.families.base import Unbounded
from formsel.formula.plan import parse
from formsel.options.analysis import Options
from formsel.pipeline.shapes import outgrown
from formsel.support.paths import PathLike

_MOST_HELD = 0.02  # the share of rows whose predictions a saved ceiling may hold down


def refit(model: PathLike | SavedModel | Selection, data: Any, **options: Any) -> Selection:
    """Fits a model's terms to new data, without selecting again.

    Parameters
    ----------
    model : path, SavedModel or Selection
        The model whose terms, options and branding are reused.
    data : path, list of paths or data frame
        The table. It is never changed.
    **options
        The options of `select`, which override those of the model.

    Returns
    -------
    Selection
        The same terms with new estimates.

    Examples
    --------
    >>> import formsel
    >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
    >>> formsel.refit(fit, "examples/homes.csv").kept == fit.kept
    True
    """
    saved = as_saved(model)
    reused = reused_options(saved.record, options)
    for name in {"title", "notes"} - options.keys():
        if saved.period and saved.period in reused.get(name, ""):  # it names the old rows' period
            del reused[name]
    settings = Options.of({"functions": saved.model.spec.evaluator.functions, **reused})
    source = read(data, settings)
    present = Names(source.names).find
    derived = {*saved.model.spec.subjects, saved.model.scale.label}  # such as month(sold)
    settings = replace(
        settings,
        categorical=tuple(filter(present, settings.categorical)),
        columns={k: v for k, v in settings.columns.items() if present(k) or k in derived},
    )
    fit = select_from(parse(f"{saved.formula} | all_in()"), source, settings)
    if _has_outgrown_ceiling(fit) and "ceiling" not in reused:
        family: Any = saved.model.family
        formula = replace(saved.model, family=replace(family, ceiling=None)).formula
        fit = select_from(parse(f"{formula} | all_in()"), source, settings)
    for name in outgrown(fit.model):
        warnings.warn(
            printable(
                f"The new values of '{name}' lie mostly outside its saved shape, which is flat "
                "there. Check the units, or select again."
            ),
            stacklevel=2,
        )
    return fit


def _has_outgrown_ceiling(fit: Selection) -> bool:
    """A ceiling that `auto()` learnt from the old rows must not hold back a rise in the new."""
    family, sample = fit.model.family, fit._run.subsample
    if not isinstance(family, Unbounded) or family.ceiling is None:
        return False
    is_held = family.mean(sample.linear) > family.ceiling
    return bool(np.average(is_held, weights=sample.batch.cases) > _MOST_HELD)


def as_saved(model: PathLike | SavedModel | Selection) -> SavedModel:
    if isinstance(model, Selection):
        return model.without_rows()
    return model if isinstance(model, SavedModel) else load(model)
