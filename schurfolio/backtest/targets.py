"""What to hold today, from the backtest's own decision code."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Mask
from schurfolio.backtest.account import Account
from schurfolio.backtest.decisions import decide
from schurfolio.backtest.memory import fitting_workers
from schurfolio.backtest.study import Study
from schurfolio.backtest.universe import EXCLUSIONS
from schurfolio.backtest.workers import single_threaded_blas
from schurfolio.data import Quotes, as_panel
from schurfolio.data.calendar import is_out_of_date, now, show
from schurfolio.data.sources import date_span
from schurfolio.errors import InputError, NoAnswerError
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS

DEFAULT_ESTIMATOR, DEFAULT_ALLOCATOR = "adaptive", "min-variance"


@dataclass(frozen=True)
class Targets:
    """One strategy's decision on one date."""

    date: pd.Timestamp
    weights: pd.Series  # by asset, 0 where not held; what they leave of 1 is cash
    volatility: float  # forecast, a year
    excluded: dict[Any, str]  # the reason, by asset
    estimator: str
    allocator: str
    study: Study
    untouched: Mask  # left as they are by limits on trading


def target_weights(
    prices: pd.DataFrame | Quotes,
    estimator: Any = DEFAULT_ESTIMATOR,
    allocator: Any = DEFAULT_ALLOCATOR,
    *,
    as_of: Any = None,
    account: Account | None = None,
    allow_stale: bool = False,
    **settings: Any,
) -> Targets:
    """The targets on the last row, or on the last up to `as_of`. Raises if there is no answer.

    `settings` are those of `walk_forward`. Turnover is measured from the `account`, or without
    one from the book that the backtest would hold by then.
    """
    estimators, allocators = ESTIMATORS.resolve(estimator), ALLOCATORS.resolve(allocator)
    if len(estimators) > 1 or len(allocators) > 1:
        raise InputError("Weights come from one strategy. Name one estimator and one allocator.")
    quotes = prices if isinstance(prices, Quotes) else Quotes(prices)
    panel = as_panel(quotes.prices)
    moment = date_span(None, as_of)[1] or now()
    if as_of is not None:
        panel = panel[panel.index.tz_localize(None) <= moment]
    study = Study(replace(quotes, prices=panel), **settings)
    market, row = study.market, len(panel) - 1
    if not allow_stale and is_out_of_date(market.dates, moment):
        last = show(market.dates[-1])
        raise InputError(
            f"The prices end on {last}, which is out of date on {moment:%Y-%m-%d}. "
            f"Refresh them, or pass --as-of {last[:10]} or --allow-stale."
        )

    (estimator,), (allocator,) = estimators.values(), allocators.values()
    needs_book = study.settings.constraints.needs_book
    replay = allocator.learns or (needs_book and account is None)
    rows = np.append(study.rows[study.rows < row if replay else slice(0)], row)
    held = account.position(market).weights if needs_book and account else None
    fitting_workers(study, 1, 1, 1)
    with single_threaded_blas():
        (made,), _ = decide(
            study, estimator, [allocator], rows, lambda: None, held, account is None
        )
    if row in made.failures:
        raise NoAnswerError(f"No answer on {show(market.dates[row])}: {made.failures[row]}")
    status = zip(market.assets.tolist(), study.universe.status(row).tolist(), strict=True)
    return Targets(
        date=market.dates[row],
        weights=pd.Series(made.targets[-1], market.columns, name="weight"),
        volatility=float(np.sqrt(made.forecasts[-1] * study.periods_per_year)),
        excluded={asset: EXCLUSIONS[code] for asset, code in status if code in EXCLUSIONS},
        estimator=next(iter(estimators)),
        allocator=next(iter(allocators)),
        study=study,
        untouched=np.zeros(len(market.assets), bool)
        if made.untouched is None
        else made.untouched[-1],
    )
