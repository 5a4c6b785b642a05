"""Builds every report of a config."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from formsel.api.builds.config import Job, read_config
from formsel.api.builds.crosstab import crosstab
from formsel.api.builds.history import History
from formsel.api.builds.index import Entry, index_csv, index_page
from formsel.api.builds.segments import INDEX, Segment, path_for, segments
from formsel.api.changes import Changes, diff
from formsel.api.saved import SavedModel, load, of_period
from formsel.api.selection import Selection, select_from
from formsel.api.wording import words_of
from formsel.data.dataset import Dataset
from formsel.data.reading import read
from formsel.data.table import Names
from formsel.errors import DataError, FitError, FormulaError, OutputError
from formsel.pipeline.row_filter import filtered
from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.report.writers import OUTPUT_SUFFIXES
from formsel.results.effects import Unit
from formsel.results.results import Naming
from formsel.support.cores import one_blas_thread
from formsel.support.outputs import Input, checked_path, remove, write_atomically
from formsel.support.paths import PathLike, user_path

_UNFIT = (DataError, FitError, FormulaError)  # what rows that cannot be modelled may raise


@dataclass(frozen=True)
class Built:
    """One report. A segment that could not be fitted has an `error` and no `fit`."""

    segment: str | None
    fit: Selection | None
    paths: tuple[Path, ...]
    error: str = ""
    period: str | None = None
    changes: Changes | None = None
    note: str = ""
    """It says why there are no `changes`, if the config asks for them."""


def build(config: PathLike, data: PathLike | None = None, period: str | None = None) -> list[Built]:
    """Builds the reports of a config file.

    Parameters
    ----------
    config : path
        A TOML file, as docs/builds.md describes.
    data : path, optional
        A table to use in place of the config's.
    period : str, optional
        What `{period}` stands for in the config, such as "2024-03".

    Returns
    -------
    list of Built
        For each report, its `segment`, `fit`, `paths` and `period`, and any `error`. If the config
        asks for `changes`, it has those, or else a `note` on why not.

    Examples
    --------
    >>> import formsel
    >>> from pathlib import Path
    >>> keys = ['data = "examples/homes.csv"', 'formula = "Sale_Price ~ Year_Built"']
    >>> _ = Path("small.toml").write_text("\\n".join([*keys, 'outputs = "small.md"']))
    >>> [built.fit.kept for built in formsel.build("small.toml")]
    [['Year_Built']]
    """
    return list(building(user_path(config), None if data is None else user_path(data), period))


def building(config: Path, data: Path | None, period: str | None = None) -> Iterator[Built]:
    jobs = read_config(config, data, period)
    sources = [filtered(read(job.data, job.options), job.options)[0] for job in jobs]
    parts = [
        None if job.by is None else segments(source, job.by)
        for job, source in zip(jobs, sources, strict=True)
    ]
    _check_files(jobs, parts, config, [path for source in sources for path in source.files])
    for job, source, split in zip(jobs, sources, parts, strict=True):
        if split is None:
            yield _written(job, None, select_from(job.plan, source, job.options))
        else:
            yield from _by_segment(job, source, split)


def _index_path(job: Job, suffix: str) -> Path:
    return job.outputs[0].with_suffix("") / f"{INDEX}{suffix}"


def _targets(job: Job, segment: Segment | None) -> list[Path]:
    return [path_for(path, segment) for path in (*job.outputs, *job.changes)]


def _check_files(
    jobs: Sequence[Job], parts: Sequence[list[Segment] | None], config: Path, tables: list[Input]
) -> None:
    inputs = [config, *tables, *(path for job in jobs for path in job.inputs)]
    targets = []
    for job, split in zip(jobs, parts, strict=True):
        _require_previous(job)
        if split is not None:
            targets += [_index_path(job, ".html"), _index_path(job, ".csv")]
        each: Sequence[Segment | None] = [None] if split is None else split
        for segment in each:
            history = History.of(job, segment)
            targets += [*_targets(job, segment), *filter(None, [history.spare])]
            inputs += filter(None, [history.earlier])
    seen = set()
    for target in targets:
        checked_path(target, (*OUTPUT_SUFFIXES, ".csv"), inputs)
        if (key := str(target.resolve()).casefold()) in seen:
            raise OutputError(
                f"Two outputs would be written to '{target}'. Give each report its own outputs."
            )
        seen.add(key)


def _require_previous(job: Job) -> None:
    """A model that the config names may be absent, as before the first build, but not damaged."""
    if job.previous is not None and job.by is None and job.previous.exists():
        load(job.previous)


def _written(job: Job, segment: Segment | None, fit: Selection) -> Built:
    """Writes one report's outputs, and then what has changed since the previous build."""
    label = None if segment is None else segment.label
    outputs = [path_for(path, segment) for path in job.outputs]
    models = [path for path in outputs if path.suffix.lower() == ".json"]
    if not job.changes and (job.period is None or not models):
        return Built(label, fit, tuple(fit.write(outputs)), period=job.period)
    current = _dated(job, fit)
    history = History.of(job, segment)
    history.set_aside(current, job.period)
    paths = [*map(current.save, models), *fit.write([x for x in outputs if x not in models])]
    paths.sort(key=outputs.index)
    built = Built(label, fit, tuple(paths), period=job.period)
    if not job.changes:
        return built
    try:
        if (previous := history.previous(job.period)) is None:
            why = (
                f"'{history.earlier}' does not exist"
                if history.earlier
                else "no earlier build saved a model"
            )
            return replace(built, note=f"There is nothing to compare with yet: {why}.")
        comparable = fit._about(previous.model)
        changes = diff(previous, current if comparable is fit else _dated(job, comparable))
    except DataError as error:  # the config has changed since, which must not stop every build
        return replace(built, note=f"The previous build cannot be compared with this one. {error}")
    # The saved model leaves out the folder of templates, and any large file.
    files = {name: getattr(job.options, name) for name in current.record["files"]}
    paths += [changes.report(path_for(path, segment), **files) for path in job.changes]
    return replace(built, paths=tuple(paths), changes=changes)


