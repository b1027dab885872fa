"""An outlook serves what an allocator needs to weigh its signals: skill, decay, rates and costs."""

from contextlib import suppress

import numpy as np

from schurfolio.accounting.schedule import TradeCosts, borrow_rates_on, trade_costs
from schurfolio.backtest.market.schedule import rebalances_a_year
from schurfolio.backtest.policy import Policy
from schurfolio.errors import NoAnswerError
from schurfolio.numerics.arrays import Indices, Vector
from schurfolio.strategies.allocators.expected_return import MeanVariance, SignalAllocator
from schurfolio.strategies.horizon import Horizon
from schurfolio.strategies.illiquid import Answer
from schurfolio.strategies.signals.decay import one_rebalance
from schurfolio.strategies.signals.expected import USUAL_IC, yearly_ic
from schurfolio.strategies.snapshot import Decay, Inputs, Pace, Snapshot


class Outlook:
    """Completes the inputs of one policy on each of its decision `rows`, and learns its horizon.

    The costs and rates come from the same schedule that the books charge.

    Attributes
    ----------
    learned
        What each decision went by, as an array by date: the "horizon", and a signal's
        "half_life:NAME" or "ic:NAME".
    """

    def __init__(self, policy: Policy, allocator: SignalAllocator, rows: Indices) -> None:
        self._study = study = policy.study
        self._rows, self._signals, self._ic = rows, policy.signals, policy.ic
        self._scores = allocator.scores(study.inputs.signals, bool(policy.ic))
        self._ic_horizon = allocator.ic_horizon or study.settings.ic_horizon
        self._reads_rates = policy.reads_rates
        periods = study.periods_per_year
        self._interval = periods / rebalances_a_year(study.settings.rebalance, periods)
        self._horizon: Horizon | None = None
        if isinstance(allocator, MeanVariance) and policy.weighs_costs:
            self._horizon, self._aim = Horizon(self._interval, allocator.horizon), allocator.aim
            self._last_aim = np.zeros(len(study.market.assets))
        if self._horizon or self._reads_rates:
            self._schedule = study.cost_schedule(rows, capital=1.0)
        names = [f"ic:{name}" for name in self._scores if self._ic == "auto"]
        if self._horizon:
            names += ["horizon", *(f"half_life:{name}" for name in self._signals)]
        self.learned: dict[str, Vector] = {name: np.full(len(rows), np.nan) for name in names}

    def complete(self, inputs: Inputs, date: int, columns: Indices, value: float | None) -> Inputs:
        """Return the `inputs` of the eligible `columns` on a `date`, given the book's `value`."""
        row, periods = int(self._rows[date]), self._study.periods_per_year
        if self._scores:
            inputs = inputs._replace(ics={name: self._ic_of(name, date) for name in self._scores})
        if self._reads_rates:
            schedule = self._schedule
            loans = borrow_rates_on(schedule, row)[columns]
            cash, financing = schedule.cash_rates[row], schedule.financing_rates[row]
            inputs = inputs._replace(
                cash_rate=periods * cash,
                financing_spread=periods * (financing - cash),
                borrow_rates=periods * loans if loans.any() else None,
            )
        if self._horizon:
            proportional, impact, _ = trade_costs(self._schedule, date)
            costs = TradeCosts(proportional[columns], impact[columns] * (value or 0) ** 0.5, 0.0)
            decays = {name: self._decay_of(name, date) for name in self._signals}
            horizon = self._horizon.rows
            if self._horizon.is_measured and not any(decays.values()):
                horizon = self._interval  # nothing shows that any signal lasts longer
            brief = Decay(*[one_rebalance(self._interval)] * 2)
            known = {name: decay or brief for name, decay in decays.items()}
            self._record("horizon", date, horizon)
            inputs = inputs._replace(pace=Pace(costs, self._interval, horizon, known))
        return inputs

    def observe(self, now: Snapshot, columns: Indices, answer: Answer) -> None:
        """Learn the horizon from a decision, unless it was a first purchase or had no signal."""
        if not (self._horizon and self._horizon.is_measured) or now.book is None:
            return
        given = now.inputs.signals
        if all(name in given and np.isnan(given[name]).all() for name in self._signals):
            return
        with suppress(NoAnswerError):
            self._last_aim[columns] = aim = self._aim(now, answer.region, self._last_aim[columns])
            self._horizon.observe(now.book, aim, answer.weights)

    def _ic_of(self, name: str, date: int) -> float:
        """Return a score's IC with a year's return."""
        study, horizon = self._study, self._ic_horizon
        if self._ic != "auto":
            return yearly_ic(self._ic or USUAL_IC, horizon, study.periods_per_year)
        horizon, history = round(horizon or self._interval), study.signal_history(name)
        assert history is not None  # every score has one
        ic = history.ics(horizon, study.settings.lag)[self._rows[date]]
        return yearly_ic(self._record(f"ic:{name}", date, ic), horizon, study.periods_per_year)

    def _decay_of(self, name: str, date: int) -> Decay | None:
        """Return a signal's half-lives: the user's, those that its past shows, or else None."""
        study, table = self._study, self._study.inputs.signals.get(name)
        if (given := study.settings.half_lives.get(name)) is not None:
            decay = Decay(given, given)
        elif (table and table.stamps is None) or (history := study.signal_history(name)) is None:
            decay = Decay(np.inf, np.inf)
        else:
            decay = Decay(*history.half_lives[self._rows[date]].tolist())
        self._record(f"half_life:{name}", date, decay.spread)
        return None if np.isnan(decay.spread) else decay

    def _record(self, name: str, date: int, value: float) -> float:
        self.learned[name][date] = value
        return value
