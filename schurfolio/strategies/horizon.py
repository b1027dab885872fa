"""The horizon is the number of rows that a book takes to reach its aim, at its own rate of trading.

A trade's cost is spread over the horizon, and a signal is discounted by what it loses in that time.
A longer horizon makes trading look cheaper, which shortens the horizon, so it finds its own level.
"""

import numpy as np

from schurfolio.numerics.arrays import Vector

_START = 21.0  # rows, until the book has traded
_HALF_LIFE = 63  # rows, of the memory of distances and trades
_LONGEST = 100_000.0  # rows, which keeps it finite for a book that never trades
_ARRIVED = 1e-9  # a distance from the aim that is only rounding


class Horizon:
    """This class follows a book's trading, and gives the horizon for its next decision.

    Parameters
    ----------
    interval
        The rows between decisions. No horizon is shorter.
    fixed
        The rows that the user chose as the horizon, or None to measure it.
    """

    def __init__(self, interval: float, fixed: float | None = None) -> None:
        self.interval, self.is_measured = interval, fixed is None
        self._fixed, self._arrival = fixed, max(_START, interval)
        self._distance: float | None = None

    @property
    def rows(self) -> float:
        """The horizon: the rows to reach the aim, and then those until the next decision.

        Without the second part, a book that rebalances monthly and reaches its aim at once would
        count a three-day signal in full, and hold it for a month.
        """
        if self._fixed is not None:
            return max(self._fixed, self.interval)
        return self._arrival + self.interval - 1

    def observe(self, held: Vector, aim: Vector, chosen: Vector) -> None:
        """Learn from a decision, which went from `held` to `chosen` on its way to the `aim`.

        The time to reach the aim is the mean distance to it, over the mean amount traded a row.
        """
        distance, traded = float(np.abs(aim - held).sum()), float(np.abs(chosen - held).sum())
        if distance < _ARRIVED:  # such a date says nothing of how long a trade takes
            return
        kept = 0.5 ** (self.interval / _HALF_LIFE)
        earlier = self._distance or distance
        self._distance = kept * earlier + (1 - kept) * distance
        speed = kept * earlier / self._arrival + (1 - kept) * traded / self.interval
        self._arrival = min(max(self._distance / speed, self.interval), _LONGEST)
