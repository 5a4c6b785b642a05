"""Whether the same search does as well when the response is shuffled."""

from formsel.inference.evidence import Evidence
from formsel.inference.permutation import is_slow
from formsel.results.messages import Number
from formsel.results.verdicts import NOT_RUN, Status, Verdict, caution_if

RANK = 50
_PAST_LUCK = 6.0  # standard errors of the gain on unseen rows


def check(evidence: Evidence) -> Verdict:
    if not evidence.run.kept.any():
        return NOT_RUN
    if is_slow(evidence.resampler):  # then the unseen rows settle what they can
        if evidence.accuracy.get("gain_z", 0) > _PAST_LUCK:
            return Verdict(Status.PASS, "unseen")
        if evidence.accuracy and not evidence.beats_baseline:
            return NOT_RUN
    if (found := evidence.chance) is None:
        return NOT_RUN
    is_luck, terms = found.p_value > 0.05, round(found.mean_terms, 1)
    return caution_if(
        is_luck,
        "one" if terms == 1 and not is_luck else "",
        mean_terms=Number(terms, 3),
        matched=Number(round(found.p_value * (found.shuffles + 1)) - 1),
        shuffles=Number(found.shuffles),
    )
