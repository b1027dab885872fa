"""Today's target weights come from the same code that takes a backtest's decisions."""

import logging
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from schurfolio import notebook
from schurfolio.backtest.decisions import PolicyRun, decide, is_crash
from schurfolio.backtest.feeds import estimators_for
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.universe import EXCLUSIONS
from schurfolio.backtest.model.checks import models_among, require_usable
from schurfolio.backtest.policy import Policy
from schurfolio.backtest.recording.notes import idle_settings, on_delays
from schurfolio.backtest.runner.memory import workers_within_memory
from schurfolio.backtest.runner.warm_up import WarmUp, compiling_ahead
from schurfolio.backtest.runner.workers import single_threaded_blas
from schurfolio.backtest.study import Study
from schurfolio.config.arguments import TargetArguments
from schurfolio.config.constraints import MOST_BUDGET
from schurfolio.config.declared import called_with
from schurfolio.data import as_panel, load_weights
from schurfolio.data.closes import traded_on
from schurfolio.data.dated.table import Dated, as_numbers
from schurfolio.data.quality.calendar import describe_holes, is_out_of_date, now, show
from schurfolio.data.quality.open_days import last_full_row
from schurfolio.data.readers.lists import WEIGHT_WORDS
from schurfolio.data.readers.text import about
from schurfolio.data.sources import date_span
from schurfolio.errors import InfeasibleError, InputError, NoAnswerError, listing, unknown
from schurfolio.numerics.arrays import Indices
from schurfolio.strategies import ALLOCATORS, Allocator, Fixed
from schurfolio.strategies.constraints.context import RunSummary
from schurfolio.strategies.solvers.region import TOLERANCE
from schurfolio.strategies.solvers.shapes import Band
from schurfolio.trading.due import require_due
from schurfolio.trading.holdings import Instructions, position_of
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
    policy = Policy.of(_study_as_of(call, isinstance(allocator, Fixed)), allocator)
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
        _require_fresh([] if call.allow_stale else model.tables, market.dates)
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
    volatility = float(np.sqrt(decisions.forecasts[-1, 0] * study.periods_per_year))
    snapshot, problem, answer = run.last
    if position and run.held is None and (band := call.constraints.no_trade_band):
        # A first purchase has no band, but the run that follows it will.
        limits = {**problem.region.limits, "band": Band(answer.weights, band)}
        problem = replace(problem, region=problem.region.under(limits))
    summary = RunSummary(
        {"": decisions.targets[-1:]},
        np.array([[volatility]]),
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
        volatility=volatility,
        excluded={asset: EXCLUSIONS[code] for asset, code in status if code in EXCLUSIONS},
        estimator=next(iter(estimators)),
        allocator=next(iter(allocators)),
        before=None if run.held is None else pd.Series(run.held, market.columns),
        study=study,
        snapshot=snapshot,
        region=answer.region,
        instructions=instructions,
        problem=problem if position else None,
        notes=tuple(notes),
        learned={name: float(values[-1]) for name, values in decisions.learned.items()},
    )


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


def _study_as_of(call: TargetArguments, is_given: bool) -> Study:
    """Return a study whose market ends on the decision row, and refuse stale prices or tables.

    If the weights are given, the prices need not fill a window.
    """
    quotes = traded_on(call.prices, call.trade_on, call.as_of)
    moment = date_span(None, call.as_of)[1] or now()
    panel = _known_by(as_panel(quotes.prices, call.calendar), call.as_of and moment)
    for name in call.confirm_prices:
        if name not in panel.columns:
            raise unknown("asset to confirm", name, panel.columns)
    market = Market(
        replace(quotes, prices=panel), call.calendar, call.prices_as_given, [*call.confirm_prices]
    )
    dates = market.dates
    tables: list[Dated] = []
    if is_given:
        call = call.completed(window=int(np.clip(len(dates) - 1, 1, call.window)))
    if call.targets is not None:
        call, tables = _holding_targets(call, market)
    study = Study(market, call)
    if holes := describe_holes(dates):
        logging.getLogger(__name__).warning(holes)
    if dates[-1] < panel.index[-1]:
        _warn_last_full_row(dates[-1], panel)
    study.inputs.allows_stale = call.allow_stale
    if dates.tz and not call.as_of:  # the present is in UTC, and the dates on their own clock
        moment = moment.tz_localize("UTC").tz_convert(dates.tz).tz_localize(None)
    if not call.allow_stale and is_out_of_date(dates, moment):
        last = show(dates[-1])
        raise InputError(
            f"The prices end on {last}, which is out of date on {moment:%Y-%m-%d}. "
            f"Refresh them, or pass `as_of={last[:10]!r}` or `allow_stale=True`."
        )
    _require_fresh([] if call.allow_stale else [*tables, *study.tables], dates)
    return study


def _holding_targets(call: TargetArguments, market: Market) -> tuple[TargetArguments, list[Dated]]:
    """Return the settings of a mix that holds the given `targets`, and any dated table of them."""
    given = load_weights(call.targets) if isinstance(call.targets, str | PathLike) else call.targets
    with about("`targets`"):
        numbers = as_numbers(given, WEIGHT_WORDS)
    weights, tables = numbers, []
    if numbers.ndim == 2:
        tables = [Dated("table of `targets`", numbers, market.timeline, market.assets)]
        weights = numbers.loc[tables[0].last_date(-1)]
    total, limits = float(weights.sum()), call.constraints
    if abs(total - 1) > TOLERANCE and abs(total) <= MOST_BUDGET and limits.budget is None:
        limits = replace(limits, long_only=total > 0, budget=total)
    limits = replace(limits, long_only=limits.long_only and not (weights < 0).any())
    return call.completed(mix=weights.dropna().to_dict(), constraints=limits), tables


def _require_fresh(tables: list[Dated], dates: pd.DatetimeIndex) -> None:
    """Refuse any of the `tables` that is out of date on the last of the prices' `dates`."""
    for table in tables:
        if table.is_stale[-1]:
            raise InputError(
                f"The {table.what} was last given for {show(table.last_date(-1))}, which is out of "
                f"date on {show(dates[-1])}. Refresh it, or pass `allow_stale=True`."
            )


def _known_by(panel: pd.DataFrame, moment: pd.Timestamp | None) -> pd.DataFrame:
    """Cut the `panel` at a `moment`, and drop any last rows that many assets do not have yet."""
    if moment:
        panel = panel[panel.index.tz_localize(None) <= moment]
        if panel.empty:
            raise InputError(f"There are no prices up to {moment:%Y-%m-%d}.")
    if panel.attrs["calendar"] == "all":
        return panel
    full = panel.index[last_full_row(panel.notna().to_numpy())]
    if full < panel.index[-1]:
        _warn_last_full_row(full, panel)
    return panel.loc[:full]


def _warn_last_full_row(full: pd.Timestamp, panel: pd.DataFrame) -> None:
    """Warn that the weights are those of the row `full`, and name the assets that are late."""
    late = panel.columns[panel.loc[full].notna() & panel.iloc[-1].isna()]
    logging.getLogger(__name__).warning(
        "The weights are those of %s, the last full row: on %s there is no price for %s. "
        "If they are gone for good, pass `calendar='all'`.",
        show(full), show(panel.index[-1]), listing(late),
    )  # fmt: skip
