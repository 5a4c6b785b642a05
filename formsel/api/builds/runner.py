"""Builds every report of a config."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from formsel.api.builds.config import Job, read_config
from formsel.api.builds.segments import INDEX, Segment, segments
from formsel.api.selection import Selection, select_from
from formsel.data.reading import read
from formsel.errors import DataError, FitError, FormulaError, OutputError
from formsel.report.branding import look
from formsel.report.templating import render
from formsel.report.writers import OUTPUT_SUFFIXES
from formsel.support.outputs import Input, checked_path, remove, write_atomically
from formsel.support.paths import PathLike


@dataclass(frozen=True)
class Built:
    """One report. A segment that could not be fitted has an `error` and no `fit`."""

    segment: str | None
    fit: Selection | None
    paths: tuple[Path, ...]
    error: str = ""


def build(config: PathLike, data: PathLike | None = None) -> list[Built]:
    """Builds the reports of a config file.

    Parameters
    ----------
    config : path
        A TOML file, as docs/builds.md describes.
    data : path, optional
        A table to use in place of the config's.

    Returns
    -------
    list of Built
        For each report, its `segment`, `fit`, `paths` and any `error`.

    Examples
    --------
    >>> import formsel
    >>> from pathlib import Path
    >>> keys = ['data = "examples/homes.csv"', 'formula = "Sale_Price ~ Year_Built"']
    >>> _ = Path("small.toml").write_text("\\n".join([*keys, 'outputs = "small.md"']))
    >>> [built.fit.kept for built in formsel.build("small.toml")]
    [['Year_Built']]
    """
    return list(building(Path(config), None if data is None else Path(data)))


def building(config: Path, data: Path | None) -> Iterator[Built]:
    jobs = read_config(config, data)
    sources = [read(job.data, job.options) for job in jobs]
    parts = [
        None if job.by is None else segments(source, job.by)
        for job, source in zip(jobs, sources, strict=True)
    ]
    _check_targets(jobs, parts, config, [path for source in sources for path in source.files])
    for job, source, split in zip(jobs, sources, parts, strict=True):
        if split is None:
            fit = select_from(job.plan, source, job.options)
            yield Built(None, fit, tuple(fit.write(job.outputs)))
            continue
        done = []
        for segment in split:
            done.append(_segment(job, segment))
            yield done[-1]
        write_atomically(_index_path(job), _index(job, split, done))


def _segment_paths(job: Job, segment: Segment) -> list[Path]:
    return [path.with_suffix("") / f"{segment.file_name}{path.suffix}" for path in job.outputs]


def _index_path(job: Job) -> Path:
    return job.outputs[0].with_suffix("") / f"{INDEX}.html"


def _check_targets(
    jobs: Sequence[Job], parts: Sequence[list[Segment] | None], config: Path, tables: list[Input]
) -> None:
    inputs = [config, *tables, *(path for job in jobs for path in job.inputs)]
    seen = set()
    for job, split in zip(jobs, parts, strict=True):
        targets = list(job.outputs)
        if split is not None:
            targets = [
                _index_path(job),
                *(path for each in split for path in _segment_paths(job, each)),
            ]
        for target in targets:
            checked_path(target, OUTPUT_SUFFIXES, inputs)
            if (key := str(target.resolve()).casefold()) in seen:
                raise OutputError(
                    f"Two outputs would be written to '{target}'. Give each report its own outputs."
                )
            seen.add(key)


def _segment(job: Job, segment: Segment) -> Built:
    title = ": ".join(filter(None, [job.options.title or job.by, segment.label]))
    try:
        fit = select_from(job.plan, segment.source, replace(job.options, title=title))
        return Built(segment.label, fit, tuple(fit.write(_segment_paths(job, segment))))
    except (DataError, FitError, FormulaError) as error:  # one thin segment must not cost the rest
        for path in _segment_paths(job, segment):  # or an earlier build's would pass for this one's
            remove(path)
        return Built(segment.label, None, (), str(error))


def _index(job: Job, split: list[Segment], done: list[Built]) -> bytes:
    home = _index_path(job).parent.absolute()
    rows = [
        {
            "label": segment.label,
            "rows": len(segment.source),
            "status": "stop" if built.fit is None else built.fit.verdict,
            "text": built.error if built.fit is None else built.fit.headline,
            "links": [
                (
                    path.suffix[1:].upper(),
                    quote(Path(os.path.relpath(path.absolute(), home)).as_posix()),
                )
                for path in built.paths
            ],
        }
        for segment, built in zip(split, done, strict=True)
    ]
    context = {
        **look(job.options),
        "title": job.options.title or job.plan.response.place.text,
        "by": job.by,
        "segments": rows,
        "full": False,
    }
    return render("index.html.j2", context, job.options.templates).encode()
