"""A finished run keeps its books again on request, this time with their trails."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from schurfolio.accounting.trail import Trail
from schurfolio.analysis.explaining.books import Characteristics
from schurfolio.analysis.record import GIVEN, Strategy
from schurfolio.backtest.recording.events import StrategyRecord
from schurfolio.backtest.running_book import keep_books

_LONGEST_STEP = 21  # rows, after which the factors are renewed even without a decision


class KeptBooks:
    """These are the `Books` of a live run."""

    def __init__(self, records: Mapping[Strategy, StrategyRecord]) -> None:
        self._strategies, self._records = [*records], [*records.values()]
        self._prices: dict[object, pd.DataFrame] = {}
        self._benchmarks: dict[object, Trail | None] = {}

    @cached_property
    def characteristics(self) -> Characteristics:
        """The first variant's eligible assets and exposures, which all the strategies go by."""
        study = self._records[0].study
        ends = np.append(study.rows, len(study.market.dates))
        rows = np.concatenate([np.arange(*span, _LONGEST_STEP) for span in pairwise(ends)])
        exposures = {name: table.on(rows) for name, table in study.inputs.exposures.items()}
        return Characteristics(rows, study.eligible_masks(rows), exposures)

    def prices(self, place: int) -> pd.DataFrame:
        market = self._records[place].study.market
        if market not in self._prices:
            self._prices[market] = pd.DataFrame(
                market.book_prices, market.dates, market.columns, copy=False
            )
        return self._prices[market]

    def trail(self, place: int) -> Trail:
        study, decisions, ledger = self._records[place]
        is_given = self._strategies[place][0] == GIVEN
        trail = ledger.trail or keep_books(study, decisions, is_given, keeps_trail=True).trail
        assert trail is not None
        return trail

    def benchmark_trail(self, place: int) -> Trail | None:
        study = self._records[place].study
        if (benchmark := study.benchmark) is None or benchmark.column is not None:
            return None
        if (key := (benchmark, study.settings.lag)) not in self._benchmarks:
            self._benchmarks[key] = study.cost_free_ledger(benchmark.table, keeps_trail=True).trail
        return self._benchmarks[key]
