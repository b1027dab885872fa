"""A simulation backtests weights that were decided elsewhere."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from schurfolio.accounting.portfolio import left_alone
from schurfolio.analysis.record import GIVEN
from schurfolio.analysis.result import Result
from schurfolio.backtest.decided import Decisions
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.recording.outcome import Outcome
from schurfolio.backtest.running_book import open_book, require_whole_shares
from schurfolio.backtest.study import Study
from schurfolio.backtest.sweep import BOOKS, Sweep
from schurfolio.config.arguments import SimulateArguments
from schurfolio.config.declared import called_with
from schurfolio.config.names import match
from schurfolio.config.settings import Settings
from schurfolio.data.dated.table import Dated, as_numbers
from schurfolio.data.frames import to_pandas
from schurfolio.data.quality.calendar import show
from schurfolio.data.readers.lists import WEIGHT_WORDS
from schurfolio.data.readers.text import about, stem
from schurfolio.errors import InputError, unknown
from schurfolio.numerics.arrays import Indices

Weights: TypeAlias = pd.DataFrame | pd.Series | str | PathLike  # type: ignore[type-arg]
_MOST_LEVERAGE = 20  # above this, the weights are probably in percent
_log = logging.getLogger(__name__)


@called_with(SimulateArguments)
def simulate(call: SimulateArguments) -> Result:
    """Backtest your own weights, with the same result, statistics and report as `walk_forward`.

    `targets` is a table or a file, a list of them, or a mapping from labels to them. Cash is 1
    minus the sum of a row's weights, and an empty row means that no decision was taken. Weights
    dated on a day without prices count from the next day that has prices.

    Returns
    -------
    Result
        The result, in which each strategy is named ("given", label).
    """
    if not_for_books := [name for name in call.vary if name not in BOOKS]:
        raise InputError(f"Given weights are taken as they are, so {not_for_books[0]} cannot vary.")
    settings: dict[str, Any] = call.values(Settings) | {"window": 2}  # nothing is estimated
    sweep = Sweep(call.prices, Settings(**settings), call.vary)
    study = sweep.first
    tables = {}
    for label, given in by_label(call.targets).items():
        tables[label] = _aligned_weights(label, given, study.market)

    # A strategy that waited in cash would seem the safest, so all begin together.
    first = max(table.index[0] for table in tables.values())
    first = max(first, study.benchmark.known_from if study.benchmark else 0)
    if any(table.index[0] < first for table in tables.values()):
        _log.warning("All weights are taken from %s on.", show(study.market.dates[first]))
    later = (table.index[table.index > first] for table in tables.values())
    study.rows = rows = np.unique(np.concatenate([[first], *later]))
    study.screen_window = call.window or int(np.clip(first, 2, Settings.window))
    decided = {}
    for label, table in tables.items():
        weights = np.array(table.reindex(rows), float, order="C")
        weights[0] = table.loc[:first].iloc[-1]
        for variant in sweep.variants:
            variant_study = sweep.study(variant)
            if first + variant_study.settings.lag + 1 >= len(study.market.dates):
                raise InputError(
                    f"No prices follow the trade of {show(study.market.dates[first])}."
                )
            require_whole_shares(variant_study)
            forecasts = np.full((len(rows), len(variant_study.forecast_names)), np.nan)
            decided[GIVEN, label, *variant] = decisions = Decisions(weights, forecasts, {})
            if not variant_study.settings.whole_shares:  # orders find what to leave for themselves
                _mark_untouched(variant_study, rows, decisions)
    return Result(Outcome(sweep, {}, decided, {}), study.settings, call.baseline)


def by_label(targets: Any) -> dict[str, Weights]:
    """Return the `targets` by label. Unless they are a mapping, a file is labelled by its name.

    A table without a label is called "weights".
    """
    if isinstance(targets, Mapping):
        pairs = [(str(label), given) for label, given in targets.items()]
    else:
        each = targets if isinstance(targets, list) else [targets]
        pairs = [(stem(Path(g)) if isinstance(g, str | PathLike) else "weights", g) for g in each]
    if not pairs or not all(isinstance(to_pandas(given), Weights) for _, given in pairs):
        raise InputError("`targets` takes tables or files of weights, by decision date and asset.")
    if len(dict(pairs)) < len(pairs):
        raise InputError("Two of the `targets` have one name. Give each its own.")
    return dict(pairs)


def _aligned_weights(label: str, given: Weights, market: Market) -> pd.DataFrame:
    """Check the `given` weights, and align them with the market's row numbers and columns."""
    with about(label):
        table = as_numbers(given, WEIGHT_WORDS)
        if table.ndim == 1:
            raise InputError("It needs one row of weights for each decision date.")
        sizes = np.abs(np.nan_to_num(table.to_numpy()))
        if (leverage := sizes.sum(axis=1).max()) > _MOST_LEVERAGE:
            raise InputError(
                f"A row's weights sum to {leverage:g}. Write them as fractions: 0.1 is 10%."
            )
        known, used = match(table.columns, market.assets, "weights"), sizes.any(axis=0)
        if unknown_assets := [asset for asset in table.columns[used] if asset not in known]:
            raise unknown("asset", unknown_assets[0], market.assets)
    if len(known) < table.shape[1]:
        table = (
            table[[*known]].fillna(0)
            if known
            else table.iloc[:, :0].assign(**{str(market.assets[0]): 0.0})
        )
    dated = Dated(label, table, market.timeline, market.assets)
    in_range = dated.arrivals < len(market.dates)
    if moved := np.sum(
        market.dates.tz_localize(None)[dated.arrivals[in_range]] != dated.known[in_range]
    ):
        _log.warning("%d dates of weights have no prices, and count as the next that has.", moved)
    rows = np.unique(dated.arrivals[in_range])
    return pd.DataFrame(np.nan_to_num(dated.on(rows), copy=False), rows, copy=False)


def _mark_untouched(study: Study, rows: Indices, decisions: Decisions) -> None:
    """Mark the weights that equal what the book has drifted to, and so ask for no trade.

    The `decisions` also get their ledger, if the book kept to find them is already the final one.
    """
    weights = decisions.targets
    decisions.untouched = untouched = np.zeros(weights.shape, bool)
    book = open_book(study, study.market.book_prices, rows, decisions)
    lag = study.settings.lag
    if (np.diff(rows) >= lag).all():
        book.advance(len(study.market.dates) - 1, len(rows), lag)
        decisions.ledger = book.close()
        return
    for date, row in enumerate(rows.tolist()):  # earlier trades are still pending
        book.advance(row, date)
        if (held := book.portfolio(date)).value > 0:
            untouched[date] = left_alone(weights[date], held.weights)
    # A repeated weight also equals the pending target, but it asks for a trade back to that weight.
    # So the mask is kept only if some weight both changed and matched the drifted book.
    follows_drift = untouched[1:] & ~left_alone(weights[1:], weights[:-1])
    untouched &= follows_drift.any()
