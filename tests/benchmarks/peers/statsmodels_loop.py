"""The refitting loops that people write around statsmodels. As a script: FILE.csv"""

import json
import sys

LEVEL = 0.05


def refit(x, y, family):
    import statsmodels.api as sm

    x = sm.add_constant(x, has_constant="add")
    if family == "gaussian":
        return sm.OLS(y, x).fit()
    families = {"binomial": sm.families.Binomial, "poisson": sm.families.Poisson}
    return sm.GLM(y, x, families[family]()).fit()


def eliminate(x, y, family):
    while (p := (fit := refit(x, y, family)).pvalues.iloc[1:]).max() > LEVEL:
        x = x.drop(columns=p.idxmax())
    return fit


def select_forward(x, y, family):
    kept = []
    while rest := [name for name in x if name not in kept]:
        fits = {name: refit(x[[*kept, name]], y, family) for name in rest}
        # By the statistic, since the strongest candidates tie at p = 0.
        best = max(rest, key=lambda name: abs(fits[name].tvalues[name]))
        if fits[best].pvalues[best] >= LEVEL:
            break
        kept.append(best)
    return refit(x[kept], y, family)


if __name__ == "__main__":
    import pandas as pd

    table = pd.read_csv(sys.argv[1])
    found = eliminate(table.drop(columns="y"), table["y"], "gaussian")
    print(json.dumps({"deviance": found.ssr, "kept": list(found.params.index[1:])}))
