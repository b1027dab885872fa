"""These constraints limit trades and positions by how much of each asset the market trades."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from schurfolio.config.constraints import quoted
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.constraints.base import Constraint, NamedLimits
from schurfolio.strategies.constraints.context import Context, RunSummary
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.region import LIQUIDITY
from schurfolio.strategies.solvers.shapes import Box


@dataclass(frozen=True)
class TradeVolume(Constraint):
    """This constraint limits each trade to some days of its asset's traded value.

    The market sets it, so it binds the first purchase too, and every other limit gives way to it.
    """

    max_trade_volume: float

    @property
    def is_set(self) -> bool:
        return self.max_trade_volume is not None

    def named_limits(self, context: Context) -> NamedLimits:
        reach = self.max_trade_volume * _day_of_trading(context.now)
        held = 0.0 if context.held is None else context.held
        yield LIQUIDITY, Box(held - reach, held + reach)

    def notes(self, run: RunSummary) -> Iterator[str]:
        if any((weights == 0).all() for weights in run.targets.values()):
            name = quoted("max_trade_volume", self.max_trade_volume)
            yield f"Nothing was bought. {name} may allow no trade as large as `min_position`."


@dataclass(frozen=True)
class PositionVolume(Constraint):
    """This constraint limits each position, long or short, to some days of its traded value."""

    max_position_volume: float

    @property
    def is_set(self) -> bool:
        return self.max_position_volume is not None

    def named_limits(self, context: Context) -> NamedLimits:
        most = self.max_position_volume * _day_of_trading(context.now)
        yield quoted("max_position_volume", self.max_position_volume), Box(-most, most)


def _day_of_trading(now: Snapshot) -> Vector:
    """Return each asset's mean value traded in a day, as a weight in the account."""
    if (traded := now.read_traded()) is None:
        raise InputError("Limits on volume need traded values. Use walk_forward or target_weights.")
    return traded * now.inputs.rows_a_day / (now.value or np.inf)
