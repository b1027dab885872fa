"""The page and the terminal show a signal's tables under these headings, in these forms."""

from collections.abc import Callable
from typing import TypeAlias

import pandas as pd

from schurfolio.backtest.vetting.evidence import Evidence

Forms: TypeAlias = dict[str, tuple[str, Callable[[float], str]]]
BY_HORIZON: Forms = {
    "mean": ("Rank IC", "{:z.3f}".format),
    "t": ("t", "{:z.1f}".format),
    "usable": ("IC to use", "{:z.3f}".format),
    "turnover": ("Turnover", "{:.0%}".format),
    "gross": ("Spread a year", "{:z.1%}".format),
    "after_costs": ("After costs", "{:z.1%}".format),
    "spread_t": ("Its t", "{:z.1f}".format),
}
DECAY: Forms = {
    "ic": ("IC with one row's return", "{:z.4f}".format),
    "spread": ("Spread a year", "{:z.1%}".format),
}


def by_horizon(evidence: Evidence) -> pd.DataFrame:
    """Return the figures that go by horizon, as one table."""
    spread = evidence.spread.rename(columns={"t": "spread_t"})
    return evidence.ic.join([evidence.turnover, spread])


def in_rows(horizon: int) -> str:
    """Return a horizon in words, such as "5 rows"."""
    return f"{horizon} row{'s' * (horizon > 1)}"
