"""What a run knows about one strategy."""

from typing import NamedTuple

from schurfolio.backtest.books import Ledger
from schurfolio.backtest.decisions import Decisions

Strategy = tuple[str, str]  # the labels of its estimator and its allocator
LEVELS = ["estimator", "allocator"]


class Record(NamedTuple):
    decisions: Decisions
    ledger: Ledger
