"""The first page: what was found, and whether to rely on it."""

from dataclasses import dataclass

from formsel.errors import counted
from formsel.explanation.account import Account
from formsel.explanation.effects import Effect
from formsel.explanation.findings import Finding
from formsel.explanation.probe import Unit
from formsel.explanation.verdicts import Check, accuracy_sentence, typical_miss
from formsel.explanation.vocabulary import capitalised

TOP = 5
_MOST_CHECKS = 5
_MOST_CHECK_TEXT = 900  # characters; with more, the page could overflow


@dataclass(frozen=True)
class Figure:
    number: str
    caption: str


@dataclass(frozen=True)
class Factor:
    name: str
    label: str
    comparison: str
    gap: str
    range: str
    share: float
    """Of all the variation, explained or not."""
    share_text: str
    sentence: str


@dataclass(frozen=True)
class Summary:
    title: str
    lead: str
    figures: list[Figure]
    factors: list[Factor]
    """All of them, the largest share first."""
    factors_heading: str
    factors_note: str
    factors_footnote: str
    gap_heading: str
    status: str
    verdict: str
    checks: list[Check]
    more_cautions: int
    use_for: str
    not_for: str


def summary(account: Account) -> Summary:
    words, run = account.words, account.run
    status = account.checks[0].status
    r2 = max(run.fitted.r2, 0)
    factors = [
        _factor(account, *pair, r2) for pair in zip(account.effects, account.findings, strict=True)
    ]
    worries = [check for check in account.checks if check.status in ("stop", "caution")]
    shown = _first_checks([check for check in account.checks if check.status != "not run"])
    count = {1: "The one factor kept", 2: "The two factors kept", 3: "The three factors kept"}
    heading = (
        "The five factors that matter most"
        if factors[TOP:]
        else count.get(len(factors), "The factors kept")
    )
    note = f"Each row compares {words.rows} that are alike on the other factors." * bool(
        factors[1:]
    )
    if status == "stop":
        note = "For the record only: these figures did not hold up."
    use_for, not_for = _uses(account)
    return Summary(
        title=headline(account),
        lead=_lead(account),
        figures=_figures(account),
        factors=factors,
        factors_heading=heading,
        factors_note=note,
        factors_footnote=_footnote(account, factors, r2),
        gap_heading="Gap, in points" if words.unit is Unit.POINTS else "Gap",
        status=status,
        verdict={"stop": "Do not rely on this model", "pass": "Usable: it passed every check"}.get(
            status, f"Usable, with {counted(len(worries), 'caution')}"
        ),
        checks=shown,
        more_cautions=len([check for check in worries if check not in shown]),
        use_for=use_for,
        not_for=not_for,
    )


def _uses(account: Account) -> tuple[str, str]:
    words = account.words
    status = {check.check: check.status for check in account.checks}
    if "stop" in status.values():
        return (
            "decide what data to check or gather next.",
            f"predict {words.outcome}, or to quote any factor's figure.",
        )
    if "caution" in (status["calibration"], status["unseen accuracy"]):
        return (
            f"rank {words.rows} like these, and see what goes with {words.outcome}.",
            f"quote a prediction for one {words.row}, or promise what changing a factor would do.",
        )
    return (
        f"estimate {words.outcome} for {words.rows} like these, and see what goes with it.",
        f"promise what changing a factor would do, or judge {words.rows} unlike these.",
    )


def _first_checks(checks: list[Check]) -> list[Check]:
    shown = checks[:_MOST_CHECKS]
    while shown[1:] and sum(len(check.message) for check in shown) > _MOST_CHECK_TEXT:
        shown.pop()
    return shown


def headline(account: Account) -> str:
    words, names = account.words, [effect.variable.name for effect in account.effects]
    if not names:
        return f"No candidate qualified as a guide to {words.outcome}"
    if account.checks[0].status == "stop":
        if not account.evidence.accuracy:
            return f"There are too few {words.rows} to trust a model of {words.outcome}"
        return f"This model does not predict {words.outcome} better than a plain guess"
    if account.style.headline:
        return account.style.headline
    clear = (each.variable.name for each in account.effects if each.main and each.main.gap.is_clear)
    names = list(clear) or names
    top = names[:3] if len(words.labels(names[:3])) < 90 else names[:1]
    form = "The strongest guides to {} are {}" if top[1:] else "The strongest guide to {} is {}"
    return form.format(words.outcome, words.labels(top))


