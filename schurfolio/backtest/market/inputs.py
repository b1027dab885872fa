"""The user's signals, exposures, views and risk budgets are served as of each decision date."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.universe import Universe
from schurfolio.config.asset_index import AssetIndex
from schurfolio.config.names import match
from schurfolio.config.settings import Settings
from schurfolio.data.dated.table import Dated
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, listing, unknown
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.strategies.signals.registry import SIGNALS
from schurfolio.strategies.snapshot import Inputs, Views
from schurfolio.strategies.solvers.region import TOLERANCE

_Z_SCORE_TOLERANCE = 0.15  # a signal whose spread across assets stays this near 1 is a z-score
_SUM_TOLERANCE = 0.02  # the relative amount by which rounded shares may miss 1 or 100


class DatedInputs:
    """Holds what the user has supplied about the assets, beyond their prices."""

    def __init__(
        self,
        market: Market,
        settings: Settings,
        asset_index: AssetIndex,
        like: "DatedInputs | None" = None,
    ) -> None:
        """Read the inputs in the `settings`, reusing any table that `like` has already read."""
        self.allows_stale = False
        self._read: dict[tuple[str, int], Dated] = like._read if like else {}
        self._market, self._asset_index = market, asset_index
        self._constant = Inputs(asset_index.periods_per_year)
        self.signals = {
            name: self._table(f"signal {name}", given) for name, given in settings.signals.items()
        }
        self.exposures = {
            name: self._table(f"exposure {name}", given, carried=True)
            for name, given in settings.exposures.items()
        }
        if strays := [name for name in settings.half_lives if name not in self.signals | SIGNALS]:
            raise unknown("signal in `half_lives`", strays[0], [*self.signals, *SIGNALS])
        self._groups: dict[Hashable, Mask] = {}
        if settings.constraints.groups and (settings.views or settings.risk_budgets):
            self._groups = asset_index.memberships(settings.constraints.members)
        self._views = [
            ([self._members("`views`", side) for side in self._sides(subject)], expected)
            for subject, expected in settings.views.items()
        ]
        self._budgets = self._shares(settings.risk_budgets)

    def on(self, row: int, columns: Indices) -> Inputs:
        """Return the inputs of the assets in `columns`, as they were known on a `row`."""
        if not (self.signals or self.exposures or self._views or self._budgets):
            return self._constant
        return self._constant._replace(
            signals={
                name: self._signal_on(table, row, columns) for name, table in self.signals.items()
            },
            exposures={name: table.on(row)[columns] for name, table in self.exposures.items()},
            views=self._views_of(columns),
            risk_budgets=self._budgets_of(columns) if self._budgets else None,
        )

    def require_returns(self, name: str) -> None:
        """Refuse a signal that is read as yearly returns, but looks like percentages or scores."""
        values, periods = self.signals[name].values, self._asset_index.periods_per_year or 1
        known = ~np.isnan(values)
        typical = np.median(np.abs(values[known])) if known.any() else 0.0
        rows = known.sum(axis=1) > 1
        spreads = np.sort(values[rows].std(axis=1, where=known[rows]))
        middle = spreads[len(spreads) // 10 : len(spreads) - len(spreads) // 10]
        standardised = len(middle) and np.abs(middle - 1).max() < _Z_SCORE_TOLERANCE
        if standardised or (typical > 1 and typical > 2 * self._volatility() * periods**0.5):
            raise InputError(
                f"The signal {name} is typically {typical:.3g}, so it is in percent or a score. "
                "Write expected returns as yearly fractions (0.05 is 5%), or for a score, pass "
                "`ic=0.05`."
            )

    def notes(self, rows: Indices, universe: Universe) -> Iterator[str]:
        """Yield a sentence on each gap in the signals and exposures on the decision `rows`."""
        for name, table in self.signals.items():
            yield from self._gaps(f"signal {name}", table, rows, universe)
        for name, table in self.exposures.items():
            yield from self._gaps(f"exposure {name}", table, rows, universe)

    def signal(self, table: Dated) -> Matrix:
        """Return a signal on every row. A stale one is missing, unless that is allowed."""
        values = table.on(slice(None))
        values[table.is_stale & (not self.allows_stale)] = np.nan
        return values

    def _signal_on(self, table: Dated, row: int, columns: Indices) -> Vector:
        is_missing = table.is_stale[row] and not self.allows_stale
        return np.full(len(columns), np.nan) if is_missing else table.on(row)[columns]

    def _gaps(self, what: str, table: Dated, rows: Indices, universe: Universe) -> Iterator[str]:
        market, known = self._market, rows[rows >= table.first_row]
        if len(known) < len(rows):
            yield (
                f"The {what} begins on {show(market.dates[table.first_row])}: "
                f"all were neutral on {len(rows) - len(known)} of {len(rows)} dates."
            )
        lacking = np.zeros(len(market.assets), bool)
        for row in known.tolist():
            columns = universe.eligible(row)
            lacking[columns] |= np.isnan(table.on(row)[columns])
        if count := int(lacking.sum()):
            yield (
                f"{count} asset{'s' * (count > 1)} lacked the {what}"
                f"{' on some dates' * (len(rows) > 1)}, and counted as neutral, at the "
                f"others' mean: {listing(market.assets[lacking])}."
            )

    def _table(self, what: str, given: Any, carried: bool = False) -> Dated:
        if (key := (what, id(given))) not in self._read:
            self._read[key] = Dated(
                what, given, self._market.timeline, self._market.assets, carried
            )
        return self._read[key]

    def _volatility(self) -> float:
        return float(pd.DataFrame(self._market.returns).std().median())

    def _sides(self, subject: Any) -> tuple[Hashable, ...]:
        """Split a view's subject into one name, or into the two names of "A>B"."""
        if isinstance(subject, str) and subject not in self._market.columns:
            subject = tuple(side.strip() for side in subject.split(">"))
        sides = subject if isinstance(subject, tuple) else (subject,)
        if not 1 <= len(sides) == len({*sides}) <= 2:
            raise InputError(f"A view is of one asset or group, or of A>B; not of {subject!r}.")
        return sides

    def _members(self, what: str, name: Hashable) -> Mask:
        """Return the mask of the group or the single asset with this `name`."""
        if name in self._groups:
            return self._groups[name]
        if not (found := match([name], self._market.assets, what)):
            raise unknown(f"asset or group in {what}", name, [*self._groups, *self._market.assets])
        return np.arange(len(self._market.assets)) == found[name]

    def _views_of(self, columns: Indices) -> Views | None:
        """Return the views as portfolios of the eligible `columns`, or None if none applies.

        A group stands for its eligible members, equally weighted. A view is left out if either of
        its sides has no eligible asset.
        """
        portfolios, returns = [], []
        for sides, expected in self._views:
            long, *short = (side[columns] for side in sides)
            if long.any() and all(side.any() for side in short):
                portfolios.append(long / long.sum() - sum(side / side.sum() for side in short))
                returns.append(expected)
        return Views(np.array(portfolios), np.array(returns, float)) if returns else None

    def _shares(self, budgets: Mapping[Hashable, float]) -> list[tuple[Mask, float]]:
        """Return each risk budget with the mask of its assets.

        If the budgets sum to less than 1, the assets that are not named share the remainder.
        """
        shares = [(self._members("`risk_budgets`", name), share) for name, share in budgets.items()]
        if not shares:
            return shares
        rest, total = ~np.any([members for members, _ in shares], axis=0), sum(budgets.values())
        if rest.any() and total > 1 + _SUM_TOLERANCE and abs(total / 100 - 1) > _SUM_TOLERANCE:
            raise InputError(
                f"`risk_budgets` sum to {total:g}, which leaves nothing for "
                f"{listing(self._market.assets[rest], 3)}. Write shares of 1, or name every asset."
            )
        return [*shares, (rest, 1 - total)] if total < 1 - TOLERANCE else shares

    def _budgets_of(self, columns: Indices) -> Vector:
        """Return each asset's risk budget, with a group's split among its eligible members."""
        budgets = np.zeros(len(columns))
        for members, share in self._budgets:
            budgets += share * members[columns] / max(members[columns].sum(), 1)
        return budgets
