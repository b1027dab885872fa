"""A shock to some assets implies a return for each of the others.

Given the returns s of the shocked ones, the expected returns are cov(r, s) cov(s, s)^-1 s.
"""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from schurfolio.config.names import match
from schurfolio.errors import InputError, listing, unknown
from schurfolio.estimators.risk.model import RISKLESS
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.trading.holdings import is_listed
from schurfolio.trading.model import BookModel

THE_BENCHMARK = "benchmark"  # names the benchmark in a shock, whatever else it is called
_COLLINEAR = 1e-10  # an eigenvalue of the correlations below this share of the largest counts as 0
_MISS = 1e-6  # the most by which a shocked asset's implied return may differ from its shock


class Shock(NamedTuple):
    """A shock holds the returns that were supposed, and those that they imply.

    Attributes
    ----------
    given
        The returns that were supposed, by name.
    assets
        Each asset's `weight`, its implied `return`, and their product, its `contribution` to the
        book's. The largest loss comes first.
    book, benchmark
        The implied returns of the book, and of the benchmark or None without one.
    """

    given: Mapping[Hashable, float]
    assets: pd.DataFrame
    book: float
    benchmark: float | None

    @property
    def headline(self) -> str:
        """A sentence on what the shock would do to the book and the benchmark."""
        given = listing(f"{name} {size:+.1%}" for name, size in self.given.items())
        beside = "" if self.benchmark is None else f", and the benchmark {self.benchmark:+z.1%}"
        return f"Given {given}, the book is expected to return {self.book:+z.1%}{beside}."


def implied(shocks: Mapping[Hashable, float], weights: pd.Series, model: BookModel) -> Shock:
    """Return what the `shocks` imply for each asset, for a book of `weights` and the benchmark."""
    columns = _shocked_columns(shocks, model)
    model = model.covering(np.isin(np.arange(len(weights)), [*filter(_is_asset, columns)]))
    risk, sizes = model.risk, np.array([*shocks.values()], float)
    # The benchmark is its replica in the assets, plus a residual that is independent of them all.
    replica, residual, *_ = risk.tracked
    portfolios = np.column_stack(
        [model.columns == column if _is_asset(column) else replica for column in columns]
    ).astype(float)
    is_benchmark = np.array([not _is_asset(column) for column in columns], float)
    with_assets = risk.times(portfolios)
    among = portfolios.T @ with_assets + residual * np.outer(is_benchmark, is_benchmark)
    if (still := among.diagonal() <= RISKLESS**0.5 * risk.mean_variance).any():
        names = listing(name for name, is_still in zip(shocks, still, strict=True) if is_still)
        raise InputError(f"The price of {names} does not move, so a shock to it implies nothing.")
    slopes = _solved(among, sizes)
    if np.abs(among @ slopes - sizes).max() > _MISS:
        raise InputError(
            f"The shocks to {listing(shocks)} contradict each other, since some of them move as "
            "one. Leave one out."
        )
    returns, held = with_assets @ slopes, weights.to_numpy()[model.columns]
    table = {"weight": held, "return": returns, "contribution": held * returns}
    assets = pd.DataFrame(table, pd.Index(risk.assets.tolist(), name="asset"))
    benchmark = float(replica @ returns + residual * is_benchmark @ slopes)
    return Shock(
        dict(shocks),
        assets.sort_values(["contribution", "return"], kind="stable"),
        float(held @ returns),
        benchmark if risk.benchmark else None,
    )


def _is_asset(column: int) -> bool:
    return column >= 0


def _shocked_columns(shocks: Mapping[Hashable, float], model: BookModel) -> list[int]:
    """Return the market's column of each shocked name, or -1 for a benchmark that is not held."""
    market, benchmark = model.study.market, model.study.benchmark
    found, listed = match(shocks, market.assets, "`shocks`"), is_listed(market)
    aliases = [THE_BENCHMARK, *filter(None, [benchmark.name])] if benchmark else []
    if benchmark:
        others = [name for name in shocks if name not in found]
        found |= dict.fromkeys(match(others, np.array(aliases, object), "`shocks`"), -1)
        unheld = np.setdiff1d(benchmark.barred, model.columns)
        found = {name: -1 if column in unheld else column for name, column in found.items()}
    for name in shocks:
        if name not in found:
            raise unknown("asset to shock", name, [*market.assets[listed], *aliases])
        if _is_asset(found[name]) and not listed[found[name]]:
            raise InputError(f"{name} has no recent price, so it cannot be shocked.")
    return [found[name] for name in shocks]


def _solved(covariance: Matrix, right: Vector) -> Vector:
    """Solve covariance @ x = right, as nearly as a singular `covariance` allows."""
    scales = covariance.diagonal() ** -0.5
    inverse = np.linalg.pinv(covariance * np.outer(scales, scales), _COLLINEAR, hermitian=True)
    return scales * (inverse @ (scales * right))