def _lead(account: Account) -> str:
    words, kept = account.words, len(account.effects)
    reviewed = len(account.run.study.variables) + len(account.run.study.held_out)
    lead = (
        f"We reviewed {counted(reviewed, 'column')} and kept "
        f"{words.whole(kept) if kept else 'none'}."
    )
    if kept and account.evidence.accuracy:
        lead += " " + accuracy_sentence(account.evidence.accuracy, words)
    return lead


def _figures(account: Account) -> list[Figure]:
    words, run, found = account.words, account.run, account.evidence.accuracy
    lost = len(run.study.source) - len(run.study.rows)
    caption = f"{words.rows} used, " + (
        f"with {words.whole(lost)} left out" if lost else "none left out"
    )
    caption += ". Gaps were filled and marked" * any(
        gap.action == "filled" for gap in run.study.gaps
    )
    used = Figure(words.whole(run.population.totals.cases), caption)
    if not found or not account.effects:
        return [used]
    if words.unit is Unit.POINTS:
        top, overall = words.rates(found["lift"] * found["event_rate"], found["event_rate"])
        return [
            Figure(
                f"{100 * found['auc']:.0f} in 100",
                "unseen pairs ranked the right way round, against 50 for a coin toss",
            ),
            Figure(
                top,
                f"had {words.happening} in the fifth it ranked highest, against {overall} overall",
            ),
            used,
        ]
    kind, miss, plain = typical_miss(found)
    near = (
        words.percent(found["hit_tolerance"])
        if found["hit_is_relative"]
        else words.amount(words.response, found["hit_tolerance"], is_gap=True)
    )
    hit = Figure(
        words.percent(found["hit_rate"]),
        f"of unseen {words.rows} predicted to within {near}, against "
        f"{words.percent(found['baseline_hit_rate'])} for a plain guess",
    )
    if found["hit_rate"] <= found["baseline_hit_rate"] and account.checks[0].status != "stop":
        # Where most values are alike, as with costs that are mostly zero, a model's use is to rank.
        top, overall = (words.level_of_outcome(found[key]) for key in ("top_fifth_mean", "mean"))
        hit = Figure(top, f"average in the fifth it ranked highest, against {overall} overall")
    caption = (
        f"{kind} miss on unseen {words.rows}, against {words.level_of_outcome(plain)} for a plain "
        "guess"
    )
    return [Figure(words.level_of_outcome(miss), caption), hit, used]


def _factor(account: Account, effect: Effect, finding: Finding, r2: float) -> Factor:
    words, name = account.words, effect.variable.name
    gap = span = "–"
    if effect.main is not None and finding.form != "sparse":
        found = effect.main.gap
        figures = words.figures_for(found.low, found.high)
        gap = words.signed(found.estimate) if found.is_clear else "unclear"
        span = f"{words.signed(found.low, figures)} to {words.signed(found.high, figures)}"
    share = account.evidence.shares.of[name] * r2
    label = capitalised(words.label(name))
    return Factor(
        name, label, finding.comparison, gap, span, share, words.percent(share), finding.sentence
    )


def _footnote(account: Account, factors: list[Factor], r2: float) -> str:
    words, model = account.words, account.run.model
    others = factors[TOP:]
    parts = [
        f"The other factors ({len(others)}) hold {words.percent(sum(f.share for f in others))}."
    ] * bool(others)
    scale = "of the variation"
    if not model.family.is_least_squares:
        scale = "of the model's measure of misfit (deviance)"
    elif model.scale.is_logarithmic:
        scale = "of the variation on a percentage scale"
    elif model.scale.steps:
        scale = "of the variation on the model's transformed scale"
    parts.append(
        f"Shares are {scale} in the fitted {words.rows}; {words.percent(1 - r2)} is unexplained, "
        "and "
        "overlapping factors split the credit."
    )
    is_selected = account.run.study.plan.directive.method != "all_in"
    parts.append("Likely ranges are 95% ranges" + " that allow for the search" * is_selected + ".")
    return " ".join(parts)
