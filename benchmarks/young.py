"""How well the risk of young assets is forecast, and what holding them does to minimum variance.

Usage: python benchmarks/young.py PRICES [ESTIMATOR]
"""

import sys

import numpy as np
import pandas as pd

import schurfolio as sf
from schurfolio.backtest.snapshots import Snapshots
from schurfolio.backtest.study import Study
from schurfolio.config.settings import Settings
from schurfolio.estimators import ESTIMATORS


def calibration(prices: pd.DataFrame, estimator: str, min_history: int = 63) -> pd.DataFrame:
    """Return realised over forecast variance until the next decision, by the assets' age.

    `singly` is the mean over assets and dates. `held` is the mean over dates for the group's part
    of the minimum-variance portfolio, weighted by the size of that part, whose mean is `weight`.
    """
    study = Study(prices, Settings(min_history=min_history))
    snapshots = Snapshots(study, *ESTIMATORS.resolve(estimator).values())
    result = sf.walk_forward(prices, estimator, "min-variance", min_history=min_history, jobs=1)
    targets = result.weights(estimator, "min-variance").reindex(columns=study.market.columns)
    market, found = study.market, {"young": [], "seasoned": []}
    for row, until in zip(study.rows[:-1].tolist(), study.rows[1:].tolist(), strict=True):
        columns = study.universe.eligible(row)
        risk = snapshots.on(row, columns).risk
        weights = np.nan_to_num(targets.loc[market.dates[row]].to_numpy()[columns])
        later = np.nan_to_num(market.returns[row + 1 : until + 1, columns])
        ratios = np.mean(later**2, axis=0) / risk.variances
        young = row - market.first_rows[columns] < study.settings.window
        for name, group in (("young", young), ("seasoned", ~young)):
            part = weights * group
            held = np.mean((later @ part) ** 2) / risk.quadratic_form(part) if part.any() else 0
            found[name].append((ratios[group], held, part.sum()))
    table = {}
    for name, dates in found.items():
        singly, held, sizes = zip(*dates, strict=True)
        singly = np.concatenate(singly)
        table[name] = (
            singly.mean(),
            np.median(singly),
            np.average(held, weights=sizes),
            np.mean(sizes),
        )
    return pd.DataFrame(table, ["singly", "singly, median", "held", "weight"]).T


if __name__ == "__main__":
    panel, spec = sf.load_prices(sys.argv[1]), (*sys.argv[2:], "adaptive")[0]
    print(calibration(panel, spec).round(3))
    result = sf.walk_forward(panel, spec, "min-variance", vary={"min_history": [252, 63]}, jobs=1)
    print(result.returns.var() / result.returns.var().iloc[0])
