"""This module answers a user's questions on what a run's strategy held, and what that earned."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.accounting.trail import asset_returns
from schurfolio.analysis.explaining.attribution import Attribution, Side
from schurfolio.analysis.explaining.books import Books
from schurfolio.analysis.explaining.factors import COSTS, OWN_ROWS, Groups
from schurfolio.analysis.record import Strategy
from schurfolio.analysis.tables import Tables, period_masks
from schurfolio.config.asset_index import AssetIndex
from schurfolio.config.constraints import Constraints
from schurfolio.data.quality.calendar import show
from schurfolio.data.stamps import on_bars
from schurfolio.errors import InputError, listing, unknown

KINDS = ("asset", "group", "factor")
FORMS: dict[str, tuple[str, Any]] = {  # each column's heading, and how its cells are written
    "weight": ("Mean weight", "{:z.2%}".format),
    "exposure": ("Mean exposure", "{:z.3f}".format),
    **{
        name: (name.capitalize(), "{:+z.2%}".format)
        for name in ("allocation", "selection", "contribution")
    },
}


def holdings(tables: Tables, strategy: Strategy) -> pd.DataFrame:
    """Return a strategy's weights after each close, from the one before the first return."""
    books, place, count = _books(tables), tables.strategies.index(strategy), len(tables.returns)
    prices, trail = books.prices(place), books.trail(place)
    weights = trail.earnings(prices.to_numpy(), len(prices) - 1 - count, len(prices) - 1).weights
    return on_bars(pd.DataFrame(weights, prices.index[-count - 1 :], prices.columns, copy=False))


class Explanation:
    """An explanation splits one strategy's return over one period. `Result.explain` returns one.

    Attributes
    ----------
    strategy, dates, is_active
        The strategy, the dates of the period's returns, and whether a benchmark's are taken off.
    kinds
        The ways in which the return can be split.
    """

    def __init__(
        self, tables: Tables, strategy: Strategy, active: bool = False, period: Any = None,
        groups: Mapping[Any, Any] | None = None,
    ) -> None:  # fmt: skip
        self._books, place = _books(tables), tables.strategies.index(strategy)
        self._prices, rows = self._books.prices(place), _rows_of(period, tables)
        self._first_row = len(self._prices) - len(tables.returns) + rows.start
        self.dates, prices = tables.returns.index[rows], self._prices.to_numpy()
        self._tables, self.strategy, self.is_active = tables, strategy, active
        benchmark: Any = tables.reference_returns("benchmark")[rows, place] if active else None
        if active and (trail := self._books.benchmark_trail(place)):
            benchmark = Side.of(trail, prices, benchmark, self._first_row)
        returns = tables.returns.to_numpy()[rows, place]
        self._total = float(np.prod(1 + returns) - 1)
        book = Side.of(self._books.trail(place), prices, returns, self._first_row)
        self._attribution = Attribution(book, benchmark)
        limits = tables.settings.constraints if groups is None else Constraints(groups=groups)
        index = AssetIndex(self._prices.columns.to_numpy())
        masks = index.memberships(limits.members) if limits.members else {}
        self._groups = Groups.of(masks, prices.shape[1])
        self.kinds = [kind for kind in KINDS if masks or kind != "group"]

    @property
    def sentence(self) -> str:
        """The sentence says what was earned, and which assets and costs did most for that."""
        table = self.table("asset")["contribution"]
        assets = table.drop([*OWN_ROWS], errors="ignore")
        earned = f"{self._total:z.2%}"
        if self.is_active:
            earned += (
                f" to its benchmark's {self._total - table.sum():z.2%}, {table.sum():+z.2%} in all"
            )
        parts = [
            f"{name} added most ({gain:+.2%})" for name, gain in assets[assets > 0][:1].items()
        ]
        parts += [
            f"{name} lost most ({gain:+z.2%})" for name, gain in assets[assets < 0][-1:].items()
        ]
        parts += [f"costs took {-table[COSTS]:z.2%}"]
        return (
            f"From {show(self.dates[0])} to {show(self.dates[-1])}, "
            f"{self._tables.label(self.strategy)} returned {earned}: {listing(parts)}."
        )

    def report(self) -> str:
        """Return every table as one self-contained HTML page."""
        from schurfolio.analysis.report.templates import origin, template  # jinja is slow to import

        return template("attribution.html").render(
            **origin(self._tables.record.provenance, None), explanation=self, forms=FORMS
        )

    def table(self, by: str) -> pd.DataFrame:
        """Return the contributions as `Result.attribution` does.

        Parameters
        ----------
        by
            One of `kinds`: "asset", "group" or "factor".
        """
        if by not in KINDS:
            raise unknown("kind of attribution", by, KINDS)
        if by not in self.kinds:
            raise InputError("This run has no groups. Pass `groups`.")
        if by == "asset":
            return self._attribution.by_asset(self._prices.columns.tolist())
        if by == "group":
            return self._attribution.by_group(self._groups)
        first = self._first_row
        returns = asset_returns(self._prices.to_numpy(), first - 1, first - 1 + len(self.dates))
        return self._attribution.by_factor(
            returns, first, self._books.characteristics, self._groups
        )


def _books(tables: Tables) -> Books:
    if tables.record.books is None:
        raise InputError(
            "This run was saved without its books, by an earlier release. Run it again."
        )
    return tables.record.books


def _rows_of(period: Any, tables: Tables) -> slice:
    """Return the rows of returns in a `period`: a name, a year or a month, or a pair of dates."""
    if period is None:
        return slice(0, len(tables.returns))
    span = period if isinstance(period, tuple | list) else tables.settings.periods.get(period)
    (mask,) = period_masks(str(period), span or (period, period), tables.returns.index)
    return slice(int(mask.argmax()), int(mask.argmax() + mask.sum()))
