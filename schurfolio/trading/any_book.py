"""The risk of any book is forecast here, from its weights or its holdings, whoever chose it."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.accounting import Account
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.study import Study
from schurfolio.config.constraints import MOST_BUDGET
from schurfolio.config.declared import called_with
from schurfolio.config.risk import RiskArguments
from schurfolio.errors import InputError, listing
from schurfolio.numerics.arrays import Vector
from schurfolio.trading.as_of import latest_weights, require_fresh, sole_estimator, study_as_of
from schurfolio.trading.book_risk import PortfolioRisk, risk_of
from schurfolio.trading.holdings import by_column, is_listed
from schurfolio.trading.model import BookModel


@called_with(RiskArguments)
def portfolio_risk(call: RiskArguments) -> PortfolioRisk:
    """Forecast a book's risk on the last full row of prices, or the last up to `as_of`.

    The estimate is that of `target_weights`, with any held assets that are not eligible added.

    Returns
    -------
    PortfolioRisk
        The volatility and tracking error, their contributions, the worst days and the shock.

    Raises
    ------
    NoAnswerError
        If the estimator has no answer on that date.
    """
    if call.weights is None:
        raise InputError("There is no book. Pass `weights`, by asset or as an account's holdings.")
    study = study_as_of(call.for_targets())
    weights, unpriced = _book(call, study)
    label, estimator = sole_estimator(call.estimator, study)
    model = BookModel.estimate(study, estimator, (weights != 0) & is_listed(study.market))
    book = pd.Series(weights, study.market.columns, name="weight")
    risk = risk_of(book, label, model, unpriced, call.shocks)
    if risk.unpriced:
        logging.getLogger(__name__).warning(risk.notes[0])
    return risk


def _book(call: RiskArguments, study: Study) -> tuple[Vector, list[Any]]:
    """Return the book's weight in each of the market's assets, and the names that it lacks."""
    market = study.market
    if isinstance(account := call.weights, Account):
        sizes = account.holdings
    else:
        given, tables = latest_weights(call.weights, market, "`weights`")
        require_fresh(tables, study)
        sizes = given.dropna().groupby(level=0, sort=False).sum().to_dict()
    vector, outside = by_column(sizes, market, "book")
    if not vector[is_listed(market)].any():
        held = listing(name for name, size in sizes.items() if size)
        raise InputError(
            f"None of the book ({held}) has a recent price. Use the names in the prices "
            f"({listing(market.assets, 3)})."
            if held
            else "The book holds no asset, so it has no risk."
        )
    if isinstance(account, Account):
        return _weights_of(vector, account.cash, market), outside
    if (gross := np.abs(vector).sum()) > MOST_BUDGET:
        raise InputError(
            f"The weights sum to {gross:g}. Write them as fractions (0.6 is 60%), or give "
            "quantities as an account's holdings."
        )
    return vector, outside


def _weights_of(units: Vector, cash: float, market: Market) -> Vector:
    """Return an account's weights. Its value counts a delisted holding only if that is owed."""
    values = units * market.trading_prices()
    if (worth := cash + values[is_listed(market) | (units < 0)].sum()) <= 0:
        raise InputError(f"The holdings and cash are worth {worth:,.2f}. Pass `cash`.")
    return values / worth
