"""What a run recorded, whether it has just finished or was read from its folder."""

from typing import Any, Protocol

import pandas as pd

from schurfolio.arrays import Matrix

Strategy = tuple[str, str]  # the labels of its estimator and its allocator
GIVEN = "given"  # in the estimator's place, for weights that were decided elsewhere
LEVELS = ["estimator", "allocator"]
REBALANCE_FIGURES = (
    "available", "turnover", "cost", "forecast", "realised", "leverage", "effective_holdings",
)  # fmt: skip


class Record(Protocol):
    """Statistics, files and the report are all derived from these."""

    @property
    def strategies(self) -> list[Strategy]: ...
    @property
    def reasons(self) -> list[str]:
        """Why each strategy is not ranked; empty if it is."""

    @property
    def notes(self) -> list[str]:
        """Settings that had no effect."""

    @property
    def decision_dates(self) -> pd.DatetimeIndex: ...
    @property
    def rebalances(self) -> dict[str, Matrix]:
        """Each of `REBALANCE_FIGURES`, by decision date and strategy."""

    @property
    def returns(self) -> pd.DataFrame: ...
    @property
    def provenance(self) -> dict[str, Any]: ...
    def table(self, name: str) -> pd.DataFrame:
        """events, audit, estimates or spectra."""

    def weights(self, strategy: Strategy) -> pd.DataFrame: ...
