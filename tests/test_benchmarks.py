import math

import pytest
from click.testing import CliRunner

from tests.benchmarks import answers, methods, targets
from tests.benchmarks.__main__ import GROUPS, main
from tests.benchmarks.bench import Ratio
from tests.benchmarks.peers import selectors, statsmodels_loop
from tests.benchmarks.peers.running import InPython
from tests.benchmarks.races import Heat, race

TINY_RACE = ["backward-small", "--rscript", "no-such-rscript"]


def test_a_race_checks_its_peers_and_names_the_absent_ones():
    result = CliRunner().invoke(main, TINY_RACE)
    assert result.exit_code == 0
    assert "same deviance, kept" in result.output
    assert "not installed" in result.output


def test_a_wrong_answer_fails_the_command(monkeypatch):
    monkeypatch.setattr(selectors, "eliminate", statsmodels_loop.refit)
    result = CliRunner().invoke(main, TINY_RACE)
    assert result.exit_code == 1
    assert "DIFFERENT deviance, kept" in result.output


def test_a_peer_that_never_ends_is_stopped(monkeypatch):
    def endless():
        while True:
            pass

    heat = Heat("Nothing", dict, [InPython("endless", endless)])
    monkeypatch.setitem(methods.RACES, "endless", race("small", lambda frame, folder: [heat]))
    result = CliRunner().invoke(main, ["endless", "--patience", "0.1"])
    assert result.exit_code == 0
    assert "stopped" in result.output


@pytest.mark.parametrize(
    "theirs",
    [{}, {"aic": 1.0}, {"deviance": 1.00001}, {"deviance": math.nan}, {"steps": ["+ b", "+ a"]}],
)
def test_empty_unknown_or_wrong_answers_differ(theirs):
    ours = {"deviance": 1.0, "steps": ["+a", "+b"]}
    assert answers.exact(ours, theirs).startswith(answers.DIFFERENT)


def test_a_heuristic_may_fall_short_but_not_beat_a_proof():
    ours = {"bic": 10.0, "proven": True}
    assert answers.heuristic(ours, {"bic": 12.0}) == "bic higher by 2"
    assert answers.heuristic(ours, {"bic": 8.0}).startswith(answers.DIFFERENT)


def test_targets_name_real_races_and_can_be_missed():
    races = [name for group in GROUPS.values() for name in group.RACES]
    assert len({*races, *GROUPS}) == len(races) + len(GROUPS)
    assert {name for target in targets.TARGETS for name in target.races} <= set(races)
    ratios = [Ratio("step-100", "leaps", "slow", 2.1), Ratio("step-100", "leaps", "quick", 1.9)]
    assert [row["Result"] for row in targets.rows(ratios)] == ["met", "MISSED"]
