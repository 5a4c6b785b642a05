"""What a column's name suggests about its contents."""

import re

from formsel.results.labels import words

IDENTITIES = "\0"
"""Among the columns to read as text, it stands for all of which `names_an_identity` holds."""

_KEY = re.compile(
    r"\b(id|ids|uuid|guid|key|pk|sku|ssn|serial|identifier|rownames?)\b|^(index|idx)$"
)
_ENDS_IN_ID = re.compile(r"id$")
_WORD_ENDING_IN_ID = re.compile(
    r"(aid|acid|oid|uid|valid|solid|lipid|humid|rapid|covid|hybrid|grid|\bbid|\bmid|\bkid|arid)$"
)
_NUMBERED = re.compile(r"(\b(no|nr|num|number|code|ref|reference|phone|account)|#)$")
_RECORD = re.compile(
    r"\b(rows?|obs|observation|case|record|entry|line|order|seq|counter|unnamed|subject|patient"
    r"|person|participant|respondent|student|employee|customer|client|member|user|sample)\b|^[xin]$"
)
_SEQUENCE = re.compile(
    r"\b(t|time|trend|period|years?|yr|quarter|qtr|months?|weeks?|days?|hours?|age|dose|rank"
    r"|score|level|grade|size|length|distance|lag)\b"
)
_CODED = re.compile(
    r"\b(code|cd|zip|zipcode|postal|postcode|class|subclass|type|category|cat|group|region|district"
    r"|state|country|county|sector|industry|naics|sic|dept|department|store|branch|segment|race)$"
)


_UNIT = re.compile(
    r"\b(nr|no|code|customer|client|account|member|user|subject|patient|person|participant"
    r"|respondent|student|employee|individual|household|family|store|shop|branch|outlet|firm|company"
    r"|acct|email|teacher|doctor|vendor|supplier|driver|agent"
    r"|school|hospital|clinic|site|plant|cluster|unit|team)( (number|num|name))?$|#$"
)
_COUNTED = re.compile(r"^(n|num|number|no|count|total)\b.")
_TIME = re.compile(
    r"\b(date|datetime|timestamp)\b|^(t|time|period|year|yr|quarter|qtr|month|week|day)"
    r"( (no|nr|number|index|start|starting|end|ending))?$"
)
_FOR_EACH = re.compile(r"\b(per|by|in|at|for|from|each) (the |a |an )?\w+$")


def _plain(name: str) -> str:
    return " ".join(words(name)).casefold()


def names_a_key(name: str) -> bool:
    plain = _plain(name)
    joined_id = _ENDS_IN_ID.search(plain) and not _WORD_ENDING_IN_ID.search(plain)
    return bool(_KEY.search(plain) or joined_id)


def names_a_number(name: str) -> bool:
    """Tells whether a column's name ends like that of a reference number.

    'Invoice No' labels a record, but 'visitor number' may be a count: the values must decide.
    """
    return bool(_NUMBERED.search(_plain(name)))


def names_a_record(name: str) -> bool:
    """Tells whether a column is named for what each row is, as 'obs' and 'patient' are."""
    return bool(_RECORD.search(_plain(name))) or names_a_number(name)


def names_a_sequence(name: str) -> bool:
    """Tells whether a column is named for a real predictor that may well run 1, 2, 3."""
    return name == "x" or (bool(_SEQUENCE.search(_plain(name))) and not names_a_key(name))


def names_a_unit(name: str) -> bool:
    """Tells whether a column is named for something that many rows may share, as a store is."""
    plain = _plain(name)
    is_amount = _FOR_EACH.search(plain) or _COUNTED.search(plain)
    return names_a_key(name) or bool(_UNIT.search(plain) and not is_amount)


def names_an_identity(name: str) -> bool:
    """Tells whether a column is named as if it said who or what each row is."""
    plain = _plain(name)
    return names_a_unit(name) or names_a_number(name) or plain.rpartition(" ")[2] == "name"


def names_a_time(name: str) -> bool:
    """Tells whether a column is named for when each row was.

    'Order date' and 'week' tell when a row was, but 'year built' and 'days open' do not.
    """
    return bool(_TIME.search(_plain(name)))


def names_a_code(name: str) -> bool:
    """Tells whether a column is named for a code or a class.

    'Revenue per store' ends like the name of a code, but is an amount.
    """
    plain = _plain(name)
    return bool(_CODED.search(plain) and not _FOR_EACH.search(plain)) or names_a_key(name)
