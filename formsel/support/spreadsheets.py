"""What every file for a spreadsheet needs: text that will not run, and a fixed date."""

from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

FIXED_DATE = datetime(2000, 1, 1)  # so that the same inputs give the same bytes
_FORMULA = r"(?s)^[\s\p{Z}]*([=@]|[+-].*[^\d.,\s])"  # a signed number is none


def as_texts(cells: Any) -> Any:
    """A spreadsheet that opens a CSV file would run text that starts like a formula."""
    return pc.replace_substring_regex(cells, _FORMULA, r"'\0")


def as_text(cell: str) -> str:
    return str(as_texts(pa.scalar(cell)).as_py())
