"""What a cell's text can stand for besides a number or a date: a gap, a flag or a label."""

import re
import unicodedata

FLAGS = {"true": True, "false": False}

_GAP_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"}
    | {"-", "--", "---", "–", "—", ".", "..", "...", "…", "?", "(null)", "(blank)"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!"}
)
_LINE_BREAK = re.compile(r"[\r\n]+")
_INVISIBLE = str.maketrans(
    {"\xa0": " ", "\u202f": " ", "\0": "", "\u200b": "", "\ufeff": "", "\x1a": ""}
)


def tidy(text: str) -> str:
    """Gives the text without the differences that nobody can see in a spreadsheet."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _LINE_BREAK.sub(" ", text).translate(_INVISIBLE))
    return text.strip()


def tidy_all(texts: list[str]) -> list[str]:
    whole = "".join(texts)
    return list(map(str.strip if whole.isascii() and whole.isprintable() else tidy, texts))


def is_missing_word(text: str) -> bool:
    """Tells whether the text stands for a gap among numbers, dates or flags.

    Among labels, it is a label like any other.
    """
    return unicodedata.normalize("NFKC", text).casefold() in _GAP_WORDS


def quoted(value: object) -> str:
    """Quotes a cell's value for a message, and cuts a long one short."""
    text = tidy(str(value))
    return f"'{text if len(text) <= 40 else text[:39] + '…'}'"
