"""Words the verdict of each check."""

from collections.abc import Mapping

from formsel.report.document import Check
from formsel.report.vocabulary import Vocabulary
from formsel.results.verdicts import Status, Verdict


def checks(verdicts: Mapping[str, Verdict], words: Vocabulary) -> list[Check]:
    """Words every check, with its advice for the analyst."""
    return [_worded(name, each, "message", words) for name, each in verdicts.items()]


def cautions(verdicts: Mapping[str, Verdict], words: Vocabulary) -> list[Check]:
    """Gives the checks that did not pass, as the first page tells them to a reader."""
    worries = (x for x in verdicts.items() if x[1].status in (Status.STOP, Status.CAUTION))
    return [_worded(name, each, "brief", words) for name, each in worries]


def _worded(name: str, verdict: Verdict, form: str, words: Vocabulary) -> Check:
    key = f"checks.{name}.{verdict.status}_{verdict.case}".rstrip("_")
    key = "checks.not_run" if verdict.status is Status.NOT_RUN else key
    message, action = (
        words.sentence(each, **verdict.slots) if each in words.sentences else ""
        for each in (f"{key}.{form}", f"{key}.action")
    )
    return Check(name.replace("_", " "), verdict.status.value, message, action)
