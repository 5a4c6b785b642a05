"""Times formsel beside its peers and checks their answers against its own.

NAMES are groups or single races. With none, the default groups run.
"""

import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import click

from tests.benchmarks import targets
from tests.benchmarks.bench import Bench
from tests.benchmarks.markdown import print_tables

# A group is a module with a one-line docstring and RACES, which maps each name to a function
# from a Bench to rows. A row maps headings to cells.
DEFAULT_GROUPS = (
    "formulas",
    "reading",
    "methods",
    "subsets",
    "families",
    "lasso",
    "designs",
    "assessment",
    "prediction",
    "reports",
    "estimators",
    "commands",
    "growth",
)
GROUPS_ON_REQUEST = (
    "joint",
    "scale",
    "many_levels",
    "yes_no_reports",
    "hard_subsets",
    "coverage",
    "lasso_coverage",
    "joint_coverage",
    "shapes",
    "questions",
    "real_tables",
    "real_rows",
    "public_tables",
    "interfaces",
)
GROUPS = {
    name: import_module(f"tests.benchmarks.{name}") for name in DEFAULT_GROUPS + GROUPS_ON_REQUEST
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--seed", "seeds", multiple=True, default=[101], help="Repeatable.")
@click.option("--rscript", "builds", multiple=True, default=["Rscript"], help="Repeatable.")
@click.option("--patience", default=20.0, show_default=True, help="Seconds that a peer may take.")
@click.option(
    "--earlier",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A checkout of version 0.2.0, for the races against it.",
)
@click.option("--list", "only_list", is_flag=True, help="Name the groups and their races.")
def main(names, seeds, builds, patience, earlier, only_list):
    if only_list:
        for name, group in GROUPS.items():
            print(f"{name}{' (on request)' * (name in GROUPS_ON_REQUEST)}: {' '.join(group.RACES)}")
        return
    if unknown := set(names).difference(GROUPS, *(group.RACES for group in GROUPS.values())):
        raise click.UsageError(f"No group or race is called {min(unknown)}. See --list.")
    bench = Bench(seeds, builds, patience, earlier)
    for name, group in GROUPS.items():
        is_wanted = name in (names or DEFAULT_GROUPS)
        if races := {race: run for race, run in group.RACES.items() if is_wanted or race in names}:
            print_tables(f"{name}: {group.__doc__.splitlines()[0]}", rows_of(races, bench))
    print_tables("Targets", targets.rows(bench.ratios))
    if bench.differences:
        raise click.ClickException("Answers differ: " + "; ".join(bench.differences))


def rows_of(races, bench):
    for name, run in races.items():
        with tempfile.TemporaryDirectory() as folder:
            for row in run(replace(bench, race=name, folder=Path(folder))):
                yield {"Race": name, **row}


if __name__ == "__main__":
    main(prog_name="python -m tests.benchmarks")
