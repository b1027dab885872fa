"""These tests tell a split that the vendor missed from a real move of the same size.

A split changes the price by a round ratio, and changes nothing else. News leaves aftershocks or, in
a takeover, an unnatural calm, and it brings heavy trading. Erasing a real move is worse than
booking a split, so a move counts as a split only where all the evidence agrees.
"""

from typing import NamedTuple

import numpy as np

from schurfolio.numerics.arrays import Vector

AFTERMATH = 5  # the number of prices after a move by which it is judged
_WHOLE_RATIOS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50])
_RATIOS = np.array([2 / 3, *_WHOLE_RATIOS, *1 / _WHOLE_RATIOS])  # what a split does to a price
_MAX_MEAN_MOVE = 0.03  # wilder stocks too often move by a round ratio on real news
_MIN_TOLERANCE = 0.02
# The next four lines are in multiples of the asset's mean move.
_NEAR_RATIO, _AT_RATIO = 3, 1.5  # how far from a ratio a split is suspected, and can be proved
_BEYOND_NEWS = 45  # the least size of a move that prices alone can prove to be a split
_PINNED, _AFTERSHOCKS = 0.4, 2.5  # smaller later moves suggest a takeover, and larger ones news
_QUIET_AFTER_FALL, _QUIET_AFTER_RISE = 1.25, 2.0  # the moves after a split stay under these
_MAX_RELATIVE_VOLUME = 3  # times the median value traded; news of this size brings far more


class Evidence(NamedTuple):
    """This holds what is known of a move on its own row, and judges whether it is a split."""

    move: float  # in logs
    usual: float  # the asset's mean move, or NaN
    activity: float  # the value traded over its median, or NaN

    @property
    def ratio(self) -> float:
        """The price ratio of the split that the move looks like, or 0 if it looks like none."""
        # The smaller the ratio, the more crashes there are of that size, and the nearer it must be.
        tolerance = min(
            np.fmax(_NEAR_RATIO * self.usual, _MIN_TOLERANCE), 0.06 * (abs(self.move) - 0.15)
        )
        misses = np.abs(self.move - np.log(_RATIOS))
        is_news = self.usual > _MAX_MEAN_MOVE or self.activity > _MAX_RELATIVE_VOLUME
        return float(_RATIOS[misses.argmin()]) if misses.min() < tolerance and not is_news else 0.0

    @property
    def is_provable(self) -> bool:
        """Whether calm prices afterwards would prove it a split.

        Calm stocks do lose a third, or double, so such a move needs a traded value as evidence too.
        """
        if not (ratio := self.ratio) or not abs(self.move - np.log(ratio)) < _AT_RATIO * self.usual:
            return False
        is_rare = (ratio < 0.6 or ratio > 2.5) and abs(self.move) > _BEYOND_NEWS * self.usual
        return bool(is_rare or self.activity >= 0)

    def proves(self, aftermath: Vector) -> bool:
        """Return whether the moves that followed show it to be a split."""
        most = _QUIET_AFTER_RISE if self.move > 0 or self.activity >= 0 else _QUIET_AFTER_FALL
        return len(aftermath) >= AFTERMATH and _PINNED < self._aftershock_size(aftermath) < most

    def refutes(self, later: Vector) -> bool:
        """Return whether the moves that followed show it to be news."""
        return bool(len(later)) and self._aftershock_size(later) > _AFTERSHOCKS

    def reverses(self, factor: float) -> bool:
        """Return whether it undoes an earlier jump by `factor`, as in a partly adjusted history."""
        return bool(abs(self.move + np.log(factor)) < 2 * _NEAR_RATIO * self.usual)

    def _aftershock_size(self, later: Vector) -> float:
        """Return the mean size of the next few moves, as a multiple of the usual move."""
        return float(np.abs(later[:AFTERMATH]).mean() / self.usual)
