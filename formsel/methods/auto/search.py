"""The search of `auto()`: each move adds, reshapes or removes the block that gains most."""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from formsel import progress
from formsel.errors import FitError
from formsel.families.gaussian import Gaussian
from formsel.methods.auto.bars import NO_BAR, Bar, Bars
from formsel.methods.auto.candidates import Basis, Candidate, Factor, Number, pair_bases
from formsel.methods.auto.cliffs import cliffs
from formsel.methods.auto.contest import Contest, Option
from formsel.methods.auto.evidence import Evidence, Scale
from formsel.methods.auto.many_levels import LevelParts, effective_df
from formsel.methods.auto.posterior import Block, Posterior
from formsel.methods.auto.responses import Target
from formsel.methods.auto.screening import pair_strengths, strengths
from formsel.methods.auto.shapes import Choice, Curve, Key, Levels, Plain
from formsel.methods.auto.wiggles import without_wiggles
from formsel.methods.auto.working import WorkingProblem
from formsel.search.tails import log_chi_squared_tail
from formsel.support.arrays import Floats
from formsel.support.caching import cached_property
from formsel.support.rounding import significant

_INTERCEPT: Key = ()
_POOL, _PAIR_POOL = 40, 12
_MOST_ROUNDS, _MOST_PAIR_ROUNDS, _MOST_SWEEPS, _MOST_STEPS = 4, 3, 4, 6
_HYSTERESIS = 0.2  # of the log Bayes factor, so that no block enters and leaves by turns
_TWINS, _COPIES = 0.995, 0.9995  # rank correlations
_NEARLY = 0.98
_WEIGHT_DRIFT = 0.1
_DISTANT = 3.0  # of the log Bayes factor, below a bar
_TIED = 7  # figures, past which two gains count as equal
_UNTRIED = 1e305  # a gain above any real one
_FREE = 1e12  # a prior variance that shrinks nothing


class Change(NamedTuple):
    key: Key
    enters: bool
    statistic: float
    df: float
    log_factor: float


@dataclass(frozen=True, eq=False)
class Found:
    choices: dict[Key, Choice]
    changes: list[Change]
    thresholds: dict[Key, float]
    """For each dense block that was free to leave, the share of its size at which it would have."""
    r2: float
    """The share of the deviance that the model explains."""
    surprise: float
    """Minus log p of the whole model, which weighs its fit against its effective size."""


class _Move(NamedTuple):
    gain: float
    """It is negative for an entry that falls short."""
    block: Block | None
    evidence: Evidence


def _entry(option: Option, bar: Bar) -> _Move:
    return _Move(option.worth - max(bar), option.block, option.evidence)


