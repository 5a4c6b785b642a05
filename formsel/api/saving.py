"""Saving a selection without its rows."""

from pathlib import Path

from formsel.api.assessments import Assessments
from formsel.api.estimates import Estimates
from formsel.api.records import Records
from formsel.api.saved import SavedModel, record_of
from formsel.api.saved_options import saved_options
from formsel.api.snapshot import snapshot
from formsel.inference.tables import candidates_table
from formsel.support.cores import one_blas_thread
from formsel.support.outputs import checked_path
from formsel.support.paths import PathLike


class Saving(Records, Estimates, Assessments):
    """The members of `Selection` that turn it into a `SavedModel`."""

    def save(self, path: PathLike) -> Path:
        """Writes the model and its tables, without any rows, as JSON that `load` opens.

        Parameters
        ----------
        path : path
            A name that ends in .json.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.save("homes.json").name
        'homes.json'
        """
        target = checked_path(path, [".json"], self._run.study.source.files)
        return self.without_rows().save(target)

    @one_blas_thread()
    def without_rows(self) -> SavedModel:
        """Gives the model that `save` and then `load` would."""
        study = self._run.study
        model = self._with_spread(self._run.shareable)
        members = {
            "formula": self.formula,
            "formula_as_typed": study.plan.text,
            "event": self.event,
            "kept": self.kept,
            "verdict": self.verdict,
            "dependence": self.dependence,
            **{
                name: getattr(self, name)
                for name in ("metrics", "validation", "checks", "steps", "effects", "dropped")
            },
            "shapes": self.shapes,
            "coefficients": self._shareable_coefficients(),
            "candidates": candidates_table(self._evidence),
            "options": saved_options(study, model),
        }
        members |= snapshot(self._analysis, members["candidates"])
        return SavedModel(record_of(model, members), study.options.functions)
