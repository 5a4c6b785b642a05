"""Whether the model beats a plain guess on rows that it has not seen."""

from formsel.inference.evidence import Evidence
from formsel.results.accuracy import ranged_accuracy_message
from formsel.results.verdicts import Status, Verdict, caution_if

RANK = 10
_SLIGHT = 0.02


def check(evidence: Evidence) -> Verdict:
    if not evidence.run.kept.any():
        return Verdict(Status.STOP, "empty")
    if not (found := evidence.accuracy):
        return Verdict(Status.STOP, "untested")

    slots = {"accuracy": ranged_accuracy_message(found)}
    if evidence.beats_baseline and found.get("r2", 1) > 0:
        return caution_if(found["model_scale_r2"] < _SLIGHT, **slots)
    if evidence.beats_baseline and found["typical_miss"] < found["baseline_typical_miss"]:
        return Verdict(Status.CAUTION, "big_misses", **slots)
    return Verdict(Status.STOP, **slots)
