"""Stata, SPSS and SAS files, which carry labels for their variables and values."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from formsel.data.held import HeldDataset
from formsel.data.reading.frames import count_from_one, with_text_names
from formsel.data.value_labels import ValueLabels
from formsel.options.analysis import ReadOptions
from formsel.support.extras import optional

_READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
SUFFIXES = frozenset(_READERS)
_SAS = (".sas7bdat", ".xpt")
_MONTHS = {"month": 1, "quarter": 3, "half": 6}
_MILLISECONDS = {"millisecond": 1, "second": 1_000, "day": 86_400_000}
# pyreadstat converts only the commonest formats, and none that counts months or weeks.
_DATE_FORMATS = {
    "stata": [
        (re.compile(rf"%-?{letters}"), unit)
        for letters, unit in (
            ("t?d", "day"),
            ("t[cC]", "millisecond"),
            ("tw", "week"),
            ("tm", "month"),
            ("tq", "quarter"),
            ("th", "half"),
        )
    ],
    "sas": [
        (re.compile(r"DATETIME|DATEAMPM|DT|MDYAMPM|NLDATM|[BE]8601D[NTXZ]|IS8601D[NTZ]"), "second"),
        (
            re.compile(
                r"DATE|DDMMYY|MMDDYY|YYMM|MMYY|MONYY|YYMON|YYQ|YYWEEK|WEEKDAT|WORDDAT|JULIAN|NLDATE"
                r"|EURDF[DMW]|[BE]8601DA|IS8601DA"
            ),
            "day",
        ),
    ],
    "spss": [(re.compile(r"[AEJS]?DATE|MOYR|QYR|WKYR|YMDHMS"), "second")],
}


def read_labelled(
    content: bytes, suffix: str, path: Path | None, options: ReadOptions
) -> HeldDataset:
    pyreadstat = optional("pyreadstat", "Reading Stata, SPSS and SAS files")
    encoding = {"encoding": options.encoding} if options.encoding and suffix != ".por" else {}
    frame, meta = getattr(pyreadstat, _READERS[suffix])(io.BytesIO(content), **encoding)
    value_labels = meta.variable_value_labels
    # SAS keeps its value labels in a catalog beside the data.
    if suffix == ".sas7bdat" and path and (catalog := path.with_suffix(".sas7bcat")).is_file():
        formats = pyreadstat.read_sas7bcat(str(catalog), **encoding)[1].value_labels
        value_labels = {name: formats.get(key, {}) for name, key in meta.variable_to_label.items()}
    nominal = (name for name, measure in meta.variable_measure.items() if measure == "nominal")
    coded = {
        name: ValueLabels(names, is_ordinal=meta.variable_measure.get(name) == "ordinal")
        for name, names in value_labels.items()
        if names
    }
    coded |= {name: ValueLabels(value_labels.get(name, {}), is_nominal=True) for name in nominal}
    for name, written in meta.original_variable_types.items():
        is_number = frame[name].dtype.kind in "fi"
        if is_number and (dates := _dates(frame[name], str(written), suffix)) is not None:
            frame[name] = dates
        if frame[name].dtype.kind not in "fi" and not value_labels.get(name):
            coded.pop(name, None)
    labels = {name: label for name, label in meta.column_names_to_labels.items() if label}
    frame = with_text_names(frame)
    return HeldDataset(frame, count_from_one, labels=labels, options=options, value_labels=coded)


def _dates(numbers: "pd.Series[float]", written: str, suffix: str) -> Any:
    """Converts a column whose display format shows that it holds dates, or else gives None."""
    program = "stata" if suffix == ".dta" else "sas" if suffix in _SAS else "spss"
    unit = next((unit for pattern, unit in _DATE_FORMATS[program] if pattern.match(written)), None)
    if unit is None:
        return None
    values, is_gap = numbers.fillna(0).to_numpy(float), numbers.isna().to_numpy()
    origin = np.datetime64("1582-10-14" if program == "spss" else "1960-01-01", "ms")
    if unit == "week":  # Stata's year has 52, of which the last is the longest
        years = origin.astype("M8[Y]") + (values // 52).astype("m8[Y]")
        moments = years.astype("M8[D]") + (7 * (values % 52)).astype("m8[D]")
    elif unit in _MONTHS:
        moments = origin.astype("M8[M]") + (values * _MONTHS[unit]).astype("m8[M]")
    else:
        moments = origin + np.round(values * _MILLISECONDS[unit]).astype("m8[ms]")
    return np.where(is_gap, np.datetime64("NaT", "ms"), moments.astype("M8[ms]"))
