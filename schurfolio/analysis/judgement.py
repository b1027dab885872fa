"""What a run's tables say of its winner, and of picking it."""

from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.analysis import overfitting
from schurfolio.analysis.record import Strategy
from schurfolio.analysis.tables import Tables
from schurfolio.arrays import TINY
from schurfolio.errors import InputError


class Judgement(Tables):
    """The tests of a choice among many strategies. Only ranked ones take part."""

    @cached_property
    def ranked(self) -> list[Strategy]:
        """The strategies that have a rank, with the best first."""
        return [*self.summary.index[self.summary["rank"].notna()]]

    @property
    def can_test_overfitting(self) -> bool:
        """Whether there are enough ranked strategies, and rows, to measure `overfitting`."""
        return len(self.ranked) > 1 and len(self.returns) >= overfitting.LEAST_ROWS

    @cached_property
    def overfitting(self) -> pd.Series:
        """How far to believe the best of these trials.

        Returns
        -------
        Series
            `probability`, of backtest overfitting: how often the winner on half of the history is
            below the median on the other half, by `rank_by`. It is about 0.5 among equals.
            `deflated_sharpe`: the confidence that the highest Sharpe ratio, `best_sharpe`, is above
            `sharpe_by_luck`, which as many `trials` without skill would reach. When ranking by the
            information ratio, these are of active returns.
        """
        if not self.can_test_overfitting:
            raise InputError(
                f"Overfitting takes two ranked strategies, and {overfitting.LEAST_ROWS} rows."
            )
        criterion = self.criterion
        judged = self._in_order(criterion.reference).to_numpy()
        excess = judged if criterion.is_ratio else self._in_order("cash").to_numpy()
        excess, yearly = excess[:, excess.std(axis=0) > 0], self.periods_per_year**0.5
        confidence, hurdle = (
            overfitting.deflated_sharpe(excess) if excess.size else (np.nan, np.nan)
        )
        ratios = excess.mean(axis=0) / excess.std(axis=0, ddof=1)
        figures = {
            "probability": overfitting.probability_of_overfitting(judged, criterion),
            "deflated_sharpe": confidence,
            "best_sharpe": yearly * ratios.max(initial=-np.inf),
            "sharpe_by_luck": yearly * hurdle,
            "trials": len(self.ranked),
        }
        return pd.Series(figures, name="overfitting")

    @cached_property
    def choices(self) -> pd.Series:
        """By year, the strategy that ranked first on all earlier rows: half a year at least."""
        judged = self._in_order(self.criterion.reference)
        least = max(round(self.periods_per_year / 2), 2)
        places = overfitting.yearly_choices(judged, self.criterion, least) if self.ranked else {}
        picks = {year: judged.columns[place] for year, place in places.items()}
        return pd.Series(picks, dtype=object, name="strategy").rename_axis("year")

    @cached_property
    def chosen_so_far(self) -> pd.Series:
        """The returns of holding each year's entry in `choices`. A switch is not charged for."""
        return self.followed(self.returns)

    def followed(self, returns: pd.DataFrame) -> pd.Series:
        """Each year's chosen column of any `returns` that are laid out like the run's."""
        places = self.choices.map(self.strategies.index).reindex(returns.index.year).to_numpy(float)
        rows = np.flatnonzero(~np.isnan(places))
        values = returns.to_numpy()[rows, places[rows].astype(int)]
        return pd.Series(values, returns.index[rows], name="chosen so far")

    @cached_property
    def timing_luck(self) -> pd.DataFrame:
        """The ranked figure's mean, spread, least and most over `offset`, all else the same."""
        if "offset" not in self.varied:
            raise InputError(
                "Timing luck needs several offsets. Pass `vary={'offset': [0, 5, 10]}`."
            )
        figure = self.summary[self.criterion.column].where(self.summary["rank"].notna())
        others = [level for level in self.levels if level != "offset"]
        return figure.groupby(others, sort=False).agg(["mean", "std", "min", "max"])

    @cached_property
    def importance(self) -> pd.Series:
        """By each thing that varies, the share that it explains of the ranked figure's variance."""
        figure = self.summary.loc[self.ranked, self.criterion.column].dropna()
        levels = [level for level in self.levels if len(self.returns.columns.unique(level)) > 1]
        means = {level: figure.groupby(level, sort=False).transform("mean") for level in levels}
        shares = pd.DataFrame(means).var(ddof=0) / (figure.var(ddof=0) + TINY)
        return shares.sort_values(ascending=False, kind="stable").rename("importance")

    def _in_order(self, reference: str | None) -> pd.DataFrame:
        """Excess returns of the ranked, in the order given, so that hindsight breaks no tie."""
        return self.excess_returns(reference).loc[:, self.returns.columns.isin(self.ranked)]
