"""Words the verdict of each check."""

from collections.abc import Mapping

from formsel.report.document import (
    Check,
)
from formsel.report.vocabulary import Vocabulary
from formsel.results.verdicts import Status, Verdict


def checks(verdicts: Mapping[str, Verdict], words: Vocabulary) -> list[Check]:
    found = []
    for name, verdict in verdicts.items():
        key = f"checks.{name}.{verdict.status}_{verdict.case}".rstrip("_")
        key = "checks.not_run" if verdict.status is Status.NOT_RUN else key
        message, action = (
            words.sentence(each, **verdict.slots) if each in words.sentences else ""
            for each in (f"{key}.message", f"{key}.action")
        )
        found.append(Check(name.replace("_", " "), verdict.status.value, message, action))
    return found
