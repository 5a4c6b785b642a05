"""Writing the report of a selection."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from formsel import progress
from formsel.api.assessments import Assessments
from formsel.api.estimates import Estimates
from formsel.api.penalties import Penalties
from formsel.api.questions import Questions, focus_table, segments_table
from formsel.api.records import Records
from formsel.inference.analysis import Analysis
from formsel.inference.what_if import what_if
from formsel.report.checks import checks
from formsel.report.composing import compose
from formsel.report.findings import findings
from formsel.report.headline import headline
from formsel.report.tidy_tables import dropped_table, effects_table
from formsel.report.vocabulary import Vocabulary
from formsel.report.what_if import what_if_section
from formsel.report.writers import REPORT_SUFFIXES, writer_for
from formsel.support.cores import one_blas_thread
from formsel.support.outputs import checked_path, write_atomically
from formsel.support.paths import PathLike


class Reporting(Records, Estimates, Assessments, Questions, Penalties):
    """The members of `Selection` that put its tables into a document."""

    @property
    @one_blas_thread()
    def headline(self) -> str:
        """The report's title: the main finding, or why the model must not be used.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.headline.startswith("Sale price averages 181,000")
        True
        """
        results, words = self._analysis.brief, self._words
        found = findings(results.effects, results.overview, words)
        return headline(results, found, words, self._run.study.options.headline)

    @one_blas_thread()
    @progress.open_ended("Writing the report", 20)
    def report(self, path: PathLike, **options: Any) -> Path:
        """Writes the report, its summary or its tables.

        Parameters
        ----------
        path : path
            Its ending chooses the format: .pdf, .html, .pptx, .docx, .md or .xlsx.
        **options
            The options of docs/reports.md, which override those given to `select`.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.report("homes.md", row="home").name
        'homes.md'
        """
        style, analysis = self._run.study.options.overridden(options), self._analysis
        target = checked_path(path, REPORT_SUFFIXES, [*self._run.study.source.files, *style.files])
        writer = writer_for(target)
        if "columns" in options:
            analysis = Analysis(self._evidence.restyled(style.columns))
        words = Vocabulary.of(analysis.overview, analysis.evidence.styles, style)
        has_body = writer.needs == "body" and not style.summary
        analysis.work_ahead(writer.require)
        document = compose(analysis.full if has_body else analysis.summary, words, style)
        if has_body and writer.runs_scripts and "what_if" in document.order:
            found = what_if(self._evidence, [each.variable.name for each in analysis.brief.effects])
            document = replace(document, what_if=what_if_section(found, words) if found else None)
        if writer.needs == "tables":
            document = replace(document, tables=self._tables(analysis, words))
        write_atomically(target, writer.write(document, style))
        return target

    def _tables(self, analysis: Analysis, words: Vocabulary) -> dict[str, pd.DataFrame]:
        figures = {"formula": self.formula, "as typed": self._run.study.plan.text, **self.metrics}
        figures |= {f"unseen {k}": v for k, v in self.validation.items() if k != "calibration"}
        tables = {
            "effects": effects_table(analysis.evidence.effects, analysis.overview, words),
            "shapes": self.shapes,
            "checks": pd.DataFrame(checks(analysis.verdicts, words)),
            "dropped": dropped_table(analysis.omissions, words),
            "coefficients": self._shareable_coefficients(),
            "steps": self.steps,
            "stability": self.stability,
            "near ties": self.near_ties,
            "metrics": pd.DataFrame(figures.items(), columns=["name", "value"]),
            "columns": self.audit,
        }
        answers = {
            "focus": focus_table(analysis.bridge),
            "segments": segments_table(analysis.segments, words),
            "gains": self.gains,
            "path": self.path,
            "tuning": self.tuning,
        }
        tables |= {name: table for name, table in answers.items() if len(table)}
        return tables | {"top": self.top, "by size": self.by_size} if len(self.top) else tables
