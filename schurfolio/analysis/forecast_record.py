"""This module lines up each of a run's returns with the forecast of risk that was made for it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.analysis.money import began_empty
from schurfolio.analysis.record import Record, Strategy
from schurfolio.analysis.statistics.forecast_checks import BiasBand, bias_limits, coverage_figures
from schurfolio.numerics.arrays import Indices, Matrix

_LEAST_WINDOW = 12  # rows


class ForecastRecord:
    """This class holds the tables that say how well each strategy's risk was forecast.

    A sweep's own labels take the place of `lag`.
    """

    def __init__(self, record: Record, lag: int, periods_per_year: float) -> None:
        self._record, self._returns, self._periods = record, record.returns, periods_per_year
        self._lags = np.full(len(record.strategies), lag)
        if "lag" in record.levels:
            self._lags = self._returns.columns.get_level_values("lag").to_numpy(int)

    @cached_property
    def standardised(self) -> pd.DataFrame:
        """These are the returns over their forecast volatility, or NaN if there was no forecast."""
        ratios = self._returns.to_numpy() / self._volatilities_in_force()
        ratios[began_empty(self._record)] = np.nan
        return pd.DataFrame(ratios, self._returns.index, self._returns.columns, copy=False)

    @cached_property
    def band(self) -> BiasBand:
        """The band is that of a window of a year, or of a quarter of the run if that is less."""
        rows = max(round(min(len(self._returns) / 4, self._periods)), _LEAST_WINDOW)
        return BiasBand(rows, *map(float, bias_limits(rows)))

    def bias(self, strategies: Sequence[Strategy] | None = None) -> pd.DataFrame:
        """Return the rolling bias statistic of some `strategies`, or by default of all."""
        chosen = self.standardised if strategies is None else self.standardised[strategies]
        return chosen.rolling(self.band.rows).std()

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """This table has each strategy's bias over the whole run, and its exceptions."""
        return pd.DataFrame(coverage_figures(self.standardised.to_numpy()), self._returns.columns)

    def _volatilities_in_force(self) -> Matrix:
        """Return, for each return, the volatility forecast by the last decision that had traded."""
        figures = self._record.rebalances
        # Nothing is known of a period without an answer, or of one in which nothing was held.
        is_tested = (figures["available"] == 1) & (figures["forecast"] > 0)
        volatilities = np.sqrt(
            np.where(is_tested & (figures["realised"] > 0), figures["forecast"], np.nan)
        )
        in_force, decided = np.full(self._returns.shape, np.nan, order="F"), self._decision_rows()
        for place, is_due in enumerate(~np.isnan(figures["available"].T)):
            starts = np.clip(decided[is_due] + self._lags[place] + 1, 0, len(in_force))
            held = np.repeat(volatilities[is_due, place], np.diff(starts, append=len(in_force)))
            in_force[len(in_force) - len(held) :, place] = held
        return in_force

    def _decision_rows(self) -> Indices:
        """Return each decision's row among the returns, which is negative before the first.

        The returns begin when the first decision has traded. The rows in between are not recorded,
        so any other decisions there are taken to be as late as they can be.
        """
        dates, decided = self._returns.index, self._record.decision_dates
        rows, early = dates.searchsorted(decided), np.sum(decided < dates[0])
        rows[:early] = np.arange(-early, 0)
        rows[0] = -self._lags.max() - 1
        return np.maximum.accumulate(rows)
