"""A mix is the weights that the `fixed` allocator holds, whatever the screens say of its assets."""

from dataclasses import replace

import numpy as np

from schurfolio.backtest.market.prices import Market
from schurfolio.config.constraints import MOST_BUDGET, Constraints
from schurfolio.config.names import match
from schurfolio.config.settings import Settings
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, listing, unknown

_ROUNDING = 1e-6  # in the sum of the weights
_ROUNDED_UP = 0.005  # the most by which weights that were written with few digits pass 1


def is_fully_invested(total: float) -> bool:
    """Tell whether weights with this `total` are meant to sum to 1."""
    return 1 - _ROUNDING < total < 1 + _ROUNDED_UP


class Mix:
    """Holds the `mix` of some settings, laid out over a market's assets.

    Attributes
    ----------
    weights, columns
        The weight of each of the market's assets, and the columns of those that have one.
    first_row
        The first row by which they have all had a price.
    """

    def __init__(self, settings: Settings, market: Market) -> None:
        self._market, given = market, {name: size for name, size in settings.mix.items() if size}
        found = match(given, market.assets, "`mix`")
        self.weights = np.zeros(len(market.assets))
        for name, weight in given.items():
            if name not in found or not (market.quoted[:, found[name]] > 0).any():
                raise unknown("asset in the weights", name, market.assets[market.quoted[-1] > 0])
            if market.assets[found[name]] in settings.exclude:
                raise InputError(f"The weights hold {name}, and `exclude` bars it. Leave one out.")
            self.weights[found[name]] += weight
        self.columns = self.weights.nonzero()[0]
        if not len(self.columns):
            raise InputError("The weights are all 0. Give some asset one.")
        if (gross := np.abs(self.weights).sum()) > MOST_BUDGET:
            raise InputError(f"The weights sum to {gross:g}. Write them as fractions: 0.6 is 60%.")
        if is_fully_invested(self.weights.sum()):
            self.weights /= self.weights.sum()
        self.first_row = int(market.first_rows[self.columns].max())

    def constraints(self, given: Constraints) -> Constraints:
        """Return the `given` limits, with the defaults that would alter the mix made to fit it."""
        total, budget = float(self.weights.sum()), given.budget
        if budget is None and total > 1 + _ROUNDING:
            raise InputError(f"The weights sum to {total:g}. To borrow, pass `budget={total:g}`.")
        if given.long_only and self.weights.min() < 0:
            raise InputError("The weights have a short, which needs `long_only=False`.")
        if budget is None and abs(total - 1) > _ROUNDING:
            budget = total if given.target_volatility is None else sorted((0.0, total))
        cap = None if given.max_weight == "auto" else given.max_weight
        return replace(given, budget=budget, max_weight=cap)

    def delay(self, window: int) -> str | None:
        """Return a note if an asset lists only after the first `window` rows, or else None."""
        market = self._market
        late = market.assets[self.columns[market.first_rows[self.columns] > window]]
        when = show(market.dates[self.first_row])
        return (
            f"The run starts late, as {listing(late)} of the `mix` has no price until {when}."
            if len(late)
            else None
        )
