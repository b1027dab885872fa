"""These classes hold what a strategy decided, from which its books are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from schurfolio.accounting.books import Ledger
from schurfolio.backtest.ordering import OrderRules
from schurfolio.numerics.arrays import Mask, Matrix, Vector


class Delay(NamedTuple):
    """Records a limit that a decision could not yet meet, for want of liquidity."""

    row: int
    column: int | None  # of the asset, if the limit is on one
    limit: str | None  # its name, or None if the asset is no longer eligible and must be sold


@dataclass
class Decisions:
    """Holds one strategy's targets by decision date, and the reason for each date without any."""

    targets: Matrix  # dates x assets, NaN on a date without an answer
    forecasts: Matrix  # dates x the study's `forecast_names`
    failures: dict[int, str]  # by row of the market
    untouched: Mask | None = None  # targets that were left at the drifted weight
    ledger: Ledger | None = None  # only if the book was kept while deciding
    by_user_code: bool = False
    learned: dict[str, Vector] = field(default_factory=dict)  # as in `Outlook`
    delays: list[Delay] = field(default_factory=list)
    is_mix: bool = False  # whether it holds a given mix, which no screen applies to
    order_rules: list[OrderRules | None] = field(default_factory=list)  # by date, in whole shares

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Join consecutive spans of dates.

        No mask, ledger or delay needs joining, as a run that depends on its book is never split.
        """
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.forecasts for part in parts]),
            {row: reason for part in parts for row, reason in part.failures.items()},
            learned={
                name: np.concatenate([part.learned[name] for part in parts])
                for name in parts[0].learned
            },
            is_mix=parts[0].is_mix,
            order_rules=[rules for part in parts for rules in part.order_rules],
        )
