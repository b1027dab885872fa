"""This module gathers all that is known on one decision date."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from schurfolio.accounting.schedule import TradeCosts
from schurfolio.errors import InputError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.caching import cached_property


class Window(NamedTuple):
    """A window holds the eligible assets' returns up to the decision date."""

    dates: pd.DatetimeIndex
    returns: Matrix  # NaN where one is missing
    filled: Matrix  # as estimators read them: gaps are filled, and empty rows are dropped


class Views(NamedTuple):
    """Each row of `portfolios` is expected to earn its entry of `returns` in a year."""

    portfolios: Matrix
    returns: Vector


class Decay(NamedTuple):
    """These are the half-lives of a signal's two parts, in rows."""

    spread: float  # of the differences between the assets
    level: float  # of their mean


class Pace(NamedTuple):
    """The pace says what it costs to trade, and how long the book takes to reach its aim."""

    costs: TradeCosts  # of changing a weight, as a share of the account's value
    interval: float  # the rows between decisions
    horizon: float  # in rows, and no less than the interval
    decays: Mapping[str, Decay]  # by signal


class Inputs(NamedTuple):
    """The inputs are what the user supplied about the eligible assets, as of the decision date.

    Rates are yearly.
    """

    periods_per_year: float | None = None
    signals: Mapping[str, Vector] = {}  # NaN where an asset has none
    exposures: Mapping[str, Vector] = {}  # NaN where an asset has none
    pace: Pace | None = None  # None unless the allocator weighs the costs of trading
    ics: Mapping[str, float] = {}  # by signal, with a year's return, wherever a run sets one
    views: Views | None = None
    risk_budgets: Vector | None = None
    mix: Vector | None = None
    cash_rate: float = 0.0
    financing_spread: float = 0.0  # what borrowed cash pays over the cash rate
    borrow_rates: Vector | None = None  # paid on short positions
    rows_a_day: float = 1.0


class Holdings(NamedTuple):
    """The holdings are the account's weights and value, once any pending trades are made."""

    weights: Vector | None = None  # in the eligible assets; None before the first purchase
    value: float | None = None  # in money; None in a backtest that was given no capital


def is_user_code(defined: Any) -> bool:
    """Tell whether a class or a function was `defined` outside schurfolio."""
    return not str(defined.__module__).startswith("schurfolio.")


def neutral_where_missing(values: Vector) -> Vector:
    """Replace each NaN by the mean of the other values."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    return np.where(missing, 0.0 if missing.all() else values[~missing].mean(), values)


def exposure_label(name: str) -> str:
    """Return the label of a user's exposure in reports, marked if it clashes with net or gross."""
    return f"{name} (given)" if name in ("net", "gross") else name


def _no_window() -> Window:
    raise InputError("This allocator reads returns. Use it in walk_forward or target_weights.")


def _no_traded_values() -> None:
    return None


