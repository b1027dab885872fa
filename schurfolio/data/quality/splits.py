"""Telling a split that the vendor missed from a real move of the same size.

A split changes the price by a round ratio, and changes nothing else. News leaves aftershocks or, in
a takeover, an unnatural calm, and it brings heavy trading. Erasing a real move is worse than
booking a split, so a move counts as a split only where all the evidence agrees.
"""

from typing import NamedTuple

import numpy as np

from schurfolio.numerics.arrays import Vector

AFTERMATH = 5  # prices
_WHOLE = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50])
_RATIOS = np.array([2 / 3, *_WHOLE, *1 / _WHOLE])  # what a split does to a price
_CALM = 0.03  # a mean move; wilder stocks are too often moved by a round ratio
_LEAST_SLACK = 0.02
# The rest are in the asset's mean moves.
_LOOKS_LIKE, _IS_AT = 3, 1.5  # from a ratio
_BEYOND_NEWS = 45  # the least size of a move that prices alone can prove to be a split
_PINNED, _AFTERSHOCKS = 0.4, 2.5  # what follows a takeover, at most; and news, as a rule
_QUIET_AFTER_FALL, _QUIET_AFTER_RISE = 1.25, 2.0
_USUAL_TRADING = 3  # times the median value traded; news of this size brings far more


class Evidence(NamedTuple):
    """What is known of a move on its own row."""

    move: float  # in logs
    usual: float  # the asset's mean move, or NaN
    activity: float  # the value traded over its median, or NaN

    @property
    def ratio(self) -> float:
        """That of the split which it looks like; 0 if none."""
        # The smaller the ratio, the more crashes there are of that size, and the nearer it must be.
        slack = min(np.fmax(_LOOKS_LIKE * self.usual, _LEAST_SLACK), 0.06 * (abs(self.move) - 0.15))
        misses = np.abs(self.move - np.log(_RATIOS))
        is_news = self.usual > _CALM or self.activity > _USUAL_TRADING
        return float(_RATIOS[misses.argmin()]) if misses.min() < slack and not is_news else 0.0

    @property
    def is_provable(self) -> bool:
        """Whether a calm aftermath would settle it. Calm stocks do lose a third, or double."""
        if not (ratio := self.ratio) or not abs(self.move - np.log(ratio)) < _IS_AT * self.usual:
            return False
        is_rare = (ratio < 0.6 or ratio > 2.5) and abs(self.move) > _BEYOND_NEWS * self.usual
        return bool(is_rare or self.activity >= 0)

    def proves(self, aftermath: Vector) -> bool:
        """Whether the moves that followed show it to be a split."""
        most = _QUIET_AFTER_RISE if self.move > 0 or self.activity >= 0 else _QUIET_AFTER_FALL
        return len(aftermath) >= AFTERMATH and _PINNED < self._shocks(aftermath) < most

    def refutes(self, later: Vector) -> bool:
        """Whether the moves that followed show it to be news."""
        return bool(len(later)) and self._shocks(later) > _AFTERSHOCKS

    def reverses(self, factor: float) -> bool:
        """Whether it takes back an earlier jump, as where only a part of a history is adjusted."""
        return bool(abs(self.move + np.log(factor)) < 2 * _LOOKS_LIKE * self.usual)

    def _shocks(self, later: Vector) -> float:
        return float(np.abs(later[:AFTERMATH]).mean() / self.usual)
