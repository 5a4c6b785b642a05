"""Finds the model of the build before, and keeps it when this build is about to replace it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from formsel.api.builds import periods
from formsel.api.builds.config import Job
from formsel.api.builds.segments import Segment, path_for
from formsel.api.saved import SavedModel, load
from formsel.errors import DataError


@dataclass(frozen=True)
class History:
    """Where one report's earlier model is. At most one of its fields is set."""

    earlier: Path | None = None
    """It is a file that this build leaves alone."""
    replaced: Path | None = None
    """It is this build's own output, which still holds the last build's model."""

    @classmethod
    def of(cls, job: Job, segment: Segment | None) -> "History":
        if not job.changes:
            return cls()
        if job.previous is not None:
            return cls(earlier=path_for(job.previous, segment))
        assert job.model_pattern is not None
        pattern = path_for(job.model_pattern, segment)
        if job.period is None or not periods.SLOT.search(str(pattern)):
            return cls(replaced=pattern)
        found = periods.latest_before(pattern, job.period)
        return cls(earlier=None if found is None else Path(periods.filled(str(pattern), found)))

    @property
    def spare(self) -> Path | None:
        """It holds the replaced model, so that the same period can be built again."""
        return self.replaced and self.replaced.with_suffix(".previous.json")

    def set_aside(self, current: SavedModel | None, period: str | None) -> None:
        """Copies the last build's model to the spare, unless this build only repeats that one."""
        if self.replaced is None or self.spare is None:
            return
        with suppress(DataError):  # there is none, or it is of no use
            last = load(self.replaced)
            if not _repeats(last, current, period):
                last.save(self.spare)

    def previous(self, period: str | None) -> SavedModel | None:
        path = self.earlier or self.spare
        if path is None or not path.exists():
            return None
        saved = load(path)
        return None if path == self.spare and _is_not_before(saved, period) else saved


def _repeats(last: SavedModel, current: SavedModel | None, period: str | None) -> bool:
    """Without periods, a build on the same outcomes is taken to be the same build."""
    if last.period is not None and period is not None:
        return _is_not_before(last, period)
    if current is None:
        return False
    if last.population is None or current.population is None:
        return last.metrics == current.metrics
    before, after = last.population.mean.value, current.population.mean.value
    if last.metrics["rows"] != current.metrics["rows"] or abs(after - before) > 1e-12 * abs(after):
        return False
    spreads = last.population.distributions, current.population.distributions
    shared = last.population.relations.keys() & current.population.relations.keys()
    return all(spreads[0][name] == spreads[1][name] for name in shared)


def _is_not_before(saved: SavedModel, period: str | None) -> bool:
    if saved.period is None or period is None:
        return False
    return saved.period == period or periods.is_earlier(period, saved.period)
