"""Today's target weights come from the same code that takes a backtest's decisions."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from schurfolio import notebook
from schurfolio.backtest.decisions import PolicyRun, decide, is_crash
from schurfolio.backtest.feeds import estimators_for
from schurfolio.backtest.market.universe import EXCLUSIONS
from schurfolio.backtest.model.checks import models_among, require_usable
from schurfolio.backtest.policy import Policy
from schurfolio.backtest.recording.notes import idle_settings, on_delays
from schurfolio.backtest.runner.memory import workers_within_memory
from schurfolio.backtest.runner.warm_up import WarmUp, compiling_ahead
from schurfolio.backtest.runner.workers import single_threaded_blas
from schurfolio.config.arguments import TargetArguments
from schurfolio.config.declared import called_with
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InfeasibleError, InputError, NoAnswerError, listing
from schurfolio.numerics.arrays import Indices
from schurfolio.strategies import ALLOCATORS, Allocator, Fixed
from schurfolio.strategies.constraints.context import RunSummary
from schurfolio.strategies.illiquid import unmet_limits
from schurfolio.strategies.problem import Problem
from schurfolio.strategies.solvers.shapes import Band
from schurfolio.trading.as_of import require_fresh, study_as_of
from schurfolio.trading.due import require_due
from schurfolio.trading.holdings import Instructions, position_of
from schurfolio.trading.model import BookModel
from schurfolio.trading.targets import Targets

_ONE_STRATEGY = "Weights come from one strategy. Name one estimator and one allocator."


@called_with(TargetArguments)
def target_weights(call: TargetArguments) -> Targets:
    """Return one strategy's weights on the last full row of prices, or the last up to `as_of`.

    Returns
    -------
    Targets
        The weights, their forecast volatility, and what was left out.

    Raises
    ------
    NoAnswerError
        If the strategy has no answer on that date.
    NotDueError
        If `if_due` is given, and its orders are those of the latest scheduled decision.
    """
    allocators = ALLOCATORS.resolve(call.allocator)
    with compiling_ahead(allocators.values(), call.constraints, False, None) as warm_up:
        return _target_weights(call, allocators, warm_up)


def _target_weights(
    call: TargetArguments, allocators: dict[str, Allocator], warm_up: WarmUp
) -> Targets:
    if len(allocators) > 1:
        raise InputError(_ONE_STRATEGY)
    (allocator,), account = allocators.values(), call.account
    policy = Policy.of(study_as_of(call, isinstance(allocator, Fixed)), allocator)
    study = policy.study
    market, row = study.market, len(study.market.dates) - 1
    if call.if_due is not None:
        require_due(Path(call.if_due), study)
    instructions = Instructions(call.hold, call.leave_cash)
    position = position_of(account, study, instructions) if account else None
    if position and position.locked.any():
        study.lock(position.locked, position.portfolio.units != 0)
    estimators = estimators_for(call.estimator, market)
    if len(estimators) > 1:
        raise InputError(_ONE_STRATEGY)
    (estimator,) = estimators.values()
    policy.check()
    rows = _rows_to_decide(policy, has_account=account is not None)
    for model in models_among(estimators):
        require_fresh([] if call.allow_stale else model.tables, market.dates)
        require_usable(model, study, rows[-1:])
    workers_within_memory(study, [estimator], [allocator], 1, 1)
    warm_up(study, rows, [estimator])
    run = PolicyRun(policy, rows, position.portfolio if position else None)
    done = count(1)
    with single_threaded_blas(), notebook.progress("Replaying") as report:
        decide(estimator, [run], rows, lambda: report(next(done), len(rows)) if report else None)
    decisions = run.decisions
    if row in decisions.failures or not run.last:
        is_infeasible = study.regions.reads_snapshot and not is_crash(decisions.failures[row])
        error = InfeasibleError if is_infeasible else NoAnswerError
        raise error(f"No answer on {show(market.dates[row])}: {decisions.failures[row]}")
    snapshot, problem, answer = run.last
    if call.targets is not None:
        _require_within_limits(problem)
    if position and run.held is None and (band := call.constraints.no_trade_band):
        # A first purchase has no band, but the run that follows it will.
        limits = {**problem.region.limits, "band": Band(answer.weights, band)}
        problem = replace(problem, region=problem.region.under(limits))
    summary = RunSummary(
        {"": decisions.targets[-1:]},
        np.sqrt(decisions.forecasts[-1:, :1] * study.periods_per_year),
        np.zeros((1, 1)),
        len(snapshot.assets),
        uses_groups=True,
    )
    notes = idle_settings(study, estimators, summary, rows[-1:])
    notes += on_delays([delay for delay in decisions.delays if delay.row == row], study, rows[-1:])
    notes += [f"In doubt: {market.describe(jump)}." for jump in market.doubtful]
    status = zip(market.assets.tolist(), study.universe.status(row).tolist(), strict=True)
    return Targets(
        date=market.dates[row],
        weights=pd.Series(decisions.targets[-1], market.columns, name="weight"),
        excluded={asset: EXCLUSIONS[code] for asset, code in status if code in EXCLUSIONS},
        estimator=next(iter(estimators)),
        allocator=next(iter(allocators)),
        before=None if run.held is None else pd.Series(run.held, market.columns),
        study=study,
        snapshot=snapshot,
        if_due=None if call.if_due is None else Path(call.if_due),
        model=BookModel(study, estimator, snapshot.risk, study.universe.eligible(row)),
        region=answer.region,
        instructions=instructions,
        problem=problem if position else None,
        notes=tuple(notes),
        learned={name: float(values[-1]) for name, values in decisions.learned.items()},
    )


def _require_within_limits(problem: Problem) -> None:
    """Refuse given targets that a limit would change, other than by slowing the trade to them."""
    given, region = problem.now.inputs.mix, problem.region.without_trading_limits()
    assert given is not None
    if region.unsold is None and (unmet := unmet_limits(given, region, problem.now.risk)):
        names = listing(dict.fromkeys(name for name, _ in unmet))
        raise InputError(f"The `targets` are outside {names}. Change them, or lift the limit.")


def _rows_to_decide(policy: Policy, has_account: bool) -> Indices:
    """Return the last row, after those of the backtest if today's decision depends on them."""
    study, today = policy.study, len(policy.study.market.dates) - 1
    learns = policy.allocator.learns or policy.measures_horizon
    if not (learns or (policy.reads_book and not has_account)):
        return np.array([today])
    # A backtest would refuse tables that begin late, but today needs only their last rows.
    tables, market = study.required_tables, study.market
    first = max((table.first_row for table in tables), default=0)
    if market.volumes in tables and market.traded is not None:  # they may begin with zeros
        first = max(first, int((market.traded > 0).any(axis=1).argmax()))
    return np.append(study.rows[(first <= study.rows) & (study.rows < today)], today)
