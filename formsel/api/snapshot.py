"""What a saved model holds so that its change from another can be reported without any rows."""

from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from formsel.api.saved import SavedModel
from formsel.api.saved_options import embedded_files
from formsel.inference.analysis import Analysis
from formsel.inference.contrasts.standardisation import unit_of
from formsel.inference.populations.population import Population
from formsel.pipeline.aspects import aspect_of
from formsel.results.effects import Unit
from formsel.results.results import Naming


def snapshot(analysis: Analysis, candidates: pd.DataFrame) -> dict[str, Any]:
    run = analysis.run
    population = Population.of(
        run, analysis.evidence.effects, candidates["statistic"].to_numpy(float)
    )
    naming = {each.name: getattr(analysis.overview, each.name) for each in fields(Naming)}
    del naming["aspect"]  # the model itself has it
    named = {*population.distributions, *run.model.kinds, naming["response"]}
    naming["stored_labels"] = {k: v for k, v in naming["stored_labels"].items() if k in named}
    naming["names"] = [name for name in naming["names"] if name in named]
    naming["unit"] = naming["unit"].value
    files = embedded_files(run.study.options)
    return {"naming": naming, "population": asdict(population), "files": files}


def naming_of(old: SavedModel, new: SavedModel) -> Naming:
    """Gives the new model's names, and the old one's for the columns that only it has."""
    before, after = (each.record.get("naming", {}) for each in (old, new))
    labels, cycles = (
        {**before.get(k, {}), **after.get(k, {})} for k in ("stored_labels", "cycles")
    )
    return Naming(
        after.get("response", new.model.scale.label),
        Unit(after.get("unit", unit_of(new.model))),
        new.event,
        labels,
        list(dict.fromkeys([*after.get("percentages", ()), *before.get("percentages", ())])),
        {name: (cycle, date) for name, (cycle, date) in cycles.items()},
        list(dict.fromkeys([*after.get("names", ()), *before.get("names", ())])),
        aspect=aspect_of(new.model),
    )
