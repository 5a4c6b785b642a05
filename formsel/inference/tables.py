"""The assessments as plain tables."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from formsel.inference.evidence import Evidence
from formsel.support.arrays import Floats


def stability_table(evidence: Evidence) -> pd.DataFrame:
    run, found = evidence.run, evidence.stability
    labels = [term.label for term in run.study.terms]
    table = {
        "term": labels,
        "kept": run.kept,
        "stability": np.nan if found is None else found.shares,
        "stand_ins": [
            [] if found is None else [labels[other] for other in found.stand_ins(term)]
            for term in range(len(labels))
        ],
    }
    ordered = pd.DataFrame(table).sort_values("stability", ascending=False, kind="stable")
    return ordered.reset_index(drop=True)


def ties_table(evidence: Evidence) -> pd.DataFrame:
    terms = evidence.run.study.terms
    rows = [
        (
            *("" if term is None else terms[term].label for term in (tie.removed, tie.added)),
            tie.behind,
        )
        for tie in evidence.ties
    ]
    return pd.DataFrame(rows, columns=["without", "with", "behind"])


def candidates_table(evidence: Evidence) -> pd.DataFrame:
    """Gives each term's chi-squared beside the kept ones, by which `diff` judges a change."""
    run = evidence.run
    fit = run.local
    deviance, rank = fit.add1_drop1(np.arange(len(run.kept)))
    df: NDArray[Any] = np.abs(rank - fit.rank)
    if run.model.spec.penalised:
        df = df.astype(float)
        df[run.kept] = np.minimum(df[run.kept], run.term_df)
    return pd.DataFrame(
        {
            "term": [term.label for term in run.study.terms],
            "statistic": np.abs(deviance - fit.deviance) / run.model.estimates.dispersion,
            "df": df,
            "design_effect": _design_effects(evidence),
        }
    )


def _design_effects(evidence: Evidence) -> Floats:
    """Gives each kept term's robust variance over its usual one. A dropped term gets 1."""
    run, model = evidence.run, evidence.run.model
    directions = model.estimates.root / np.linalg.norm(model.estimates.root, axis=1)[:, None].clip(
        1e-300
    )
    ratios, found = evidence.influence.widening(directions) ** 2, np.ones(len(run.kept))
    for at, term in enumerate(np.flatnonzero(run.kept)):
        if len(own := model.positions_of(at)):
            found[term] = ratios[own].mean()
    return found
