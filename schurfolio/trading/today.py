"""Today's target weights come from the same code that takes a backtest's decisions."""

from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from schurfolio import notebook
from schurfolio.backtest.decisions import PolicyRun, decide, is_crash
from schurfolio.backtest.market.universe import EXCLUSIONS
from schurfolio.backtest.policy import Policy
from schurfolio.backtest.recording.notes import idle_settings, on_delays
from schurfolio.backtest.runner.memory import workers_within_memory
from schurfolio.backtest.runner.warm_up import WarmUp, compiling_ahead
from schurfolio.backtest.runner.workers import single_threaded_blas
from schurfolio.backtest.study import Study
from schurfolio.config.arguments import TargetArguments
from schurfolio.config.declared import called_with
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InfeasibleError, InputError, NoAnswerError, listing
from schurfolio.estimators import Estimator
from schurfolio.numerics.arrays import Indices
from schurfolio.strategies import ALLOCATORS, Allocator, Fixed
from schurfolio.strategies.constraints.context import RunSummary
from schurfolio.strategies.illiquid import unmet_limits
from schurfolio.strategies.problem import Problem
from schurfolio.strategies.solvers.shapes import Band
from schurfolio.trading.as_of import sole_estimator, study_as_of
from schurfolio.trading.due import require_due
from schurfolio.trading.holdings import Instructions, position_of
from schurfolio.trading.model import BookModel
from schurfolio.trading.targets import Targets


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
    if len(allocators) > 1:
        raise InputError("Weights come from one strategy. Name one allocator.")
    ((label, allocator),) = allocators.items()
    with compiling_ahead([allocator], call.constraints, False, None) as warm_up:
        return _target_weights(call, label, allocator, warm_up)


def _target_weights(
    call: TargetArguments, allocator_label: str, allocator: Allocator, warm_up: WarmUp
) -> Targets:
    """Decide on the last row, while `warm_up` compiles the kernels that the decision needs."""
    account = call.account
    policy = Policy.of(study_as_of(call, isinstance(allocator, Fixed)), allocator)
    study = policy.study
    market, row = study.market, len(study.market.dates) - 1
    if_due = None if call.if_due is None else Path(call.if_due)
    if if_due:
        require_due(if_due, study)
    instructions = Instructions(call.hold, call.leave_cash)
    position = position_of(account, study, instructions) if account else None
    if position and position.locked.any():
        study.lock(position.locked, position.portfolio.units != 0)
    estimator_label, estimator = sole_estimator(call.estimator, study)
    policy.check()
    rows = _rows_to_decide(policy, has_account=account is not None)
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
        problem = problem._replace(region=problem.region.under(limits))
    status = zip(market.assets.tolist(), study.universe.status(row).tolist(), strict=True)
    return Targets(
        date=market.dates[row],
        weights=pd.Series(decisions.targets[-1], market.columns, name="weight"),
        excluded={asset: EXCLUSIONS[code] for asset, code in status if code in EXCLUSIONS},
        estimator=estimator_label,
        allocator=allocator_label,
        before=None if run.held is None else pd.Series(run.held, market.columns),
        study=study,
        snapshot=snapshot,
        if_due=if_due,
        model=BookModel(study, estimator, snapshot.risk, study.universe.eligible(row)),
        region=answer.region,
        instructions=instructions,
        problem=problem if position else None,
        notes=_notes(study, {estimator_label: estimator}, run, len(snapshot.assets)),
        learned={name: float(values[-1]) for name, values in decisions.learned.items()},
    )


def _notes(
    study: Study, estimators: dict[str, Estimator], run: PolicyRun, eligible: int
) -> tuple[str, ...]:
    """Return sentences on the settings that had no effect, delayed trades and prices in doubt."""
    market, decisions = study.market, run.decisions
    today = np.array([len(market.dates) - 1])
    volatility = np.sqrt(decisions.forecasts[-1:, :1] * study.periods_per_year)
    summary = RunSummary(
        {"": decisions.targets[-1:]}, volatility, np.zeros((1, 1)), eligible, uses_groups=True
    )
    delays = [delay for delay in decisions.delays if delay.row == today[0]]
    return (
        *idle_settings(study, estimators, summary, today),
        *on_delays(delays, study, today),
        *(f"In doubt: {market.describe(jump)}." for jump in market.doubtful),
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