class ShapeFinder:
    """It fits lines at once. A family is judged after one round of shapes, and the rest follow."""

    posterior: Posterior

    def __init__(self, target: Target, candidates: Sequence[Candidate], bars: Bars) -> None:
        if np.ptp(target.y) == 0:  # as a fold can be
            raise FitError("The response does not vary in these rows, so there is nothing to fit.")
        if target.family.link_function.is_multiplicative:
            candidates = [each.bounded for each in candidates]
        self.target, self.candidates, self.bars = target, candidates, bars
        self.changes: list[Change] = []
        self._sound: set[Block] = set()
        """The blocks inside that this round has found not to rest on a few rows."""
        self._agreements: dict[tuple[int, int], float] = {}
        self._judged_at: Posterior | None = None
        self._judged: dict[tuple[Key, tuple[Basis, ...]], _Move | None] = {}
        self.sparse: dict[Key, Factor] = {
            (at,): each
            for at, each in enumerate(candidates)
            if isinstance(each, Factor) and each.is_sparse
        }
        self.offers: dict[Key, list[Basis]] = {}
        """The steps and the pairs, which depend on the residuals."""
        self.linear, blocks = target.start(), {}
        weights, _ = target.working(self.linear)
        self.weight = float(weights.sum())
        self.origin = 0.0
        if target.has_intercept:
            self.origin = float(np.average(self.linear - target.offset, weights=weights))
            ones = Basis.of(np.ones((len(weights), 1)), Plain())
            blocks[_INTERCEPT] = Block(ones, ones.forms[0], _FREE / self.weight)
        self._linearise(blocks, {})
        self._refit()
        self.null_squares, self.null_dispersion = self.posterior.squares, self.dispersion
        self.null_linear = self.fitted()
        self._is_first_round = True  # lines go first, so that no curve stands in for one
        if (logs := target.logs()) is not None:
            self._start_from(logs)
        self._tune_sparse()
        self._sweep(self._pool())
        self._refit()
        self._is_first_round = False
        self.line_residuals = self.posterior.residuals * np.sqrt(
            self.problem.weights / target.repeats
        )
        """What lines and levels alone leave, in which no curve has yet hidden any dependence."""
        self.line_keys, self.is_exact = (
            self.inside,
            self.posterior.squares < 1e-9 * self.null_squares,
        )

    @cached_property
    def _is_moving(self) -> bool:
        return self.improve_mains()

    def after_one_round(self) -> Self:
        _ = self._is_moving
        return self

    @property
    def inside(self) -> list[Key]:
        absorbed = (key for key, each in self.sparse.items() if each in self.problem.absorbed)
        return [*filter(None, self.posterior.blocks), *absorbed]

    @property
    def problem(self) -> WorkingProblem:
        return self.posterior.problem

    @property
    def dispersion(self) -> float:
        return self.scale.dispersion_at(self.posterior.squares)

    @property
    def df(self) -> float:
        dense = sum(map(self.posterior.df, self.posterior.blocks))
        weights, absorbed = self.problem.weights, self.problem.absorbed
        return dense + sum(effective_df(each, weights, absorbed[each]) for each in absorbed)

    def improve_mains(self) -> bool:
        """Tells whether the model has changed in more than its prior variances."""
        before = self._outline()
        self._tune_sparse()
        keys = self._pool()
        self._propose_steps(keys)
        self._sweep([*keys, *(key for key in self.inside if len(key) > 1)])
        self._refit()
        return self._outline() != before

    def improve_pairs(self) -> bool:
        inside, blocks = set(self.inside), self.posterior.blocks
        if not self.bars.may_add_pairs(inside):
            return False
        weights, scores = self._scores(self.posterior.residuals)
        ranks = strengths(self.candidates, weights, scores)
        order = sorted(range(len(ranks)), key=lambda at: ((at,) not in inside, -ranks[at]))
        paired = {at: self.candidates[at] for at in order if self.candidates[at].may_pair}
        useful = self.bars.least_for_pairs(self._rest)
        rough = dict.fromkeys(self.bars.offered, 0.0) | pair_strengths(
            paired, inside, weights, scores, self.target.independent, useful
        )
        keys = self.bars.likeliest_pairs(rough, inside, _PAIR_POOL)
        for key in keys:
            a, b = (blocks[at,].form.shape if (at,) in blocks else None for at in key)
            self.offers[key] = pair_bases(self.candidates[key[0]], self.candidates[key[1]], (a, b))
        self._sweep(keys, sweeps=1)
        for key in set(keys).difference(self.inside):
            del self.offers[key]
        if set(self.inside) == inside:
            return False
        self._refit()
        return True

    def finished(self) -> Found:
        """Settles the main effects, then the pairs, and last takes the wiggles out of curves."""
        for _ in range(_MOST_ROUNDS * self._is_moving):
            if not self.improve_mains():
                break
        for _ in range(_MOST_PAIR_ROUNDS):
            if not self.improve_pairs():
                break
            self.improve_mains()
        for _ in range(2):
            for key, block in self.posterior.blocks.items():
                if isinstance(block.form.shape, Curve):
                    given = self.posterior.conditional(block.basis, key)
                    if (plain := without_wiggles(block, given, self.dispersion)) is not block:
                        self.posterior = self.posterior.changed({key: plain})
        blocks, absorbed, inside = self.posterior.blocks, self.problem.absorbed, self.inside
        choices = {
            key: Choice(Levels(), 1 / absorbed[self.sparse[key]])
            if key in self.sparse
            else Choice(blocks[key].form.shape, 1 / blocks[key].variance)
            for key in inside
        }
        free = (key for key in inside if key in blocks and not self.bars.holds(key, inside))
        thresholds = {key: self._contest(key).threshold(self._bar(key)) for key in free}
        null = self.target.deviance(self.null_linear)
        fall = max(null - self.target.deviance(self.fitted()), 0.0) if inside else 0.0
        df = np.array([max(self.df - self.target.has_intercept, 1.0)])
        log_p = log_chi_squared_tail(np.array([fall / self.null_dispersion]), df)
        hidden = self.bars.units if self.bars.hides_units else None
        choices = {key: each for key, each in choices.items() if key != hidden}
        changes = [each for each in self.changes if each.key != hidden]
        return Found(choices, changes, thresholds, fall / max(null, 1e-300), -float(log_p[0]))

    def _start_from(self, logs: Floats) -> None:
        """Makes a first round on the logs, as a step from the mean sees only the largest rows."""
        target, null_squares = self.target, self.null_squares
        weights = target.weights * (self.weight / target.weights.sum())
        self.target = replace(target, family=Gaussian("identity"), y=logs, weights=weights)
        self._linearise(self.posterior.blocks, {})
        self.null_squares = self.posterior.squares
        self.improve_mains()
        linear, self.target, self.null_squares = self.fitted(), target, null_squares
        self.linear = linear + np.log(np.average(np.exp(logs - linear), weights=weights))
        self._linearise(self.posterior.blocks, self.problem.absorbed)
        self._refit()

    def _outline(self) -> object:
        shapes = {key: type(each.form.shape) for key, each in self.posterior.blocks.items()}
        return shapes, self.problem.absorbed

    def _linearise(self, blocks: dict[Key, Block], absorbed: dict[Factor, float]) -> None:
        weights, response = self.target.working(self.linear)
        self.posterior = Posterior(
            WorkingProblem(weights, response - self.origin, absorbed), blocks
        )
        target, family = self.target, self.target.family
        df = max(float(target.repeats.sum()) - target.has_intercept, 1.0)
        # Counts and shares that vary more than their family says must not be chased by curves.
        is_over = not target.is_yes_no and self.posterior.squares > df
        is_free = family.estimates_dispersion or is_over
        self.scale = Scale(df, None if is_free else 1.0, self.weight, target.periods)
        self.deviance = None if is_free else target.deviance(self.linear)

    def fitted(self, residuals: Floats | None = None) -> Floats:
        residuals = self.posterior.residuals if residuals is None else residuals
        return np.asarray(self.problem.response - residuals + self.origin + self.target.offset)

    def _refit(self) -> None:
        """Takes damped scoring steps, until the weights are those of the present model."""
        for _ in range(0 if self.target.family.is_least_squares else _MOST_STEPS):
            fitted = self.fitted()
            if self.problem.weights @ (fitted - self.linear) ** 2 < 2 * self.dispersion:
                break
            if self._is_still_quadratic(fitted):
                break
            self.linear = self.target.towards(self.linear, fitted)
            self.target = self.target.with_best_shape(self.linear)
            self._linearise(self.posterior.blocks, self.problem.absorbed)

    def _is_still_quadratic(self, fitted: Floats) -> bool:
        """Tells whether the working problem foretold the weights and the scores at these values."""
        old = self.problem.weights
        with np.errstate(all="ignore"):
            weights, response = self.target.working(fitted)
            scores = weights * (response + self.target.offset - fitted)
            errors = scores - old * self.posterior.residuals
            is_near = np.abs(weights - old).sum() < _WEIGHT_DRIFT * old.sum()
            return bool(is_near and errors @ (errors / old) < self.dispersion)

    def _scores(self, residuals: Floats) -> tuple[Floats, Floats]:
        weights = self.problem.weights / self.dispersion
        return weights, weights * residuals

    def _pool(self) -> list[Key]:
        """Gives the main effects that get exact evidence: those inside, and the likeliest."""
        every: list[Key] = [(at,) for at in range(len(self.candidates)) if (at,) not in self.sparse]
        if len(every) <= _POOL:
            return every
        ranks = strengths(self.candidates, *self._scores(self.posterior.residuals))
        held = {*self.inside, *self.bars.forced}
        others = sorted((key for key in every if key not in held), key=lambda key: -ranks[key])
        return sorted([*held.intersection(every), *others[:_POOL]])

    def _propose_steps(self, keys: Iterable[Key]) -> None:
        posterior = self.posterior
        for key in keys:
            number = self.candidates[key[0]]
            if isinstance(number, Number) and len(number.bases) > 1:
                own = posterior.part(key) if key in posterior.blocks else 0
                steps = cliffs(number, *self._scores(posterior.residuals + own))
                known = {each.forms[0].shape: each for each in self.offers.get(key, ())}
                self.offers[key] = [known.get(step) or number.stepped(step) for step in steps]

    def _sweep(self, keys: Sequence[Key], sweeps: int = _MOST_SWEEPS) -> None:
        """Reshapes what is inside, and then makes the best move first.

        A gain is worked out afresh only when it reaches the top (Minoux 1978). A candidate that
        is far from its bar waits for the next round.
        """
        progress.tick()
        self._sound.clear()
        self.problem.expect(basis for key in keys for basis in self._bases(key))
        for _ in range(sweeps):
            before, inside, distant = self._outline(), self.posterior.blocks, set()
            queue = sorted(
                (-math.inf if key in inside else -_UNTRIED, at) for at, key in enumerate(keys)
            )
            while queue:
                at = heapq.heappop(queue)[1]
                if (move := self._best_move(keys[at], -queue[0][0] if queue else 0.0)) is None:
                    continue
                # Rounded, so that the earlier of two equal candidates wins.
                rank = -significant(move.gain, _TIED), at
                if move.gain < 0:
                    distant.update([keys[at]] if move.gain < -_DISTANT else [])
                elif queue and rank > queue[0] and move.gain < math.inf:
                    heapq.heappush(queue, rank)
                else:
                    self._make(*self._of_first_copy(keys[at], move, keys))
            if self._outline() == before:
                break
            keys = [key for key in keys if key not in distant]

    def _of_first_copy(self, key: Key, move: _Move, keys: Sequence[Key]) -> tuple[Key, _Move]:
        """Of columns that differ only by rounding, the first enters, whichever luck favours."""
        inside = self.inside
        if not key[1:] and key not in inside and not self.bars.holds(key, inside):
            for at in (at for at, *rest in keys if at < key[0] and not rest):
                if (at,) not in inside and self._are_twins(at, key[0], _COPIES):
                    own = self._best_move((at,))
                    if own is not None and own.gain >= max(_NEARLY * move.gain - 1, 0):
                        return (at,), own
        return key, move

    @property
    def _rest(self) -> float:
        """The scaled deviance of the present model."""
        return self.scale.df if self.deviance is None else self.deviance

    def _bar(self, key: Key) -> Bar:
        whole = self.null_squares / self.scale.dispersion_at(self.posterior.squares_without(key))
        inside = self.inside
        new = [each for each in (key, *self.bars.missing_margins(key, inside)) if len(each) == 1]
        has_twin = any(
            self._are_twins(a[0], b[0]) for a in new if a not in inside for b in inside if not b[1:]
        )
        return self.bars.of(key, inside, self._rest, whole, has_twin)

    def _are_twins(self, first: int, second: int, least: float = _TWINS) -> bool:
        if (agreement := self._agreements.get((first, second))) is None:
            a, b = self.candidates[first].ranks, self.candidates[second].ranks
            agreement = 0.0 if a is None or b is None else abs(float(a @ b))
            self._agreements[first, second] = agreement
        return agreement > least

    def _bases(self, key: Key) -> list[Basis]:
        now = self.posterior.blocks.get(key)
        own = (
            () if key[1:] else self.candidates[key[0]].bases[: 1 if self._is_first_round else None]
        )
        return list(dict.fromkeys([*own, *self.offers.get(key, ()), *([now.basis] if now else [])]))

    def _contest(self, key: Key) -> Contest:
        return Contest(self.posterior, self.scale, self.target.independent, key, self._bases(key))

    def _best_move(self, key: Key, rival: float = 0.0) -> _Move | None:
        """Gives a key's best move. An entry that cannot beat `rival` is not tried for soundness."""
        if self._judged_at is not self.posterior:
            self._judged_at, self._judged = self.posterior, {}
        if (case := (key, tuple(self._bases(key)))) in self._judged:
            return self._judged[case]
        inside, now = self.inside, self.posterior.blocks.get(key)
        if now is None and not self.bars.has_room(key, inside):
            return None
        if not (contest := self._contest(key)).options:
            return None
        bar = NO_BAR if self.bars.holds(key, inside) else self._bar(key)
        if now is not None:
            move = self._revision(contest, now, Bar(*(each - _HYSTERESIS for each in bar)))
        elif (move := _entry(contest.favourite, bar)).gain >= 0:
            if significant(move.gain, _TIED) < rival:
                return move
            winner = contest.winner(bar)
            move = _entry(winner, bar) if winner else move._replace(gain=-math.inf)
        self._judged[case] = move
        return move

    def _revision(self, contest: Contest, now: Block, bar: Bar) -> _Move | None:
        """Gives the change to a block that is inside, or its removal."""
        favourite = contest.favourite
        if now in self._sound and favourite.is_like(now) and favourite.worth >= max(bar):
            return None
        if option := contest.winner(bar):
            self._sound.add(block := now if option.is_like(now) else option.block)
            return None if block is now else _Move(math.inf, block, option.evidence)
        if self._rise_without(contest.key) > 4 * max(bar) + 20:
            return None
        return _Move(max(max(bar) - contest.options[0].worth, 0), None, contest.options[0].evidence)

    def _rise_without(self, key: Key) -> float:
        """Near separation a Wald statistic collapses, so the deviance has the last word."""
        if self.target.family.is_least_squares:
            return 0.0
        without = self.fitted(self.posterior.residuals_with(key))
        rise = self.target.deviance(without) - self.target.deviance(self.fitted())
        return rise / self.dispersion

    def _make(self, key: Key, move: _Move) -> None:
        was_inside = key in self.posterior.blocks
        if move.block and not was_inside:
            for margin in self.bars.missing_margins(key, self.inside):
                self._force(margin)
        df = self.posterior.df(key) if was_inside else 0.0
        self.posterior = self.posterior.changed({key: move.block})
        if was_inside != bool(move.block):
            self._record(key, not was_inside, move.evidence, df or self.posterior.df(key))

    def _force(self, key: Key) -> None:
        if key in self.sparse:
            self._tune_sparse(forced=key)
        elif option := self._contest(key).winner(NO_BAR):
            self._make(key, _Move(0.0, option.block, option.evidence))

    def _record(self, key: Key, enters: bool, evidence: Evidence, df: float) -> None:
        self.changes.append(Change(key, enters, evidence.statistic, df, evidence.log_factor))

    def _tune_sparse(self, forced: Key | None = None) -> None:
        """Adds, retunes or removes each sparse factor, the strongest first."""
        if not self.sparse:
            return
        parts, inside = LevelParts(self.posterior, self.scale, self.target.independent), self.inside
        strength = {key: parts.judge(each).evidence.log_factor for key, each in self.sparse.items()}
        for key in sorted(self.sparse, key=lambda key: -strength[key]):
            factor, bar = self.sparse[key], self._bar(key)
            found, was_inside = parts.judge(factor), factor in parts.variances
            is_held = key == forced or self.bars.holds(key, inside)
            stays = is_held or (
                found.evidence.log_factor > bar.useful and found.robust > bar.chance
            )
            if not was_inside and not (stays and self.bars.has_room(key, inside)):
                continue
            parts.update(factor, found if stays else None)
            if stays != was_inside:
                inside = [*inside, key] if stays else [each for each in inside if each != key]
                df = effective_df(factor, self.problem.weights, found.evidence.variance)
                self._record(key, stays, found.evidence, df)
        if parts.variances != self.problem.absorbed:
            self._linearise(self.posterior.blocks, parts.variances)
