"""The risk of one book is gathered here: its forecasts, their splits and its worst losses."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.universe import EXCLUSIONS
from schurfolio.backtest.ordering import DUST
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, listing, unknown
from schurfolio.numerics.arrays import Vector
from schurfolio.trading.contributions import SPLITS, Split, by_asset, by_factor, by_group, touched
from schurfolio.trading.holdings import is_listed
from schurfolio.trading.model import BookModel
from schurfolio.trading.shocks import Shock, implied

_CASH_TOLERANCE = 1e-5  # negative cash within this is rounding, and is not shown as borrowed
_WORST = 5  # the number of days, and of months, that are listed


@dataclass(frozen=True, eq=False, repr=False)
class PortfolioRisk:
    """Holds the forecast risk of one book, as `portfolio_risk` returns it.

    Attributes
    ----------
    weights
        The weight of each of the prices' assets, 0 if it is not held.
    estimator
        The estimator's label.
    unpriced
        The holdings that have no recent price, whose risk is not counted.
    shock
        What the `shocks` imply, or None without any. It has the table `assets`, and the returns of
        the `book` and the `benchmark`.
    notes
        Sentences on the holdings that have no price or are not eligible, and on prices in doubt.
    """

    weights: pd.Series
    estimator: str
    model: BookModel
    unpriced: tuple[Any, ...] = ()
    shock: Shock | None = None
    notes: tuple[str, ...] = ()

    @property
    def date(self) -> pd.Timestamp:
        """The date of the forecast."""
        return self.model.study.market.dates[-1]

    @cached_property
    def volatility(self) -> float:
        """The forecast yearly volatility."""
        return self.split().volatility

    @cached_property
    def tracking_error(self) -> float | None:
        """The forecast yearly tracking error against the benchmark, or None without one."""
        return self.split(active=True).volatility if self.model.risk.benchmark else None

    def contributions(self, by: str = "asset", active: bool = False) -> pd.DataFrame:
        """Split the forecast risk into contributions that sum to it.

        Parameters
        ----------
        by
            "asset", "group" or "factor". The factors are the market, the groups and the exposures,
            with the rest as "specific". Without `groups`, the table by group is empty.
        active
            Whether to split the `tracking_error` in place of the `volatility`. Weights are then
            less the benchmark's, and one that is given by its prices is the row "(benchmark)".

        Returns
        -------
        DataFrame
            The `contribution` and the `share` of risk. Assets and groups also have their `weight`
            and their `beta` to the return that is split, and factors the book's `exposure`.
        """
        if by not in SPLITS:
            raise unknown("split", by, SPLITS)
        split, model = self.split(active), self.model
        if by == "asset":
            return by_asset(split, model.risk.assets.tolist())
        return by_group(split, model.groups) if by == "group" else by_factor(split, model.factors)

    def split(self, active: bool = False) -> Split:
        """Return the arrays behind `contributions`, in the order of the model's assets."""
        model = self.model
        if active and not model.risk.benchmark:
            raise InputError("Active risk needs a `benchmark`.")
        make, weights = Split.active if active else Split.total, self.weights.to_numpy()
        return make(weights[model.columns], model.risk, model.study.periods_per_year)

    @cached_property
    def stress(self) -> pd.DataFrame:
        """The days and months of the price history that are worst for these weights.

        `priced` is the share of the book that had prices then. The rest is given a return of 0.
        """
        return _worst_periods(self.weights.to_numpy(), self.model.study.market)

    @property
    def headline(self) -> str:
        """A one-line summary of the number of holdings, the cash and the forecast risk."""
        cash, error = 1 - self.weights.sum(), self.tracking_error
        return (
            f"{(self.weights.abs() > DUST).sum()} of {len(self.weights)} assets held, "
            f"{abs(cash):.1%} {'borrowed' if cash < -_CASH_TOLERANCE else 'in cash'}"
            f"{' or without prices' if self.unpriced else ''}, "
            f"forecast volatility {self.volatility:.2%}"
            f"{'' if error is None else f' and tracking error {error:.2%}'} a year"
        )

    def __repr__(self) -> str:
        title = f"Risk by {self.estimator}, as of {show(self.date)}\n{self.headline}"
        shock = [self.shock.headline] if self.shock else []
        return "\n\n".join([title, str(touched(self.contributions())), *shock, *self.notes])


def risk_of(
    weights: pd.Series,
    estimator: str,
    model: BookModel,
    unpriced: Sequence[Any] = (),
    shocks: Mapping[Hashable, float] | None = None,
) -> PortfolioRisk:
    """Return the risk of any `weights` in the market's assets, widening the `model` if need be.

    Delisted holdings join those that are already known to be `unpriced`.
    """
    listed = is_listed(model.study.market)
    unpriced = (*unpriced, *weights.index[(weights != 0) & ~listed])
    weights = weights.where(listed, 0.0)
    model = model.covering(weights.to_numpy() != 0)
    shock = implied(shocks, weights, model) if shocks else None
    notes = tuple(_notes(weights, model, unpriced))
    return PortfolioRisk(weights, estimator, model, unpriced, shock, notes)


def _worst_periods(weights: Vector, market: Market) -> pd.DataFrame:
    """Return the days and months with the worst returns for these weights.

    The weights are taken to be bought at the start of each day or month.
    """
    held = weights != 0
    prices = pd.DataFrame(market.prices[:, held], market.dates.tz_localize(None)).ffill()
    sizes, tables = np.abs(weights[held]), {}
    for span, unit in (("day", "D"), ("month", "M")):
        closes = prices.groupby(prices.index.to_period(unit)).last()
        returns = (closes / closes.shift() - 1)[1:]
        table = pd.DataFrame({"return": returns.fillna(0) @ weights[held]})
        table["priced"] = returns.notna() @ sizes / sizes.sum() if held.any() else 1.0
        tables[span] = table.nsmallest(_WORST, "return").rename(index=str)
    return pd.concat(tables, names=["span", "date"])


def _notes(weights: pd.Series, model: BookModel, unpriced: Sequence[Any]) -> Iterator[str]:
    """Yield a sentence on each kind of holding whose risk is missing, or is less well known."""
    market, held = model.study.market, weights.to_numpy() != 0
    if unpriced:
        yield f"Held without a recent price, so its risk is not counted: {listing(unpriced, 99)}."
    status = model.study.universe.status(len(market.dates) - 1)
    for code in np.intersect1d(status[held], [*EXCLUSIONS]).tolist():
        names = listing(market.assets[held & (status == code)])
        yield f"Counted, though not eligible ({EXCLUSIONS[code]}): {names}."
    yield from (f"In doubt: {market.describe(j)}." for j in market.doubtful if held[j.column])
