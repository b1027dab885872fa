"""This module splits a strategy's return among assets, groups or named factors.

Each row's return is the sum of its parts in the books. To add up over time, a row's parts are
multiplied by the growth before that row, and against a benchmark by the benchmark's growth after it
too (Frongello, 2002). They then sum to the compounded return, or its excess over the benchmark's.
"""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schurfolio.accounting.trail import Trail
from schurfolio.analysis.explaining.books import Characteristics
from schurfolio.analysis.explaining.factors import (
    BENCHMARK,
    CASH,
    COSTS,
    OWN_ROWS,
    SPECIFIC,
    Groups,
    factor_names,
    named_factors,
)
from schurfolio.numerics.arrays import Matrix, Vector

_NO_WEIGHT = 1e-9  # a group's weight in the benchmark from which no return can be inferred


class Side(NamedTuple):
    """A side is the book or its benchmark, over the rows of a period and all the assets."""

    returns: Vector
    weights: Matrix  # at the close before each row
    gains: Matrix  # as shares of the value then
    costs: Vector
    interest: Vector

    @classmethod
    def of(cls, trail: Trail, prices: Matrix, returns: Vector, first_row: int) -> "Side":
        """Return the side that earned these `returns`, the first on the market's `first_row`."""
        weights, *rest = trail.earnings(prices, first_row - 1, first_row - 1 + len(returns))
        return cls(returns, weights[:-1], *rest)


class Attribution:
    """This class splits the return of a `book` over one period, less that of any `benchmark`.

    A benchmark that is only a series of prices is given by its returns, and is not split.
    """

    def __init__(self, book: Side, benchmark: Side | Vector | None) -> None:
        self._book, self._benchmark = book, benchmark if isinstance(benchmark, Side) else None
        self._links = np.cumprod(np.append(1, 1 + book.returns[:-1]))
        self._weights, self._gains, self._unsplit = book.weights, book.gains, {}
        if benchmark is None:
            return
        returns = benchmark.returns if isinstance(benchmark, Side) else benchmark
        self._links *= np.cumprod(np.append(1, 1 + returns[:0:-1]))[::-1]
        if isinstance(benchmark, Side):
            self._weights, self._gains = (
                book.weights - benchmark.weights,
                book.gains - benchmark.gains,
            )
        else:
            self._unsplit = {BENCHMARK: -float(self._links @ returns)}

    def by_asset(self, assets: Sequence[Hashable]) -> pd.DataFrame:
        """Return each asset's mean weight and its contribution, for those that played a part."""
        table = pd.DataFrame({"weight": self._weights.mean(axis=0)}, _distinct(assets))
        table["contribution"] = self._links @ self._gains
        return self._completed(table[table.any(axis=1)], "asset")

    def by_group(self, groups: Groups) -> pd.DataFrame:
        """Return each group's contribution; against a benchmark's weights, with its two causes.

        Allocation is what a group's extra weight earned by the group's return over the whole
        benchmark's, and selection is the rest (Brinson and Fachler, 1985).
        """
        weights, gains = self._weights @ groups.shares, self._gains @ groups.shares
        table = pd.DataFrame({"weight": weights.mean(axis=0)}, _distinct(groups.names))
        benchmark, links = self._benchmark, self._links
        if benchmark is None:
            return self._completed(table.assign(contribution=links @ gains), "group")
        held, whole = benchmark.weights @ groups.shares, benchmark.returns[:, None]
        returns = np.divide(
            benchmark.gains @ groups.shares,
            held,
            out=whole + 0 * held,
            where=np.abs(held) > _NO_WEIGHT,
        )
        table["allocation"] = links @ (weights * (returns - whole))
        table["selection"] = links @ (gains - weights * returns)
        table["contribution"] = table["allocation"] + table["selection"]
        table = self._completed(table, "group")
        # Cash is one more group, which misses the benchmark's return.
        missed = float(links @ (weights.sum(axis=1) * benchmark.returns))
        table.loc[[COSTS, CASH], "selection"] = table.loc[[COSTS, CASH], "contribution"]
        table.loc[[COSTS, CASH], "allocation"] = 0.0, missed
        table.loc[CASH, "contribution"] += missed
        return table

    def by_factor(
        self, returns: Matrix, first_row: int, characteristics: Characteristics, groups: Groups
    ) -> pd.DataFrame:
        """Return the mean exposure to each named factor, and what it contributed.

        `returns` are the assets' on the period's rows, the first of which is the market's
        `first_row`. Each row goes by the characteristics that were known on the row before.
        """
        rows, eligible, exposures = characteristics
        names = factor_names(groups, exposures)
        exposed, earned = np.zeros((2, len(returns), len(names)))
        starts = np.append(rows + 1 - first_row, len(returns)).clip(0, len(returns))
        for at, (start, stop) in enumerate(pairwise(starts.tolist())):
            if start < stop:
                known = {name: values[at] for name, values in exposures.items()}
                _, loadings, portfolios = named_factors(eligible[at], groups, known)
                exposed[start:stop] = self._weights[start:stop] @ loadings
                earned[start:stop] = returns[start:stop] @ portfolios.T
        contributions = self._links @ (exposed * earned)
        table = pd.DataFrame(
            {"exposure": exposed.mean(axis=0), "contribution": contributions}, names
        )
        table.loc[SPECIFIC] = np.nan, self._links @ self._gains.sum(axis=1) - contributions.sum()
        return self._completed(table, "factor")

    def _completed(self, table: pd.DataFrame, kind: str) -> pd.DataFrame:
        """Sort a `table`, and add the rows that belong to no asset."""
        others = {COSTS: self._links @ self._book.costs, CASH: self._links @ self._book.interest}
        others |= self._unsplit
        table = table.sort_values("contribution", ascending=False, kind="stable")
        table = pd.concat([table, pd.DataFrame({"contribution": others})])
        if "weight" in table:
            table.loc[CASH, "weight"] = (0 if self._benchmark else 1) - table["weight"].sum()
        return table.rename_axis(kind)


def _distinct(names: Sequence[Any]) -> pd.Index:
    """Return the user's `names`, with a mark on any that is also the name of one of our rows."""
    marked = [f"{name} (held)" if name in OWN_ROWS else name for name in names]
    return pd.Index(marked, dtype=object, tupleize_cols=False)
