"""What a run's tables say of its winner, and of picking it."""

from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.analysis.record import Strategy
from schurfolio.analysis.statistics import overfitting
from schurfolio.analysis.tables import Tables
from schurfolio.config.costs import Costs
from schurfolio.config.declared import declarations
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import TINY, Matrix, Vector

# Nobody chooses these. They say what trading is like, so to vary one is to try no more strategies.
_CIRCUMSTANCES = {*declarations(Costs), "lag"}
_ROUNDING = 1e-10  # a volatility that is none at all
_LONG = 0.1  # a mean net weight, below which a book counts as neutral


class Judgement(Tables):
    """The tests of a choice among many strategies."""

    @cached_property
    def ranked(self) -> list[Strategy]:
        """The strategies that have a rank, with the best first."""
        return [*self.summary.index[self.summary["rank"].notna()]]

    @cached_property
    def trials(self) -> list[Strategy]:
        """The strategies that the winner was picked from, failed ones included.

        They are all those that share its costs, its capital and its lag.
        """
        return self._alike([*self.ranked, *self.strategies][0])

    @property
    def candidates(self) -> list[Strategy]:
        """Those that `choices` picks from: all that share the first strategy's costs."""
        return self._alike(self.strategies[0])

    @property
    def can_test_overfitting(self) -> bool:
        """Whether there is a winner, with enough trials and rows, to measure `overfitting`."""
        enough = len(self.trials) > 1 and len(self.returns) >= overfitting.LEAST_ROWS
        return enough and bool(self.ranked)

    @property
    def skill_reference(self) -> str:
        """What the deflated Sharpe ratio measures returns against, in words."""
        if self.benchmark is not None and self.criterion.reference == "benchmark":
            return "the benchmark"
        if self._market_returns is None or not self._net_weights.any():
            return "cash"
        return "equal weights" if self.benchmark is None else "the benchmark"

    @cached_property
    def overfitting(self) -> pd.Series:
        """How far to believe the best of these trials.

        Returns
        -------
        Series
            `probability`, of backtest overfitting: how often the winner on half of the history is
            below the median on the other half, by `rank_by`. It is about 0.5 among equals.
            `deflated_sharpe`: the confidence that the best Sharpe ratio, `best_sharpe`, is above
            `sharpe_by_luck`, which as many `trials` without skill would reach. These are of the
            returns over `skill_reference`, since a long book earns the market's without any skill.
        """
        if not self.can_test_overfitting:
            raise InputError(f"Overfitting takes two trials, and {overfitting.LEAST_ROWS} rows.")
        criterion, yearly = self.criterion, self.periods_per_year**0.5
        judged = self.excess_returns(criterion.reference)
        judged = judged.loc[:, judged.columns.isin({*self.trials} & {*self.ranked})].to_numpy()
        skill = self._skill()
        skill = skill.loc[:, skill.std() > _ROUNDING]
        ratios, best = skill.mean() / skill.std(), self.ranked[0]
        best = best if criterion.is_ratio or ratios.empty else ratios.idxmax()
        confidence = hurdle = np.nan
        if best in skill:
            confidence, hurdle = overfitting.deflated_sharpe(skill.to_numpy(), [*skill].index(best))
        several = judged.shape[1] > 1
        figures = {
            "probability": overfitting.probability_of_overfitting(judged, criterion)
            if several
            else np.nan,
            "deflated_sharpe": confidence,
            "best_sharpe": yearly * ratios.get(best, np.nan),
            "sharpe_by_luck": yearly * hurdle,
            "trials": len(self.trials),
        }
        return pd.Series(figures, name="overfitting")

    @cached_property
    def choices(self) -> pd.Series:
        """By year, the strategy that ranked first on all earlier rows: half a year at least.

        One that failed later could still be chosen.
        """
        judged = self.excess_returns(self.criterion.reference)
        among = judged.columns.isin(self.candidates)
        unanswered = self.by_date("available").eq(0).to_numpy()
        decided = judged.index.searchsorted(self.decision_dates)[:, None]
        failures = np.where(unanswered, decided, len(judged)).min(axis=0)
        ruined = self.returns.to_numpy() <= -1
        failures = np.where(
            ruined.any(axis=0), np.minimum(ruined.argmax(axis=0), failures), failures
        )
        judged, least = judged.loc[:, among], max(round(self.periods_per_year / 2), 2)
        places = overfitting.yearly_choices(judged, self.criterion, least, failures[among])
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

    def _alike(self, strategy: Strategy) -> list[Strategy]:
        """Those that trade in the same circumstances, in the order given."""
        fixed = [at for at, level in enumerate(self.levels) if level in _CIRCUMSTANCES]
        return [each for each in self.strategies if all(each[at] == strategy[at] for at in fixed)]

    @property
    def _market_returns(self) -> Matrix | None:
        if self.benchmark is not None:
            return self._reference("benchmark")
        equal = self._record.equal_returns
        return None if equal is None else equal.to_numpy()[:, None]

    @cached_property
    def _net_weights(self) -> Vector:
        """By strategy, the mean sum of its weights; 0 if it is neutral, or is no trial."""
        nets = np.zeros(len(self.strategies))
        for place in np.flatnonzero(self.returns.columns.isin(self.trials)).tolist():
            sums = self._record.weights(self.strategies[place]).to_numpy().sum(axis=1)
            nets[place] = np.nansum(sums) / len(sums)
        return np.where(np.abs(nets) < _LONG, 0, nets)

    def _skill(self) -> pd.DataFrame:
        """The trials' returns, less those of as much money in the market and the rest in cash."""
        skill = self.excess_returns(
            "benchmark" if self.criterion.reference == "benchmark" else "cash"
        )
        if self.criterion.reference != "benchmark" and (market := self._market_returns) is not None:
            skill = skill - self._net_weights * (market - self._reference("cash"))
        return skill.loc[:, skill.columns.isin(self.trials)]
