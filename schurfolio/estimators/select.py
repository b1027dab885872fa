"""An estimator that lets held-out rows choose among others."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Matrix
from schurfolio.errors import NoAnswerError, require_choice, require_number
from schurfolio.estimators.base import Estimator, WindowEstimator
from schurfolio.estimators.scores import LOSSES, shared_blocks


@dataclass(eq=False)
class Select(WindowEstimator):
    """Picks from a pool by a score on the window's last rows, and refits the pick on them all.

    `pool` is a list of specs or objects, or names joined by "+". `pick_` and `losses_` record
    the choice.
    """

    pool: Any = "ledoit-wolf+schur-lw+nls+factor"
    scoring: str = "schur"
    holdout: float = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("scoring", self.scoring, LOSSES)
        require_number("holdout", self.holdout, 0.01, 0.9)
        self._candidates()

    @property
    def is_plain(self) -> bool:
        return isinstance(self.pool, str) and "py:" not in self.pool

    def _candidates(self) -> dict[str, Estimator]:
        from schurfolio.estimators import ESTIMATORS  # which lists this class too

        pool = self.pool.split("+") if isinstance(self.pool, str) else self.pool
        return copy.deepcopy(ESTIMATORS.resolve(pool))

    def estimate(self, returns: Matrix) -> Matrix:
        train, test = np.split(returns, [len(returns) - max(round(self.holdout * len(returns)), 1)])
        if len(train) < 2:
            raise NoAnswerError("Too few rows are left to fit on, once some are held out.")
        candidates, labels = self._candidates(), shared_blocks(train)
        named = pd.DataFrame(returns, columns=self.feature_names_in_, copy=False)
        self.losses_: dict[str, float] = {}
        for name, candidate in candidates.items():
            try:
                covariance = candidate.fit(named[: len(train)]).covariance_
                self.losses_[name] = LOSSES[self.scoring](
                    covariance, test - train.mean(axis=0), labels
                )
            except NoAnswerError:
                self.losses_[name] = np.inf
        self.pick_ = min(self.losses_, key=self.losses_.__getitem__)
        if self.losses_[self.pick_] == np.inf:
            raise NoAnswerError(f"No estimator in the pool has a {self.scoring} score.")
        return candidates[self.pick_].fit(named).covariance_
