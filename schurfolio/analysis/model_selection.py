"""This module tests for selection bias: whether the best of many strategies won by luck."""

from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.analysis.money import began_empty, ended_empty
from schurfolio.analysis.record import Strategy
from schurfolio.analysis.statistics import overfitting
from schurfolio.analysis.statistics.summary import ROUNDING
from schurfolio.analysis.tables import Tables
from schurfolio.config.costs import Costs
from schurfolio.config.declared import declarations
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import TINY, Matrix, Vector

# These settings describe trading, and nobody chooses them, so varying one adds no trials.
_TRADING_FRICTIONS = {*declarations(Costs), "lag"}
_NEUTRAL_NET_WEIGHT = 0.1  # a book whose mean net weight is within this of zero counts as neutral


class ModelSelection:
    """This class measures how far to trust the choice of a winner among a run's strategies.

    Users read it through `Result`, which documents each member under the same name.
    """

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    @cached_property
    def trials(self) -> list[Strategy]:
        return self._with_same_frictions([*self._tables.ranked, *self._tables.strategies][0])

    @property
    def candidates(self) -> list[Strategy]:
        return self._with_same_frictions(self._tables.strategies[0])

    @property
    def can_test_overfitting(self) -> bool:
        enough = len(self.trials) > 1 and len(self._tables.returns) >= overfitting.LEAST_ROWS
        return enough and bool(self._tables.ranked)

    @property
    def skill_reference(self) -> str:
        tables = self._tables
        if tables.benchmark is not None and tables.criterion.reference == "benchmark":
            return "the benchmark"
        if self._market_returns is None or not self._net_weights.any():
            return "cash"
        return "equal weights" if tables.benchmark is None else "the benchmark"

    @cached_property
    def overfitting(self) -> pd.Series:
        tables = self._tables
        if not self.can_test_overfitting:
            raise InputError(f"Overfitting takes two trials, and {overfitting.LEAST_ROWS} rows.")
        criterion, annualiser = tables.criterion, tables.periods_per_year**0.5
        excess = tables.excess_returns(criterion.reference)
        excess = excess.loc[:, excess.columns.isin({*self.trials} & {*tables.ranked})].to_numpy()
        active = self._active_returns()
        active = active.loc[:, active.std() > ROUNDING]
        ratios, best = active.mean() / active.std(), tables.ranked[0]
        if not (criterion.is_ratio or ratios.empty):  # the winner by risk claims no skill
            best = ratios.idxmax()
        confidence = hurdle = np.nan
        if best in active:
            confidence, hurdle = overfitting.deflated_sharpe(
                active.to_numpy(), [*active].index(best)
            )
        several = excess.shape[1] > 1
        figures = {
            "probability": overfitting.probability_of_overfitting(excess, criterion)
            if several
            else np.nan,
            "deflated_sharpe": confidence,
            "best_sharpe": annualiser * ratios.get(best, np.nan),
            "sharpe_by_luck": annualiser * hurdle,
            "trials": len(self.trials),
        }
        return pd.Series(figures, name="overfitting")

    @cached_property
    def choices(self) -> pd.Series:
        tables = self._tables
        excess = tables.excess_returns(tables.criterion.reference)
        is_candidate = excess.columns.isin(self.candidates)
        # A strategy fails on its first date without an answer, or when its money is gone.
        failed = ended_empty(tables.record)
        dates, unanswered = np.nonzero(tables.record.rebalances["available"] == 0)
        rows = excess.index.searchsorted(tables.decision_dates[dates])
        failed[np.minimum(rows, len(excess) - 1), unanswered] = True
        failures = np.where(failed.any(axis=0), failed.argmax(axis=0), len(excess))
        excess, least_rows = excess.loc[:, is_candidate], max(round(tables.periods_per_year / 2), 2)
        places = overfitting.yearly_choices(
            excess, tables.criterion, least_rows, failures[is_candidate]
        )
        picks = {year: excess.columns[place] for year, place in places.items()}
        return pd.Series(picks, dtype=object, name="strategy").rename_axis("year")

    @cached_property
    def chosen_so_far(self) -> pd.Series:
        return self.followed(self._tables.returns)

    def followed(self, returns: pd.DataFrame) -> pd.Series:
        by_year = self.choices.map(self._tables.strategies.index)
        places = by_year.reindex(returns.index.year).to_numpy(float)
        rows = np.flatnonzero(~np.isnan(places))
        columns = places[rows].astype(int)
        values = pd.Series(returns.to_numpy()[rows, columns], returns.index[rows])
        empty = pd.DataFrame(began_empty(self._tables.record), self._tables.returns.index)
        is_empty = empty.reindex(returns.index, fill_value=False).to_numpy()[rows, columns]
        return values[~is_empty].rename("chosen so far")

    @cached_property
    def timing_luck(self) -> pd.DataFrame:
        tables = self._tables
        if "offset" not in tables.varied:
            raise InputError(
                "Timing luck needs several offsets. Pass `vary={'offset': [0, 5, 10]}`."
            )
        figure = tables.summary[tables.criterion.column].where(tables.summary["rank"].notna())
        others = [level for level in tables.levels if level != "offset"]
        return figure.groupby(others, sort=False).agg(["mean", "std", "min", "max"])

    @cached_property
    def importance(self) -> pd.Series:
        tables = self._tables
        figure = tables.ranked_rows[tables.criterion.column].dropna()
        levels = [level for level in tables.levels if len(tables.returns.columns.unique(level)) > 1]
        means = {level: figure.groupby(level, sort=False).transform("mean") for level in levels}
        shares = pd.DataFrame(means).var(ddof=0) / (figure.var(ddof=0) + TINY)
        return shares.sort_values(ascending=False, kind="stable").rename("importance")

    def _with_same_frictions(self, strategy: Strategy) -> list[Strategy]:
        """Return the strategies that share this one's costs, capital and lag, in run order."""
        fixed = [at for at, level in enumerate(self._tables.levels) if level in _TRADING_FRICTIONS]
        return [
            each
            for each in self._tables.strategies
            if all(each[at] == strategy[at] for at in fixed)
        ]

    @property
    def _market_returns(self) -> Matrix | None:
        """The market is the benchmark, or else equal weights if the run kept their returns."""
        if self._tables.benchmark is not None:
            return self._tables.reference_returns("benchmark")
        equal = self._tables.record.equal_returns
        return None if equal is None else equal.to_numpy()[:, None]

    @cached_property
    def _net_weights(self) -> Vector:
        """This holds each strategy's mean sum of weights, or 0 if it is neutral or not a trial."""
        tables = self._tables
        nets = np.zeros(len(tables.strategies))
        for place in np.flatnonzero(tables.returns.columns.isin(self.trials)).tolist():
            sums = tables.record.weights(tables.strategies[place]).to_numpy().sum(axis=1)
            nets[place] = np.nansum(sums) / len(sums)
        return np.where(np.abs(nets) < _NEUTRAL_NET_WEIGHT, 0, nets)

    def _active_returns(self) -> pd.DataFrame:
        """Return the trials' returns in excess of what takes no skill to earn.

        That is the benchmark, if the run is ranked against it. Otherwise it is a portfolio with
        the trial's net weight in the market and the rest in cash.
        """
        tables = self._tables
        against_benchmark = tables.criterion.reference == "benchmark"
        active = tables.excess_returns("benchmark" if against_benchmark else "cash")
        if not against_benchmark and (market := self._market_returns) is not None:
            active = active - self._net_weights * (market - tables.reference_returns("cash"))
        return active.loc[:, active.columns.isin(self.trials)]
