"""The evidence on a signal is a set of tables, made from its tally."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from schurfolio.backtest.study import Study
from schurfolio.backtest.vetting.inference import Mean, tested_mean
from schurfolio.backtest.vetting.tally import Tally
from schurfolio.numerics.arrays import Vector

_BASIS_POINT = 1e-4
_WHOLE_TRADE = 4  # replacing a book that is 1 long and 1 short trades this much


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """Evidence holds the tables on one signal. Horizons are in rows.

    Attributes
    ----------
    ic : DataFrame
        By horizon, the `mean` rank correlation with the return, its `error`, `t` and `p`, and the
        number of `dates`. `usable` is the `ic` for a backtest with that `ic_horizon`.
    ic_by_date, ic_by_year : DataFrame
        The rank correlation by the signal's date, and its mean by year, for each horizon.
    quantiles : DataFrame
        Each quantile's mean return over each horizon, less that of all assets. 1 is the lowest.
    spread : DataFrame
        By horizon, the yearly return of the top quantile over the bottom one, if they are renewed
        that often: `gross`, its `cost`, `after_costs`, and the `t` of that.
    turnover : Series
        By horizon, the share of the top and bottom quantiles that has been replaced.
    decay : DataFrame
        For the rows from each horizon to the next, the `ic` with one row's return, as `usable`
        measures it but not shrunk, and the yearly `spread` before costs.
    """

    ic: pd.DataFrame
    ic_by_date: pd.DataFrame
    ic_by_year: pd.DataFrame
    quantiles: pd.DataFrame
    spread: pd.DataFrame
    turnover: pd.Series
    decay: pd.DataFrame


def evidence_of(tally: Tally, study: Study) -> Evidence:
    """Return the tables of a complete `tally`."""
    horizons = pd.Index(tally.horizons, name="horizon")
    dates = study.market.dates[tally.rows].rename("date")
    by_date = pd.DataFrame(tally.rank_ics.T, dates, horizons).dropna(how="all")
    by_quantile = [pd.DataFrame(returns).mean() for returns in tally.returns]
    quantiles = pd.RangeIndex(1, tally.quantiles + 1, name="quantile")
    spread = _spread(tally, study).set_axis(horizons)
    return Evidence(
        ic=_ic(tally).set_axis(horizons),
        ic_by_date=by_date,
        ic_by_year=by_date.groupby(by_date.index.year.rename("year")).mean(),
        quantiles=pd.DataFrame(np.transpose(by_quantile), quantiles, horizons),
        spread=spread.drop(columns="turnover"),
        turnover=spread["turnover"],
        decay=_decay(tally, study.periods_per_year),
    )


def _ic(tally: Tally) -> pd.DataFrame:
    tests = map(tested_mean, tally.rank_ics, tally.horizons, tally.by_asset)
    return pd.DataFrame(tests, columns=Mean._fields).assign(
        dates=np.isfinite(tally.rank_ics).sum(axis=1),
        usable=[*map(_usable_ic, tally.slopes, tally.horizons)],
    )


def _usable_ic(slopes: Vector, horizon: int) -> float:
    """Return the IC as a backtest means it, shrunk towards 0 by 1 - 1 / t^2 as `ic="auto"` is.

    It is the return to one z-score, in volatilities over the horizon.
    """
    slope = tested_mean(slopes / horizon**0.5, horizon)
    kept = 0.0 if abs(slope.t) <= 1 else 1 - slope.t**-2
    return float(np.clip(slope.mean * kept, -1, 1))


def _spread(tally: Tally, study: Study) -> pd.DataFrame:
    settings, lines = study.settings, []
    rates = study.conditions.basis_points(settings.costs, settings.cost_bps, tally.rows)
    for horizon, spreads in zip(tally.horizons, tally.spreads(), strict=True):
        traded, cost = pd.DataFrame(tally.trades(horizon, _BASIS_POINT * rates).T).mean()
        after, yearly = tested_mean(spreads - cost, horizon), study.periods_per_year / horizon
        returns = yearly * np.array([pd.Series(spreads).mean(), cost, after.mean])
        lines.append([*returns, after.t, traded / _WHOLE_TRADE])
    return pd.DataFrame(lines, columns=["gross", "cost", "after_costs", "t", "turnover"])


def _decay(tally: Tally, periods_per_year: float) -> pd.DataFrame:
    ends = np.array([0, *tally.horizons])
    totals = {"ic": tally.slopes, "spread": periods_per_year * tally.spreads()}
    by_row = {
        name: pd.DataFrame(np.diff(total, axis=0, prepend=0).T).mean().to_numpy() / np.diff(ends)
        for name, total in totals.items()
    }
    stretches = pd.MultiIndex.from_arrays([ends[:-1] + 1, ends[1:]], names=["from", "to"])
    return pd.DataFrame(by_row, stretches)