def _dated(job: Job, fit: Selection) -> SavedModel:
    saved = fit.without_rows()
    return saved if job.period is None else of_period(saved, job.period)


def _by_segment(job: Job, source: Dataset, split: list[Segment]) -> Iterator[Built]:
    assert job.by is not None
    by = Names(source.names).require(job.by, "by")
    whole = None
    with suppress(*_UNFIT):  # the segments then have no common comparisons
        whole = select_from(job.plan, source, job.options)
    words = _words(job, source, whole)
    done, entries = [], []
    for segment in split:
        label = words.level(by, segment.label)
        title = f"{job.options.title or capitalised(words.label(by))}: {label}"
        done.append(built := _segment(job, segment, title, whole))
        verdict = (built.fit.verdict, built.fit.headline) if built.fit else ("stop", built.error)
        changes = [path_for(path, segment) for path in job.changes]
        entries.append(Entry(label, len(segment.source), *verdict, built.paths, changes))
        yield built
    table = None
    page = _index_path(job, ".html")
    if whole is not None:
        with one_blas_thread():
            table = crosstab(whole, [built.fit for built in done])
        write_atomically(_index_path(job, ".csv"), index_csv(by, entries, table, words))
    else:
        remove(_index_path(job, ".csv"))
    write_atomically(page, index_page(page, by, entries, table, words, job.options))


def _words(job: Job, source: Dataset, whole: Selection | None) -> Vocabulary:
    if whole is not None:
        return whole._words
    naming = Naming(
        job.plan.response.place.text, Unit.RESPONSE, None, source.labels, (), {}, source.names
    )
    return words_of(naming, source.names, job.options)


def _segment(job: Job, segment: Segment, title: str, whole: Selection | None) -> Built:
    try:
        fit = select_from(job.plan, segment.source, replace(job.options, title=title))
        return _written(job, segment, fit._about(whole.model) if whole else fit)
    except _UNFIT as error:  # one thin segment must not cost the rest
        History.of(job, segment).set_aside(None, job.period)
        for path in _targets(job, segment):  # or an earlier build's would pass for this one's
            remove(path)
        return Built(segment.label, None, (), str(error), job.period)
