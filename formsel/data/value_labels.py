"""The names that a Stata, SPSS or SAS file gives to a variable's codes."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from formsel.results.labels import label_of
from formsel.support.caching import cached_property

_NO_ANSWER = re.compile(
    r"\b(refus\w*|declined?|missing|unknown|dk|n/?a|inap\w*|niu|skip\w*|weiß nicht|keine angabe"
    r"|(don.?t|do not|not) (know|applicable|asked|answered|stated|ascertained)|no (answer|response)"
    r"|prefer not)\b",
    re.IGNORECASE,
)
_MOST_NOMINAL_CODES = 24


@dataclass(frozen=True, eq=False)
class ValueLabels:
    """The table keeps the codes, so that a column can be read as numbers or as categories."""

    names: Mapping[Any, str]
    is_nominal: bool = False
    is_ordinal: bool = False

    @cached_property
    def no_answers(self) -> list[Any]:
        """The codes that are labelled as refused, not known and the like."""
        return [code for code, name in self.names.items() if is_no_answer(name)]

    def are_categories(self, codes: Any) -> bool:
        """Tells whether the codes are categories.

        A scale with labelled ends, or an age with 99 for 'Refused', stays a number.

        The file's labels decide, as far as they can, since another sample has other values.
        """
        labelled = self.names.keys() - self.no_answers
        others = set(_used(codes)) - self.names.keys()
        if self.is_nominal:
            are_whole = all(isinstance(code, str) or code % 1 == 0 for code in others)
            return are_whole and len(others) <= max(len(labelled), _MOST_NOMINAL_CODES)
        return len(labelled) > max(4 * len(others), 1) or (not others and len(self.names) > 1)

    def numbers(self, codes: Any) -> Any:
        if not self.no_answers:
            return codes
        return np.where(np.isin(codes, self.no_answers), np.nan, codes)

    def categories(self, codes: Any) -> Any:
        """Gives the codes as labelled categories, whose levels are in the codes' order."""
        used = _used(codes)
        levels = [self.levels.get(code) or label_of(code) for code in used]
        if len(set(levels)) < len(levels):  # an unlabelled 3 beside another code labelled "3"
            levels = [
                f"{level} ({label_of(code)})" for level, code in zip(levels, used, strict=True)
            ]
        return pd.Categorical.from_codes(
            pd.Index(used).get_indexer(pd.Index(codes)), pd.Index(levels)
        )

    @cached_property
    def levels(self) -> dict[Any, str]:
        """Each labelled code has a level.

        Codes that share a label stay apart, as 'Other (3)' and 'Other (4)'.
        """
        uses = Counter(name.strip() for name in self.names.values())
        return {
            code: name.strip() if uses[name.strip()] == 1 else f"{name.strip()} ({label_of(code)})"
            for code, name in self.names.items()
        }

    def spellings(self, known: Collection[str]) -> dict[str, str]:
        """Maps each level to the form in which a model knows it: itself, its label or its code."""
        forms = {
            level: (level, self.names[code], label_of(code)) for code, level in self.levels.items()
        }
        return {
            level: next((x for x in each if x in known), level) for level, each in forms.items()
        }


def is_no_answer(label: str) -> bool:
    return _NO_ANSWER.search(label) is not None


def _used(codes: Any) -> list[Any]:
    return sorted(code for code in pd.Series(codes).dropna().unique().tolist() if code != "")
