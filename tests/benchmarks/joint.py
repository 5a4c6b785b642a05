"""Stepwise selection for times to an event, ratings and choices."""

from functools import partial

from tests.benchmarks import answers
from tests.benchmarks.peers.running import InR
from tests.benchmarks.races import race, selecting
from tests.samples import response_of, with_outcome


def by_aic(frame, folder, family):
    response = response_of(family)
    arguments = {"method": "bidirectional", "score": "aic", "family": family}
    arguments["scope"] = f"{response} ~ ."
    # polr and multinom climb by BFGS, which stops short of the last digits.
    check = partial(answers.exact, tolerance=1e-7 if family == "cox" else 1e-6)
    peer = InR("step" if family == "cox" else "stepAIC", frame, arguments, check)
    yield selecting(frame, f"{response} ~ . | bidirectional(score='aic')", peer, family=family)


def drawn(frame, folder, family):
    return by_aic(with_outcome(frame, family), folder, family)


def renamed(frame, folder, time):
    return by_aic(frame.rename(columns={time: "days"}), folder, "cox")


RACES = {
    "cox-large": race("survival", by_aic, "cox"),
    "cox-real": race("tumours", renamed, "rfstime"),
    "ordinal-large": race("medium", drawn, "ordinal"),
    "ordinal-real": race("leaders", by_aic, "ordinal"),
    "multinomial-large": race("medium", drawn, "multinomial"),
    "multinomial-real": race("votes", by_aic, "multinomial"),
}
