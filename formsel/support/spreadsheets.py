"""Text that a spreadsheet will not run."""

import re

_FORMULA = re.compile(r"\s*([=@]|[+-](?![\d.,\s]*$))")  # a signed number is none


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell
