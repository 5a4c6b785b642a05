"""Tables larger than memory. It writes 8 GB of Parquet and 2 GB of CSV to the temporary folder."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

import formsel
from formsel.support.cores import core_count
from tests.benchmarks.bench import Ratio
from tests.benchmarks.markdown import figure
from tests.benchmarks.memory import resident_peak
from tests.benchmarks.timing import best_time, run_python

FILE_ROWS, CANDIDATES = 1_000_000, 50
FORMULA = "y ~ . | bidirectional(score='bic')"
_TIMED = """
import json, sys, time, formsel
start = time.perf_counter()
fit = formsel.select(*sys.argv[1:])
print(json.dumps([time.perf_counter() - start, fit.metrics["deviance"], fit.kept]))
"""


def parquet(bench):
    """Time and memory by size, and then the same files on one and two workers."""
    files = [bench.folder / f"part-{number}.parquet" for number in range(20)]
    for number, path in enumerate(files):
        pq.write_table(_million(bench.seeds[0], number), path)
    os.sync()  # or the first timings would share the machine with the disk
    for count in (2, 6, 20):
        ours, fit = best_time(partial(formsel.select, FORMULA, files[:count]))
        peers = {}
        for name, work in (("X'X, file by file", _gram_plainly), ("X'X, tuned", _gram_tuned)):
            peers[f"{name} (s)"], gram = best_time(partial(work, files[:count]))
            bench.ratios.append(Ratio(bench.race, name, "", peers[f"{name} (s)"] / ours))
            if not _agrees(fit, gram):
                bench.differences.append(f"{bench.race}: {name}")
        folder = bench.folder / str(count)
        folder.mkdir()
        for path in files[:count]:
            (folder / path.name).hardlink_to(path)
        arguments = ("-m", "formsel", "run", folder, FORMULA, "-q", "-o", bench.folder / "a.pdf")
        whole, peak = best_time(partial(resident_peak, *arguments), fewest=1)
        yield {
            "Million rows": count,
            "select (s)": figure(ours),
            **{name: figure(seconds) for name, seconds in peers.items()},
            "Cold, to PDF (s)": figure(whole),
            "Peak (MB)": figure(peak / 1e6),
        }
    bench.ratios.append(Ratio(bench.race, "1 GB", "", 1e9 / peak))
    yield from _on_workers(files)


def other_jobs(bench):
    """On two million rows."""
    tables = [_million(bench.seeds[0], number) for number in range(2)]
    frame = pl.from_arrow(pa.concat_tables(tables))
    gappy = frame.with_columns(
        pl.when(pl.col("x49") < 1).then(pl.col("x1")).alias("x1"),
        (pl.col("x50") * 3).round().cast(pl.Int8).cast(pl.String).add(" area").alias("x50"),
    )
    jobs = {
        "Gaps to fill and a factor, Parquet": (gappy, "parquet"),
        "One CSV file": (frame, "csv"),
    }
    for name, (table, kind) in jobs.items():
        getattr(table, f"write_{kind}")(path := bench.folder / f"table.{kind}")
        seconds, _ = best_time(partial(formsel.select, FORMULA, path), fewest=1)
        auto, _ = best_time(partial(formsel.select, "y ~ .", path), fewest=1)
        yield {"Work": name, "select (s)": figure(seconds), "Under auto() (s)": figure(auto)}


def logistic(bench):
    """On two million rows, beside version 0.2.0 if `--earlier` names it."""
    tables = [_million(bench.seeds[0], number) for number in range(2)]
    frame = pl.from_arrow(pa.concat_tables(tables)).with_columns(pl.col("y") > 1)
    frame.write_parquet(path := bench.folder / "table.parquet")
    del tables, frame
    os.sync()
    for method, formula in (("bidirectional()", FORMULA), ("the default", "y ~ .")):
        ours, fit = best_time(partial(formsel.select, formula, path))
        row = {"Work": f"Logistic, {method}", "select (s)": figure(ours)}
        if bench.earlier is not None:
            output = run_python("-P", "-c", _TIMED, formula, path, PYTHONPATH=str(bench.earlier))
            seconds, deviance, kept = json.loads(output)
            bench.ratios.append(Ratio(bench.race, "0.2.0", method, seconds / ours))
            row["0.2.0 (s)"] = figure(seconds)
            # The default method has changed, so only its variables are compared.
            is_close = formula != FORMULA or np.isclose(deviance, fit.metrics["deviance"], 1e-9)
            if not is_close or set(kept) != set(fit.kept):
                bench.differences.append(f"{bench.race}: {method}")
        yield row


def _on_workers(files):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    for workers in (1, 2):
        settings = {
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "threads_per_worker": 1,
        }
        with LocalCluster(n_workers=workers, **settings) as cluster, Client(cluster):
            jobs = {
                "Files, by scheduler= (s)": partial(
                    formsel.select, FORMULA, files, scheduler=cluster.scheduler_address
                ),
                "Dask frame (s)": partial(formsel.select, FORMULA, dd.read_parquet(files)),
            }
            yield {"Workers": workers} | {k: figure(best_time(job)[0]) for k, job in jobs.items()}


def _million(seed, number):
    rng = np.random.default_rng([seed, number])
    x = rng.standard_normal((CANDIDATES, FILE_ROWS))
    y = np.linspace(-1, 1, 10) @ x[:30:3] + 2 * rng.standard_normal(FILE_ROWS)
    return pa.table({**{f"x{at + 1}": each for at, each in enumerate(x)}, "y": y})


def _gram(table):
    matrix = np.array([np.ones(len(table)), *map(np.asarray, table.columns)])
    return matrix @ matrix.T


def _gram_plainly(files):
    """With Arrow's and BLAS's own threads."""
    return sum(_gram(pq.read_table(path)) for path in files)


def _gram_tuned(files):
    """The quickest way that we found: a thread per core, each on cache-sized batches."""

    def of_file(path):
        with pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
            return sum(map(_gram, file.iter_batches(2**14, use_threads=False)))

    with threadpool_limits(1), ThreadPoolExecutor(core_count()) as pool:
        return sum(pool.map(of_file, files))


def _agrees(fit, gram):
    kept = [0, *(int(name[1:]) for name in fit.kept)]
    slopes = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, -1])
    return np.isclose(gram[-1, -1] - slopes @ gram[kept, -1], fit.metrics["deviance"], rtol=1e-9)


RACES = {"scale-parquet": parquet, "scale-logistic": logistic, "scale-other": other_jobs}
