"""A market holds a price panel as read-only arrays."""

import hashlib
import logging
from collections.abc import Collection, Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.backtest.market.bars import Bars
from schurfolio.backtest.market.prints import is_unproven_rise, read_prints, wrong_spells
from schurfolio.config.names import match
from schurfolio.data import Quotes, as_panel
from schurfolio.data.dated.table import Dated, as_numbers
from schurfolio.data.dated.timeline import CLOSES, Timeline
from schurfolio.data.quality.calendar import show
from schurfolio.data.quality.jumps import Jump, find_jumps
from schurfolio.data.quality.open_days import moves_on_saturdays, partial_rows, resting
from schurfolio.data.readers.fields import VOLUME_WORDS
from schurfolio.data.readers.text import about
from schurfolio.errors import listing
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector, frozen

# For this many rows, a severalfold rise or a change of unit is more likely wrong than right.
_RISE_IN_DOUBT, _UNIT_IN_DOUBT = 21, 252
_log = logging.getLogger(__name__)


class Market:
    """Holds the rows on which the market was open, and the prices that can be trusted.

    Attributes
    ----------
    quoted
        The prices as given.
    returns
        `returns[t]` leads from row t - 1 to row t, and is NaN if either has no price.
    is_complete
        Whether no return is missing, after the first row.
    unsettled
        The jumps that leave an asset's last price in doubt, until later prices confirm them.
    doubtful
        The unsettled jumps that are severalfold, or that the rest of the market does not explain.
    resting
        On a seven-day calendar, a mask of the weekend rows of the assets that close at weekends.
        It is None if there are no such assets.
    bars
        The finer bars of which these prices are the daily closes, or None.
    """

    def __init__(
        self,
        prices: pd.DataFrame | Quotes,
        calendar: str | None = None,
        as_given: bool = False,
        confirmed: Collection[Hashable] = (),
    ) -> None:
        """Build the market. The last prices of `confirmed` assets are trusted even after a jump."""
        quotes = prices if isinstance(prices, Quotes) else Quotes(prices)
        panel = as_panel(quotes.prices, calendar)
        self.from_returns = quotes.from_returns
        self._quotes, self._seven_day = quotes, panel.attrs.get("seven_day", [])
        self.source: str | None = panel.attrs.get("source")
        self.calendar: str = panel.attrs.get("calendar", "auto")
        self.columns: pd.Index = panel.columns
        self.assets = panel.columns.to_numpy()
        self.dates: pd.DatetimeIndex = panel.index
        self.quoted = np.array(panel.to_numpy(), order="C")
        self.partial_dates = self.dates[:0]
        self.resting: Mask | None = None
        if ragged := bool(np.isnan(self.quoted.sum())):
            self._keep_open_rows()
        finer = quotes.bars
        self.bars = None if finer is None else Bars(finer[self.columns], self.dates, as_given)

        jumps = [] if as_given else find_jumps(self.quoted, traded=lambda: self.traded)
        believed = self.columns.isin(confirmed)
        rows = len(self.dates)
        self.jumps = [jump for jump in jumps if not believed[jump.column] or jump.settled < rows]
        self.unsettled = [jump for jump in self._last_doubts() if not believed[jump.column]]
        self.doubtful = [jump for jump in self.unsettled if jump.stands_out or jump.severalfold]
        # Few assets have prices to revise, so only their columns are kept in every version.
        revising = [jump for jump in self.jumps if jump.void or jump.is_distrusted]
        self._revised = revised = np.unique(np.array([jump.column for jump in revising], np.intp))
        revising = [j._replace(column=int(revised.searchsorted(j.column))) for j in revising]
        self._booked, settled, self._seen = read_prints(self.quoted[:, revised], revising)
        self._seen_returns = self._returns(self._seen, revised)
        self.returns = self._returns(self.quoted, slice(None))
        self.returns[:, revised] = self._returns(settled, revised)
        self.is_complete = not ragged and not revising
        self._doubts: dict[int, list[Jump]] = {}
        for jump in self.jumps:
            for row in range(jump.row, jump.settled) if jump.void or jump.is_distrusted else ():
                self._doubts.setdefault(row, []).append(jump)
        self.quoted.flags.writeable = self.returns.flags.writeable = False

    @cached_property
    def prices(self) -> Matrix:
        """The prices that value the books, without those that were set aside."""
        return self._with_revised(self.quoted, self._booked)

    @property
    def seen_returns(self) -> Matrix:
        """The returns as they were trusted on each row itself, which are built on each reading.

        Whatever informs a decision reads these, `seen` or `history`, which have no hindsight.
        """
        return self._with_revised(self.returns, self._seen_returns)

    def seen(self, columns: Indices, rows: slice = slice(None)) -> Matrix:
        """Return the prices of the `columns` as they were trusted on each of the `rows` itself."""
        prices, revised = self.quoted[rows].take(columns, axis=1), np.isin(columns, self._revised)
        prices[:, revised] = self._seen[rows, self._revised.searchsorted(columns[revised])]
        return prices

    @property
    def timeline(self) -> Timeline:
        """The dates with their closing times, against which dated tables are read."""
        return Timeline(self.dates, self._quotes.prices.attrs.get(CLOSES))

    @property
    def panel(self) -> pd.DataFrame:
        """The quoted prices."""
        return pd.DataFrame(self.quoted, self.dates, self.columns, copy=False)

    @cached_property
    def book_prices(self) -> Matrix:
        """The prices for the books, with each unconfirmed severalfold last rise made negative.

        The sign tells the books to apply that price only to a short position, which loses by it.
        """
        rises = [*filter(is_unproven_rise, self.jumps)]
        prices = self.prices.copy() if rises else self.prices
        for jump in rises:
            earlier = self.prices[: jump.row, jump.column]
            prices[jump.row, jump.column] = -earlier[earlier > 0][-1] * jump.factor
        return frozen(prices)

    @cached_property
    def first_rows(self) -> Indices:
        """The row of each asset's first price, or 0 if it has none."""
        return (self.quoted > 0).argmax(axis=0)

    @cached_property
    def volumes(self) -> Dated | None:
        """The table of traded values, if there is one."""
        given = self._quotes.traded
        if given is None or (hasattr(given, "isna") and given.isna().all(axis=None)):
            return None
        with about("`volumes`"):
            table = as_numbers(given, VOLUME_WORDS)
        known = [*match(table.columns, self.assets, "volumes")] if table.ndim == 2 else None
        return Dated("`volumes`", table[known] if known else table, self.timeline, self.assets)

    @cached_property
    def traded(self) -> Matrix | None:
        """The money traded, by row and asset, or None if there are no volumes."""
        return self.volumes.totals() if self.volumes else None

    def trading_prices(self) -> Vector:
        """Return each asset's last price as it traded, unadjusted, or 0 if it never had one."""
        last = self.panel.ffill().iloc[-1].fillna(0)
        ratios = self._quotes.adjustments_on(self.dates[-1])
        # Twelve digits hold any real price, and shed the rounding of the ratio.
        traded = (last * ratios).map(lambda price: float(f"{price:.12g}"))
        return last.where(ratios == 1, traded).to_numpy(float, copy=True)

    def trades_at_weekends(self) -> Mask:
        """Return whether each asset trades at weekends, even if the calendar leaves them out."""
        return moves_on_saturdays(self.panel) | self.columns.isin(self._seven_day)

    def history(self, row: int, length: int, columns: Indices, today: int | None = None) -> Matrix:
        """Return up to `length` returns of the assets in `columns`, ending on `row`.

        This is all that a decision may see. The returns are as they were known on the row `today`,
        which by default is `row`. They are either a read-only view, or a copy that the caller owns.
        """
        first = max(1, row + 1 - length)
        returns = self.returns[first : row + 1]
        doubts = self._doubts.get(row if today is None else today, ())
        if len(columns) == len(self.assets) and not doubts:
            return returns
        returns = returns.take(columns, axis=1)
        for jump in doubts:
            since = max(jump.row, first)
            returns[since - first :, columns == jump.column] = self._seen_returns[
                since : row + 1, self._revised.searchsorted(jump.column), None
            ]
        return returns

    def is_settled(self, row: int, today: int) -> bool:
        """Return whether the returns up to `row`, as they are known `today`, are final."""
        return all(jump.row > row for jump in self._doubts.get(today, ()))

    def describe(self, jump: Jump) -> str:
        return (
            f"{self.assets[jump.column]} went from {jump.before:.6g} to {jump.price:.6g} "
            f"on {show(self.dates[jump.row])}"
        )

    def fingerprint(self) -> str:
        """Return a hash of the dates, names and prices, and of any intraday bars."""
        digest = hashlib.sha256(self.dates.as_unit("us").asi8.tobytes())
        digest.update("\0".join(map(str, self.assets)).encode())
        digest.update(np.nan_to_num(self.quoted))  # hash NaN as 0, since its bit pattern varies
        if self.bars:
            digest.update(self.bars.fingerprint())
        return digest.hexdigest()

    def _last_doubts(self) -> list[Jump]:
        """Return each asset's latest jump that is still in doubt on the last row.

        A severalfold rise and a change of unit stay in doubt for longer than other jumps.
        """
        rows = len(self.dates)
        undone = {jump for spell in wrong_spells(self.jumps) if spell[1] for jump in spell}
        doubts = {}
        for jump in (jump for jump in self.jumps if not jump.void and jump not in undone):
            rise = jump.severalfold and jump.factor > 1
            lasts = _UNIT_IN_DOUBT if jump.unit else _RISE_IN_DOUBT if rise else 0
            if max(jump.borne_out, jump.row + lasts) >= rows:
                doubts[jump.column] = jump
        return [*doubts.values()]

    def _keep_open_rows(self) -> None:
        """Drop the rows that lack many prices, unless the calendar is "all".

        A return then spans a holiday, instead of being lost or made up.
        """
        priced = self.quoted > 0
        self.resting = resting(self.dates, priced)
        if self.calendar == "all":
            return
        if self.resting is not None:
            priced |= self.resting
            _log.warning(
                "These prices begin on a seven-day calendar, so it is kept, and %s stand still at "
                "weekends. To leave out every weekend instead, pass `calendar='weekdays'`.",
                listing(self.assets[self.resting.any(axis=0)]),
            )
        if (partial := partial_rows(priced)).any():
            self.partial_dates, self.dates = self.dates[partial], self.dates[~partial]
            self.quoted = self.quoted[~partial]
            self.resting = None if self.resting is None else self.resting[~partial]
            _log.warning(
                "Rows that lack many prices are left out (`calendar='all'` keeps them): %s.",
                listing(map(show, self.partial_dates[::-1]), 3),
            )

    def _with_revised(self, whole: Matrix, revised: Matrix) -> Matrix:
        """Return a read-only `whole` panel, with the `revised` assets' columns put in."""
        if not revised.size:
            return whole
        whole = whole.copy()
        whole[:, self._revised] = revised
        return frozen(whole)

    def _returns(self, prices: Matrix, columns: Indices | slice) -> Matrix:
        """Return the returns of `prices`, which are those of the assets in `columns`."""
        if self.resting is not None:
            prices = np.where(self.resting[:, columns], pd.DataFrame(prices).ffill(), prices)
        returns = np.empty_like(prices)
        returns[0] = np.nan
        np.divide(prices[1:], prices[:-1], out=returns[1:])
        returns -= 1
        return returns
