"""This module chooses among estimators by their score on held-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schurfolio.errors import NoAnswerError, require_choice, require_number
from schurfolio.estimators.composite.base import Composite
from schurfolio.estimators.factors import Covariance
from schurfolio.estimators.scores import LOSSES, shared_blocks
from schurfolio.numerics.arrays import Matrix


@dataclass(eq=False)
class Select(Composite):
    """Picks from a pool by a score on the window's last rows, and refits the pick on them all.

    Parameters
    ----------
    pool
        A list of specs or estimators, or specs joined by "+".
    scoring
        A name in `scores.LOSSES`.
    holdout
        The share of the rows to score on, from 0.01 to 0.9.

    Attributes
    ----------
    pick_ : str
        The label of the chosen estimator.
    losses_ : dict
        Each candidate's loss by label; infinite if it had no answer.
    """

    pool: Any = "ledoit-wolf+schur-lw+nls+factor"
    scoring: str = "schur"
    holdout: float = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("scoring", self.scoring, LOSSES)
        require_number("holdout", self.holdout, 0.01, 0.9)

    def _given_parts(self) -> Any:
        return self.pool

    def estimate(self, returns: Matrix) -> Covariance:
        train, test = np.split(returns, [len(returns) - max(round(self.holdout * len(returns)), 1)])
        if len(train) < 2:
            raise NoAnswerError("Too few rows are left to fit on, once some are held out.")
        labels = shared_blocks(train)
        self.losses_: dict[str, float] = {}
        for name, candidate in self._parts.items():
            try:
                covariance = self._fitted_copy(candidate, train).covariance_
                self.losses_[name] = LOSSES[self.scoring](
                    covariance, test - train.mean(axis=0), labels
                )
            except NoAnswerError:
                self.losses_[name] = np.inf
        self.pick_ = min(self.losses_, key=self.losses_.__getitem__)
        if self.losses_[self.pick_] == np.inf:
            raise NoAnswerError(f"No estimator in the pool has a {self.scoring} score.")
        return self._delegate(self.pick_, returns)
