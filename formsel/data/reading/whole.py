"""Reads one file of any format into memory, and explains a failure to."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from formsel.data.held import HeldDataset
from formsel.data.reading import encodings, files, labelled
from formsel.data.reading.delimited import read_body
from formsel.data.reading.dialect import dialect_of
from formsel.data.reading.parquet import read_columnar
from formsel.data.reading.workbooks import read_workbook
from formsel.errors import DataError, FormselError
from formsel.options.analysis import ReadOptions
from formsel.support.paths import user_path

_LIBRARIES = {
    "pyarrow",
    "python_calamine",
    "pyo3_runtime",
    "pyreadstat",
    "zipfile",
    "zlib",
    "_lzma",
    "xml",
}


def read_file(
    name: str, options: ReadOptions, as_text: Collection[str] = (), may_be_empty: bool = False
) -> HeldDataset:
    path = None if name == "-" else user_path(name).absolute()
    content, status = files.load(name)
    content, inner_name = files.unpacked(content, name)
    if may_be_empty and not content.strip():
        return HeldDataset(pd.DataFrame(), str)
    if not content:
        raise DataError(f"{_subject(name)} is empty. Export the table again.")
    kind = files.format_of(content, inner_name)
    if kind in (".parquet", ".feather"):
        source = read_columnar(content, kind == ".parquet", options)
    elif kind == ".xlsx":
        source = read_workbook(content, options)
    elif kind is not None:
        source = labelled.read_labelled(content, kind, path, options)
    else:
        content, notes = encodings.as_utf8(content, options.encoding)
        source = read_body(content, dialect_of(content, options, as_text), options)
        source = replace(source, notes=notes + source.notes)
    if not len(source) and not may_be_empty:
        raise DataError(f"{_subject(name)} has column names but no rows. Export the table again.")
    return replace(source, path=path, status=status)


@contextmanager
def explained(name: str | None, label: str = "") -> Iterator[None]:
    """Turns a failure to read a file into an error that names it.

    `name` is the file being read, and `label` tells it from the others if it is one of many.
    """
    try:
        yield
    except FormselError as error:
        if not label or label in str(error):
            raise
        raise type(error)(f"In '{label}': {error}") from error
    except BaseException as error:  # a Rust panic is not even an Exception
        if name is None or not _is_about_the_file(error):
            raise
        raise _failure(name, error) from error


def _is_about_the_file(error: BaseException) -> bool:
    """Tells a reader's complaint from a host's timeout or a bug of ours, which must pass."""
    library = type(error).__module__.partition(".")[0]
    is_standard = isinstance(error, OSError | EOFError | MemoryError | UnicodeError)
    return library in _LIBRARIES or (is_standard and not isinstance(error, TimeoutError))


def _subject(name: str) -> str:
    return "Standard input" if name == "-" else f"The file '{name[:200]}'"


def _failure(name: str, error: BaseException) -> DataError:
    cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
    if isinstance(error, MemoryError):
        return DataError(f"{_subject(name)} does not fit in memory. Save it as Parquet or CSV.")
    if isinstance(error, OSError) and error.filename:
        return DataError(
            f"{_subject(name)} cannot be opened ({error.strerror}). Check its path and "
            "permissions, and close any program that has it open."
        )
    return DataError(
        f"{_subject(name)} cannot be read ({cause}). It may be damaged, cut short or protected "
        "by a password: save or export it again."
    )
