"""Which variables get a control, what each can be set to, and where it starts."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.table import Table
from formsel.design.calendar import CYCLES
from formsel.design.terms import is_cycle, is_pair
from formsel.formula.syntax import Call, names_in, spell, walk
from formsel.inference.contrasts.reference_grid import Observed, variable_of
from formsel.inference.what_if.axes import POSITIONS, Axis, of_cycle, of_levels, of_numbers
from formsel.inference.what_if.fills import filled_range, pieces_for
from formsel.inference.what_if.overlap import Groups, rare_combinations
from formsel.inference.what_if.probes import Probe, probes_of
from formsel.pipeline.run import Run
from formsel.results.variables import Shape
from formsel.results.what_if import MOST_CONTROLS, RareCombinations
from formsel.support.arrays import Ints, Mask

_MOST_COLUMNS = 400
_MOST_JOINT_CELLS, _JOINT_CELLS_EACH = 60_000, 8_000
_MOST_LISTED = 200


class Layout:
    """An axis for each column and cycle of a model. Those that are not `live` have one position."""

    def __init__(self, run: Run, names: Sequence[str]) -> None:
        self._run, self._model, self.probes = run, run.model, probes_of(run.model)
        self._probes_of: dict[str, list[Probe]] = {name: [] for name in names}
        self._cycles: dict[str, dict[str, Call]] = {name: {} for name in names}
        for probe in self.probes:
            for name in probe.factor.variables:
                self._probes_of[name].append(probe)
            for call in filter(is_cycle, walk(probe.factor.node)):
                self._cycles[names_in(call)[0]][spell(call)] = call
        self.axes: dict[str, Axis] = {}
        for name in names:
            self._set(self._axis(name, is_coarse=False))
        chosen = self._affordable(names)
        self.live = [x for name in names if name in chosen for x in (name, *self._cycles[name])]
        for name in chosen:
            self._interpolate(name, chosen)
        heads, pairs = run.subsample.batch.heads, math.comb(len(self.live), 2)
        self.groups = {name: Groups.of(self.axes[name], heads) for name in self.live}
        self.combinations = [
            RareCombinations(first, second, is_rare)
            for second, b in enumerate(self.live)
            for first, a in enumerate(self.live[:second])
            if self.axes[b].date != a
            and (is_rare := rare_combinations(self.groups[a], self.groups[b], heads, pairs)).any()
        ]
        self._choose_starts(names)
        self.axes = {x: each if x in self.live else each.held() for x, each in self.axes.items()}

    def _observed(self, name: str, column: Column | None = None) -> Observed:
        subsample, factors = self._run.subsample, [x.factor for x in self._probes_of.get(name, ())]
        column = subsample.table[name] if column is None else column
        return variable_of(name, column, subsample.batch, factors)

    def _axis(self, name: str, is_coarse: bool) -> Axis:
        model, observed, probes = self._model, self._observed(name), self._probes_of[name]
        has_gaps = any(x.column == name and x.action == "filled" for x in self._run.study.gaps)
        levels = model.spec.factor_levels
        own = [x.factor.key for x in probes if not (x.is_offset or is_pair(x.factor.node))]
        if observed.shape is Shape.LEVELS:
            axis = of_levels(observed, has_gaps, all(map(model.spec.takes_new_levels, own)))
            # A number can do without named levels, unless the model takes it for levels too.
            is_factor = any(levels[key].levels or key in model.spec.penalised for key in own)
            if axis.kind is observed.column.kind or is_factor or observed.column.kind.has_levels:
                return axis
        # The table of a call on several numbers grows as a power, so their steps are longer.
        joined = max(len(each.factor.subjects) for each in probes)
        positions = min(max(int(_JOINT_CELLS_EACH ** (1 / joined)), 3), POSITIONS)
        cycles, period = [CYCLES[call.function] for call in self._cycles[name].values()], 0.0
        if cycles and not is_coarse:
            period = min(1.0, *(each.days / len(each.levels) for each in cycles))
        axis = of_numbers(observed, has_gaps, positions, period)
        is_usable = ~np.isin(axis.values, model.no_answers.get(name, ()))
        for probe in (each for each in probes if each.factor.subjects == (name,)):
            is_usable &= np.isfinite(probe.at({name: Column(axis.kind, axis.values)})[:, 0])
        if len(usable := np.flatnonzero(is_usable)):
            axis = axis.between(usable[0], usable[-1])
        return replace(axis, is_dense=bool(period) and len(axis.values) > _MOST_LISTED)

    def _set(self, axis: Axis) -> None:
        """Stores an axis, and those of its cycles."""
        self.axes[axis.name], evaluator = axis, self._model.spec.evaluator
        for name, call in self._cycles[axis.name].items():
            positions = np.arange(axis.size)
            dates = Table({axis.name: axis.cleaned(self._model, positions)}, positions)
            fitted, offered = (
                evaluator.column(call, x) for x in (self._run.subsample.table, dates)
            )
            assert isinstance(fitted, Column) and isinstance(offered, Column)
            self.axes[name] = of_cycle(self._observed(name, fitted), axis, offered)

    def _affordable(self, names: Sequence[str]) -> list[str]:
        """Takes each variable in turn, the offsets' first, unless it would pass a limit."""
        model, chosen = self._model, list[str]()
        regressors = (*model.spec.regressors, *model.aliases.regressors)
        widths = np.bincount([x.term for x in regressors], minlength=len(model.spec.terms))
        joint = [x for x in self.probes if x.is_joint]
        exposures = [name for each in model.offsets for name in each.variables]
        for name in dict.fromkeys([*exposures, *names]):
            if len(chosen) == MOST_CONTROLS:
                break
            live = {
                x: self.axes[x] for each in (*chosen, name) for x in (each, *self._cycles[each])
            }
            terms = zip(model.spec.terms, widths.tolist(), strict=True)
            columns = sum(min(width, _cells(term.subjects, live)) for term, width in terms)
            cells = sum(each.width * _cells(each.factor.subjects, live) for each in joint)
            if (
                self.axes[name].size > 1
                and columns * model.estimates.equations <= _MOST_COLUMNS
                and cells <= _MOST_JOINT_CELLS
            ):
                chosen.append(name)
        return chosen

    def _interpolate(self, name: str, chosen: Collection[str]) -> None:
        axis, imputation = self.axes[name], self._model.cleaning.imputations.get(name)
        others = {x: y if (y.date or x) in chosen else y.held() for x, y in self.axes.items()}
        if axis.is_dense:
            pieces = pieces_for(name, axis.values[0], axis.values[-1], others, self.probes)
            axis = replace(axis, pieces=pieces) if pieces else self._axis(name, is_coarse=True)
        if axis.has_gaps and imputation is not None:
            # A filled date may fall on any day and hour, which no polynomial could follow.
            ends, can_follow = filled_range(imputation), not self._cycles[name]
            if can_follow and (pieces := pieces_for(name, *ends, others, self.probes)):
                axis = replace(axis, pieces=pieces)
            else:
                axis = replace(axis, has_gaps=False, hides_gaps=True)
        self._set(axis)

    def _choose_starts(self, names: Sequence[str]) -> None:
        """Moves each from its median or commonest level only as far as the earlier ones demand."""
        settled: set[str] = set()
        for name in sorted(names, key=lambda name: self.axes[name].kind is not Kind.DATE):
            axis = self.axes[name]
            count, faults = len(axis.values), self._faults(name, settled)
            for cycle in (self.axes[each] for each in self._cycles[name]):
                faults += self._faults(cycle.name, settled)[cycle.by_date]
            distances = np.abs(np.arange(count) - axis.start)
            if axis.step is None:
                alike = axis.rows >= 0
                for each in (self.axes[x] for x in self._model.tied_to(name) if x in settled):
                    alike &= (each.rows == each.start) | (each.step is not None)
                heads = self._run.subsample.batch.heads
                distances = -np.bincount(axis.rows[alike], heads[alike], count)[:count]
                faults[:count] += len(names) * (distances == 0)
            order = np.lexsort([distances, faults[:count], self._is_undefined(name, settled)])
            self._set(replace(axis, start=int(order[0])))
            settled |= {name, *self._cycles[name]}

    def _faults(self, name: str, settled: Collection[str]) -> Ints:
        """Counts the marks that each position would get, beside the settled variables."""
        if name not in self.groups:
            return np.zeros(self.axes[name].size, dtype=np.intp)
        faults = 2 * self.groups[name].is_rare.astype(np.intp)
        for first, second, is_rare in self.combinations:
            for own, at, cells in ((first, second, is_rare), (second, first, is_rare.T)):
                if self.live[own] == name and (other := self.live[at]) in settled:
                    group = self.groups[other].of_positions[self.axes[other].start]
                    faults += cells[self.groups[name].of_positions, group]
        return faults

    def _is_undefined(self, name: str, settled: Collection[str]) -> Mask:
        """Finds the positions at which a factor is undefined, even with a later variable moved."""
        model, count = self._model, len(self.axes[name].values)
        found = np.zeros(count, dtype=bool)
        for probe in (each for each in self._probes_of[name] if name in each.factor.subjects):
            subjects = probe.factor.subjects
            positions = {x: [self.axes[x].start] for x in subjects} | {name: list(range(count))}
            for later in [x for x in subjects if x != name and x not in settled][:2]:
                positions[later] += [0, len(self.axes[later].values) - 1]
            columns = {x: self.axes[x].cleaned(model, np.array(at)) for x, at in positions.items()}
            values = np.moveaxis(probe.at(columns)[..., 0], subjects.index(name), 0)
            found |= np.isnan(values).reshape(count, -1).all(axis=1)
        return found


def _cells(subjects: Sequence[str], live: Mapping[str, Axis]) -> int:
    """Counts the combinations of the live ones among these, or gives 0 if there are none."""
    sizes = [min(live[name].size, _MOST_LISTED) for name in subjects if name in live]
    return math.prod(sizes) if sizes else 0