@dataclass(eq=False, repr=False)
class Snapshot:
    """A snapshot holds all that is known on a decision date. Every allocator decides from one.

    Your own code is given a copy, which has no data from after that date. The fields are the arrays
    that the built-in allocators read, and the attributes below are labelled views of the same data.

    Attributes
    ----------
    date : Timestamp
        The decision date.
    assets : Index
        The assets that may be held on that date.
    returns : DataFrame, window x assets
        Simple returns, ending on `date`. NaN where one is missing.
    filled_returns : DataFrame, window x assets
        The returns as estimators read them, with gaps filled and empty rows dropped.
    covariance : DataFrame, assets x assets
        The estimated covariance of returns, per period.
    held : Series
        The book's weights in `assets`, once pending trades are made; 0 before the first purchase.
    value : float
        The account's value in money: a real account's, or what a backtest's `capital` has become.
    traded_values : Series
        Each asset's mean traded value over the last 63 rows, in money. It needs volumes.
    signals, exposures : DataFrame, assets x names
        The signals and exposures given to the run, as of `date`. NaN where an asset has none.
    benchmark : Series or None
        The benchmark's weights. For a benchmark given as prices, the weights that track it best.
    """

    risk: RiskModel
    read_window: Callable[[], Window] = _no_window
    holdings: Holdings | None = Holdings()  # noqa: RUF009 - None if no book is being kept
    inputs: Inputs = Inputs()  # noqa: RUF009 - it is immutable
    read_traded: Callable[[], Vector | None] = _no_traded_values

    def sealed(self) -> Self:
        """Return a copy for a user's code, from which nothing else can be reached or changed."""
        unlinked = deepcopy(replace(self, read_window=_no_window, read_traded=_no_traded_values))
        if self.read_window is _no_window:
            return unlinked
        (dates, returns, filled), traded = self.read_window(), self.read_traded()
        window = Window(dates.copy(deep=True), returns.copy(), filled.copy())
        return replace(unlinked, read_window=lambda: window, read_traded=lambda: traded)

    @property
    def book(self) -> Vector | None:
        """The weights that are held, as an array; None before the first purchase."""
        return self._known_holdings.weights

    @property
    def _known_holdings(self) -> Holdings:
        if self.holdings is None:
            raise RuntimeError("The holdings were read by code that had declared it reads none.")
        return self.holdings

    @property
    def value(self) -> float:
        if (value := self._known_holdings.value) is None:
            raise self._lacking(
                "The account's value is not known.", "Pass `capital` or an account."
            )
        return value

    @cached_property
    def traded_values(self) -> pd.Series:
        if (traded := self.read_traded()) is None:
            raise self._lacking("There are no traded values.", "Pass `volumes` to `load_quotes`.")
        return pd.Series(traded, self.assets, name="traded", copy=True)

    def _lacking(self, fact: str, advice: str) -> InputError:
        """Return the error for a missing input, with advice that suits the function being used."""
        if self.read_window is _no_window:
            advice = "`allocate` has only a covariance, so use `walk_forward` or `target_weights`."
        return InputError(f"{fact} {advice}")

    @cached_property
    def window(self) -> Window:
        return self.read_window()

    @property
    def periods_per_year(self) -> float:
        if self.inputs.periods_per_year is None:
            raise InputError("Signals and limits on risk are yearly, so pass `periods_per_year`.")
        return self.inputs.periods_per_year

    @cached_property
    def characteristics(self) -> dict[str, Vector]:
        """Beta and the user's exposures, in which an asset that lacks one counts as average."""
        given = self.inputs.exposures.items()
        return {"beta": self.risk.betas} | {
            name: neutral_where_missing(values) for name, values in given
        }

    @property
    def date(self) -> pd.Timestamp:
        return self.window.dates[-1]

    @cached_property
    def assets(self) -> pd.Index:
        return pd.Index(self.risk.assets.tolist())

    @cached_property
    def returns(self) -> pd.DataFrame:
        return pd.DataFrame(self.window.returns, self.window.dates, self.assets, copy=True)

    @cached_property
    def filled_returns(self) -> pd.DataFrame:
        dates, returns, filled = self.window
        return pd.DataFrame(filled, dates[~np.isnan(returns).all(axis=1)], self.assets, copy=True)

    @cached_property
    def covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self.risk.covariance, self.assets, self.assets, copy=True)

    @cached_property
    def held(self) -> pd.Series:
        return pd.Series(0.0 if self.book is None else self.book.copy(), self.assets, name="weight")

    @cached_property
    def signals(self) -> pd.DataFrame:
        return pd.DataFrame(dict(self.inputs.signals), self.assets, copy=True)

    @cached_property
    def exposures(self) -> pd.DataFrame:
        return pd.DataFrame(dict(self.inputs.exposures), self.assets, copy=True)

    @cached_property
    def benchmark(self) -> pd.Series | None:
        if self.risk.benchmark is None:
            return None
        given = self.risk.benchmark.weights
        weights = self.risk.benchmark.replica if given is None else given
        return pd.Series(weights, self.assets, name="weight", copy=True)
