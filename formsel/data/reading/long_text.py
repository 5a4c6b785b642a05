"""A long text file in blocks of whole rows, each of which is read as a short file's body is."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from formsel.data.held import HeldDataset
from formsel.data.reading import encodings, files
from formsel.data.reading.body import Portion
from formsel.data.reading.delimited import read_body
from formsel.data.reading.dialect import Dialect, dialect_of
from formsel.options.analysis import ReadOptions
from formsel.support.cores import in_parallel

BLOCK_BYTES = 28 * 2**20  # under 32 MB, malloc reuses the memory of the last block
HEAD_BYTES = 2**20
_CACHED_BYTES = 2**19
_MOST_QUOTED_LINES = 1_000


class Block(NamedTuple):
    start: int
    stop: int
    lines_before: int
    is_last: bool


@dataclass(frozen=True, eq=False)
class LongText:
    path: Path
    encoding: str | None
    """None where the head is ASCII, and so says nothing of the rest."""
    dialect: Dialect
    names: list[str]
    options: ReadOptions

    @classmethod
    def of(
        cls, path: Path, options: ReadOptions, as_text: Collection[str] = ()
    ) -> "LongText | None":
        """Lays out a file from its head, or gives None if it is not text."""
        with _opened(path, None) as stream:
            head = stream.read(HEAD_BYTES)
        if files.format_of(head, path.name) is not None:
            return None
        encodings.require_known(options.encoding)
        if b"\0" not in head[:100]:  # unless it is UTF-16, a line's end cuts no character in two
            head = head[: head.rfind(b"\n") + 1 or None]
        encoding = options.encoding or encodings.detected(head)
        with _opened(path, encoding) as stream:
            head = stream.read(HEAD_BYTES)
        head = head[: _row_end(head, len(head)) or None]
        text, notes = encodings.as_utf8(head, "utf-8" if _is_wide(encoding) else options.encoding)
        dialect = dialect_of(text, options, as_text)
        header = replace(dialect.header, notes=notes + dialect.header.notes)
        dialect = replace(dialect, header=header)
        portion = Portion(None, is_last=False, is_whole=False)
        names = read_body(text, dialect, options, portion).names
        return cls(path, None if encoding == "ascii" else encoding, dialect, names, options)

    def parts(self) -> list["TextPart"]:
        """Cuts the file into parts that can be read separately.

        Where the bytes cannot be entered midway, the whole file is one part.
        """
        is_short = self.path.stat().st_size <= BLOCK_BYTES
        if is_short or _is_wide(self.encoding) or files.opener_of(self.path) is not None:
            return [TextPart(self, None)]
        blocks = _at_line_ends(self.path) or [block for block, _ in self.blocks()]
        return [TextPart(self, block) for block in blocks]

    def blocks(self) -> Iterator[tuple[Block, memoryview]]:
        """Reads the blocks in order. Each is a view of one buffer, which the next overwrites."""
        limit = files.unpacking_limit(self.path.stat().st_size)
        # The extra room lets a short remainder join the last block, with its totals and footnotes.
        buffer = bytearray(BLOCK_BYTES + BLOCK_BYTES // 4)
        view = memoryview(buffer)
        start = lines = filled = 0
        with _opened(self.path, self.encoding) as stream:
            while True:
                while filled < len(buffer) and (count := stream.readinto(view[filled:])):
                    filled += count
                is_last = filled < len(buffer)
                end = filled if is_last else _row_end(buffer, BLOCK_BYTES)
                if not end:
                    raise files.unknown_format()
                if start + end > limit:
                    raise files.too_large(limit)
                yield Block(start, start + end, lines, is_last), view[:end]
                if is_last:
                    return
                ends = np.frombuffer(buffer, np.uint8, end) == buffer[end - 1]
                start, lines = start + end, lines + int(np.count_nonzero(ends))
                view[: filled - end] = view[end:filled]
                filled -= end

    def source_of(self, block: Block, content: bytes) -> HeldDataset:
        encoding = "utf-8" if _is_wide(self.encoding) else self.encoding
        text, notes = encodings.as_utf8(content, encoding, block.lines_before)
        dialect = self.dialect
        if block.start:
            dialect = replace(dialect, offset=0, first_line=block.lines_before + 1)
        portion = Portion(self.names, block.is_last, block.is_last and not block.start)
        source = read_body(text, dialect, self.options, portion)
        return replace(source, notes=notes + source.notes)


@dataclass(frozen=True, eq=False)
class TextPart:
    text: LongText
    block: Block | None

    def __call__(self, names: list[str]) -> Iterator[HeldDataset]:
        if self.block is None:
            yield from (self.text.source_of(at, bytes(view)) for at, view in self.text.blocks())
            return
        with self.text.path.open("rb") as stream:
            stream.seek(self.block.start)
            yield self.text.source_of(self.block, stream.read(self.block.stop - self.block.start))


def _at_line_ends(path: Path) -> list[Block]:
    """Cuts without a scan from the start, unless a cut may then fall inside quotes."""
    size, stops = path.stat().st_size, []
    with path.open("rb") as file:
        for near in range(BLOCK_BYTES, size - BLOCK_BYTES // 4, BLOCK_BYTES):
            file.seek(near)
            if not file.readline(HEAD_BYTES).endswith(b"\n"):
                return []
            stops.append(file.tell())

    def marks(span: tuple[int, int]) -> tuple[int, int]:
        content = np.memmap(path, np.uint8, "r", span[0], span[1] - span[0])
        lines = quotes = 0
        for part in np.array_split(np.asarray(content), len(content) // _CACHED_BYTES + 1):
            lines += int(np.count_nonzero(part == ord("\n")))
            quotes += int(np.count_nonzero(part == ord('"')))
        return lines, quotes

    found = list(in_parallel(marks, pairwise([0, *stops])))
    if any(quotes % 2 for _, quotes in found):
        return []
    before = accumulate((lines for lines, _ in found), initial=0)
    spans = zip(pairwise([0, *stops, size]), before, strict=True)
    return [Block(start, stop, lines, stop == size) for (start, stop), lines in spans]


def _is_wide(encoding: str | None) -> bool:
    """Tells whether a line's end is more than its one byte."""
    return encoding is not None and not "a\n".encode(encoding).endswith(b"a\n")


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[Any]:
    with path.open("rb") as file:
        opener = files.opener_of(path)
        stream = file if opener is None else opener(file)
        if _is_wide(encoding):
            stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, "utf-8")
        yield stream


def _row_end(content: bytes | bytearray, stop: int) -> int:
    """Finds the byte after the last line end before `stop` that is outside quotes, or else 0."""
    mark = b"\n" if b"\n" in content else b"\r"
    last = end = content.rfind(mark, 0, stop)
    quotes = content.count(b'"', 0, end) if b'"' in content else 0
    for _ in range(_MOST_QUOTED_LINES):
        if end <= 0 or quotes % 2 == 0:
            break
        earlier = content.rfind(mark, 0, end)
        quotes -= content.count(b'"', max(earlier, 0), end)
        end = earlier
    # A lone quote, as in 5" pipe, never closes.
    return (end if end > 0 and quotes % 2 == 0 else last) + 1
