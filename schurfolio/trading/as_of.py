"""Prices and tables are cut at the date that is asked for, and refused if they are stale."""

import logging
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.backtest.feeds import estimators_for
from schurfolio.backtest.market.mix import is_fully_invested
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.model.checks import models_among, require_usable
from schurfolio.backtest.study import Study
from schurfolio.config.arguments import TargetArguments
from schurfolio.config.constraints import MOST_BUDGET
from schurfolio.data import as_panel, load_weights
from schurfolio.data.closes import traded_on
from schurfolio.data.dated.table import Dated, as_numbers
from schurfolio.data.quality.calendar import describe_holes, is_out_of_date, now, show
from schurfolio.data.quality.open_days import last_full_row
from schurfolio.data.readers.lists import WEIGHT_WORDS
from schurfolio.data.readers.text import about
from schurfolio.data.stamps import date_span, intraday_zone
from schurfolio.errors import InputError, listing, unknown
from schurfolio.estimators import Estimator


def study_as_of(call: TargetArguments, is_given: bool = False) -> Study:
    """Return a study whose market ends on the decision row, and refuse stale prices or tables.

    `is_given` says that the weights are fixed, so that the prices need not fill a window.
    """
    quotes = traded_on(call.prices, call.trade_on, call.as_of)
    panel = as_panel(quotes.prices, call.calendar)
    moment = date_span(None, call.as_of, intraday_zone(panel.index))[1] or now()
    panel = _known_by(panel, call.as_of and moment)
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
    require_fresh([*tables, *study.tables], study)
    return study


def latest_weights(given: Any, market: Market, what: str) -> tuple[pd.Series, list[Dated]]:
    """Return the `given` weights on the market's last row, and any dated table that they are from.

    `what` names them in messages.
    """
    given = load_weights(given) if isinstance(given, str | PathLike) else given
    with about(what):
        numbers = as_numbers(given, WEIGHT_WORDS)
    if numbers.ndim == 1:
        return numbers, []
    table = Dated(f"table of {what}", numbers, market.timeline, market.assets)
    return numbers.loc[table.last_date(-1)], [table]


def _holding_targets(call: TargetArguments, market: Market) -> tuple[TargetArguments, list[Dated]]:
    """Return the settings of a mix that holds the given `targets`, and any dated table of them."""
    weights, tables = latest_weights(call.targets, market, "`targets`")
    total, limits = float(weights.sum()), call.constraints
    if not is_fully_invested(total) and abs(total) <= MOST_BUDGET and limits.budget is None:
        limits = replace(limits, long_only=total > 0, budget=total)
    limits = replace(limits, long_only=limits.long_only and not (weights < 0).any())
    return call.completed(mix=weights.dropna().to_dict(), constraints=limits), tables


def sole_estimator(specs: Any, study: Study) -> tuple[str, Estimator]:
    """Return the label and the estimator of the `specs`, which must name only one.

    A vendor's model is refused unless it is usable and fresh on the study's last row.
    """
    estimators = estimators_for(specs, study.market)
    if len(estimators) > 1:
        raise InputError("Today's weights and risk come from one estimate. Name one estimator.")
    for model in models_among(estimators):
        require_fresh(model.tables, study)
        require_usable(model, study, np.array([len(study.market.dates) - 1]))
    return next(iter(estimators.items()))


def require_fresh(tables: list[Dated], study: Study) -> None:
    """Refuse any of the `tables` that is out of date on the last row, unless that is allowed."""
    dates = study.market.dates
    for table in tables:
        if table.is_stale[-1] and not study.inputs.allows_stale:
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
