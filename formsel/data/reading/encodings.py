"""Works out a text file's encoding, and turns its bytes into UTF-8."""

import re

from formsel.data.reading.files import unknown_format
from formsel.errors import DataError, OptionError
from formsel.results.catalogue import Note

# Offered more code pages, the detector takes a few Western accents for Polish or Korean.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = ("ascii", *_UNICODE, "cp1252")
_OTHER_SCRIPTS = ("cp1251", "cp1253", "cp1255", "cp1256")
_SEARCHED_BYTES = 2**22
# A lone £ or ° is a letter in those too, so they are offered only where they would spell a word.
_FOREIGN_WORD = re.compile(rb"(?<![A-Za-z\xc0-\xff])[\xc0-\xff]{2,}(?![A-Za-z\xc0-\xff])")


def require_known(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise OptionError(f"encoding={encoding!r} is not known. Try utf-8 or cp1252.") from None


def as_utf8(
    content: bytes, encoding: str | None, lines_before: int = 0
) -> tuple[bytes, tuple[str, ...]]:
    """Gives the text without a byte-order mark, and a note if its code page had to be guessed."""
    require_known(encoding)
    codec = encoding or detected(content)
    if codec == "ascii" and not encoding:
        return content, ()
    try:
        text = content.decode(codec).removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1 + lines_before
        raise DataError(
            f"Line {line} is not valid {codec}. Give the file's real encoding, as in "
            'encoding="cp1250", or save it as UTF-8.'
        ) from None
    if encoding or codec.lower().startswith("utf"):
        return text, ()
    return text, (Note("encoding", encoding=codec),)


def detected(content: bytes) -> str:
    import chardet

    # The rest of a pure ASCII file has nothing to add, and scanning it would double the read time.
    sample = content[: 2**16] if content.isascii() else content
    sample = sample.replace(b"\x1a", b" ")  # old exports mark a lost letter so; it looks binary
    may_be_foreign = _FOREIGN_WORD.search(sample, 0, _SEARCHED_BYTES)
    offered = (*_WESTERN, *_OTHER_SCRIPTS) if may_be_foreign else _WESTERN
    found = chardet.detect(sample, max_bytes=len(sample), include_encodings=offered)["encoding"]
    if found is None:
        raise unknown_format()
    return found
