"""Lays out files as one table of pieces, which threads or a cluster's workers read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa

from formsel.chunks.cluster import cluster_at
from formsel.chunks.passes import Chunks, Store, Streamed
from formsel.chunks.spool import Spool
from formsel.chunks.stores import Threads
from formsel.data.held import HeldDataset
from formsel.data.reading import files, long_text
from formsel.data.reading.long_text import LongText
from formsel.data.reading.parquet import Footer, common_type, source_of_batch
from formsel.data.reading.paths import Listing, hive_keys, in_order
from formsel.data.reading.spool import Part, Spooled
from formsel.data.reading.whole import explained, read_file
from formsel.data.streamed import MOST_HELD_CELLS, StreamedDataset
from formsel.data.table import Names, RowNamer
from formsel.errors import DataError, listing
from formsel.options.analysis import ReadOptions
from formsel.results.catalogue import Note
from formsel.support.cores import in_parallel

MOST_WHOLE_BYTES = 2**27
_USUAL_INFLATION = 4


@dataclass(frozen=True, eq=False)
class _File:
    path: Path
    label: str
    """Its path within the folder. Empty if it is the only file."""
    stamp: tuple[int, int]
    constants: dict[str, str]
    parts: Sequence[Part]
    footer: Footer | None = None

    def require_unchanged(self) -> None:
        with explained(str(self.path), self.label):
            if _stamp(self.path) != self.stamp:
                raise DataError(
                    f"The file '{self.path}' has changed since it was first read. Run again when "
                    "nothing is writing to it."
                )


@dataclass(frozen=True, eq=False)
class _Piece:
    number: int
    file: _File
    part: Part
    own_names: dict[str, str]
    """This file's spelling of each of the table's columns that it holds."""

    def __call__(self, names: frozenset[str] | None) -> Iterator[HeldDataset]:
        file = self.file
        wanted = {k: own for k, own in self.own_names.items() if names is None or k in names}
        wanted = wanted or dict([next(iter(self.own_names.items()))])  # for the number of rows
        file.require_unchanged()
        with explained(str(file.path), file.label):
            constants = {k: v for k, v in file.constants.items() if names is None or k in names}
            # Unlike a loop, `map` keeps no chunk alive while the next is read.
            conform = partial(self._conformed, wanted, constants)
            yield from map(conform, count(), self.part(list(wanted.values())))

    def _conformed(
        self, wanted: dict[str, str], constants: dict[str, str], at: int, source: HeldDataset
    ) -> HeldDataset:
        frame, label = source.frame, self.file.label
        if source.names != list(wanted):
            frame = frame[list(wanted.values())].set_axis(list(wanted), axis=1)
        return replace(
            source,
            frame=frame.assign(**constants) if constants else frame,
            row_name=partial(_row_name, source.row_name, label),
            path=Path(label or self.file.path),
            notes=tuple(
                Note("in_file", file=label, note=note) if label else note for note in source.notes
            ),
            place=(self.number, at),
        )


def is_large(path: Path, options: ReadOptions) -> bool:
    """Tells whether a lone file is read in chunks. Only Parquet and text can be."""
    if files.is_parquet(path):
        return Footer.of(path).cells > MOST_HELD_CELLS
    return _text_size(path) > MOST_WHOLE_BYTES and LongText.of(path, options) is not None


def stream_of_listing(
    listed: Listing, options: ReadOptions, as_text: Collection[str]
) -> StreamedDataset:
    """Streams the listed files as one table.

    A .txt file beside the tables is one of them if it has their columns, and else a note.
    """
    stream = stream_of(listed.root, listed.paths, options, as_text)
    stems = {path.with_suffix("") for path in listed.paths}  # the same rows, exported twice
    texts = (x for x in listed.passed_over if x.suffix.lower() == ".txt")
    more = [x for x in texts if x.with_suffix("") not in stems and _has_columns(x, stream)]
    if more:
        stream = stream_of(listed.root, in_order([*listed.paths, *more]), options, as_text)
    if names := [f"'{path.name}'" for path in listed.passed_over if path not in more]:
        stream.remarks = (Note("not_read", files=listing(names)),)
    return stream


def _has_columns(path: Path, stream: StreamedDataset) -> bool:
    try:
        with explained(str(path)):
            text = LongText.of(path, stream.options)
    except DataError:
        return False
    if text is None:
        return False
    shared = list(filter(Names(stream.names).find, text.names))
    return 2 * len(shared) > len(stream.names)


def stream_of(
    root: Path, paths: list[Path], options: ReadOptions, as_text: Collection[str] = ()
) -> StreamedDataset:
    """Streams files as one table. `root` is the folder that holds them, or the one file."""
    keys = dict(zip(paths, hive_keys(root, paths), strict=True))

    def laid_out(path: Path) -> tuple[_File, list[str]] | None:
        label = "" if path == root else path.relative_to(root).as_posix()
        with explained(str(path), label):
            return _laid_out(path, label, keys[path], options, as_text)

    found = list(filter(None, in_parallel(laid_out, paths)))
    if not found:
        raise DataError(f"The files in '{root}' have no rows. Export the table again.")
    first, first_names = found[0]
    names = [*first_names, *first.constants]
    spellings = [_own_names(file, own, first, names) for file, own in found]
    spool = None if options.scheduler else Spool()
    pieces: list[_Piece] = []
    for (file, _), own_names in zip(found, spellings, strict=True):
        bare = replace(file, parts=(), footer=None)
        for part in file.parts:
            kept = part if file.footer or spool is None else Spooled(part, spool)
            pieces.append(_Piece(len(pieces), bare, kept, own_names))
    store: Store = cluster_at(pieces, options.scheduler) if options.scheduler else Threads(pieces)
    dtypes = _dtypes([file for file, _ in found], spellings, names, options)

    def reread(unparsed: Collection[str]) -> Chunks[HeldDataset]:
        return stream_of(root, paths, options, {*as_text, *unparsed}).chunks

    return StreamedDataset(
        Streamed(store),
        names,
        options,
        dtypes,
        path=root,
        files=paths,
        is_local=not options.scheduler,
        checks=[piece.file.require_unchanged for piece in pieces],
        reread=reread if dtypes is None else None,
        reopen=partial(stream_of, root, paths, options, as_text),
    )


def _laid_out(
    path: Path,
    label: str,
    constants: dict[str, str],
    options: ReadOptions,
    as_text: Collection[str],
) -> tuple[_File, list[str]] | None:
    """Cuts a file into parts and names its columns, or gives None if it has no rows."""
    file = partial(_File, path, label, _stamp(path))
    if files.is_parquet(path):
        footer = Footer.of(path)
        parts: Sequence[Part] = list(footer.parts(options))
        names: list[str] = list(footer.types)
    elif _text_size(path) > 2 * long_text.HEAD_BYTES and (
        text := LongText.of(path, options, as_text)
    ):
        footer, parts, names = None, text.parts(), text.names
    else:
        source = read_file(str(path), options, may_be_empty=True)
        footer, names = None, source.names
        parts = [partial(_whole, path, options, as_text)] if len(source) else []
    constants = {name: value for name, value in constants.items() if name not in names}
    return (file(constants, parts, footer), names) if parts else None


def _whole(
    path: Path, options: ReadOptions, as_text: Collection[str], names: list[str]
) -> list[HeldDataset]:
    return [read_file(str(path), options, as_text)]


def _own_names(file: _File, own: list[str], first: _File, names: list[str]) -> dict[str, str]:
    """Gives this file's spelling of each of the table's columns.

    Files may differ in the order and the letter case of their columns, and in nothing else.
    """
    present = Names([*own, *file.constants])
    found = {name: present.find(name) for name in names}
    lacking = [f"'{name}'" for name in names if found[name] is None]
    extra = [f"'{name}'" for name in (*own, *file.constants) if name not in found.values()]
    if lacking or extra:
        differences = [f"lacks {listing(lacking)}"] if lacking else []
        differences += [f"also has {listing(extra)}"] if extra else []
        raise DataError(
            f"The files disagree: beside '{first.label}', the file '{file.label}' "
            f"{', and '.join(differences)}. Give them the same columns, or leave it out with a "
            "pattern such as 'sales/*.parquet'."
        )
    return {name: str(each) for name, each in found.items() if each not in file.constants}


def _dtypes(
    found: list[_File], spellings: list[dict[str, str]], names: list[str], options: ReadOptions
) -> HeldDataset | None:
    typed: dict[str, list[tuple[Footer, str, str]]] = {name: [] for name in names}
    for file, own_names in zip(found, spellings, strict=True):
        if file.footer:
            for name, own in own_names.items():
                typed[name].append((file.footer, own, file.label))
    types = {name: common_type(each) if each else pa.string() for name, each in typed.items()}
    if not all(file.footer for file in found):
        return None
    return source_of_batch(
        pa.table({n: pa.nulls(0, kind) for n, kind in types.items()}), 1, options
    )


def _text_size(path: Path) -> int:
    return path.stat().st_size * (1 if files.opener_of(path) is None else _USUAL_INFLATION)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, int(status.st_mtime)  # network drives round the time


def _row_name(own: RowNamer, label: str, row: int) -> str:
    return f"{own(row)} of '{label}'" if label else own(row)
