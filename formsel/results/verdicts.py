"""What a check found."""

from enum import StrEnum
from typing import Any


class Status(StrEnum):
    """The worst comes first."""

    STOP = "stop"
    CAUTION = "caution"
    PASS = "pass"
    NOT_RUN = "not run"


class Verdict:
    """`case` tells findings of one status apart, and `slots` fill their sentences."""

    def __init__(self, status: Status, case: str = "", /, **slots: Any) -> None:
        self.status, self.case, self.slots = status, case, slots


NOT_RUN = Verdict(Status.NOT_RUN)


def caution_if(condition: object, case: str = "", /, **slots: Any) -> Verdict:
    return Verdict(Status.CAUTION if condition else Status.PASS, case, **slots)
