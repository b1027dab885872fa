"""This module defines what a run records, and how its strategies are named."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from schurfolio.analysis.explaining.books import Books
from schurfolio.errors import InputError, unknown
from schurfolio.numerics.arrays import Matrix

Strategy = tuple[Any, ...]  # the labels of its estimator, its allocator and any varied settings
GIVEN = "given"  # in the estimator's place, for weights that were decided elsewhere
LEVELS = ["estimator", "allocator"]


class Record(Protocol):
    """A record is the raw output of a run, whether just finished or read from its folder.

    The statistics, the saved files and the report are all derived from it.
    """

    @property
    def levels(self) -> list[str]:
        """The levels name a strategy's labels: `LEVELS`, and then the varied settings."""

    @property
    def strategies(self) -> list[Strategy]: ...
    @property
    def reasons(self) -> list[str]:
        """Each reason says why a strategy is not ranked. It is empty for one that is."""

    @property
    def notes(self) -> list[str]:
        """Each note is a sentence of caution, such as that a setting had no effect."""

    @property
    def decision_dates(self) -> pd.DatetimeIndex: ...
    @property
    def rebalances(self) -> dict[str, Matrix]:
        """Each array is by decision date and strategy, with NaN off a strategy's schedule."""

    @property
    def returns(self) -> pd.DataFrame: ...
    @property
    def references(self) -> dict[str, pd.DataFrame]:
        """These are the returns of any "benchmark", and of "cash" if its rate varies.

        A run in money adds its "values" after each day's flow, and any "flows" that were paid in
        or, if negative, out. Each table is laid out like `returns`.
        """

    @property
    def equal_returns(self) -> pd.Series | None:
        """These are the returns of equal weights in the eligible assets, if the run kept them."""

    @property
    def books(self) -> Books | None:
        """These say what each asset earned. A run that an earlier release saved has none."""

    @property
    def provenance(self) -> dict[str, Any]: ...
    def table(self, name: str) -> pd.DataFrame:
        """Return the table named "events", "audit", "estimates" or "spectra"."""

    def weights(self, strategy: Strategy) -> pd.DataFrame: ...


def strategy_index(strategies: Sequence[Strategy], levels: Sequence[str]) -> pd.MultiIndex:
    """Return an index of strategies whose levels keep the order given, without sorting."""
    columns = [*zip(*strategies, strict=True)]
    places = [{name: at for at, name in enumerate(dict.fromkeys(column))} for column in columns]
    codes = [[at[name] for name in column] for at, column in zip(places, columns, strict=True)]
    return pd.MultiIndex([[*at] for at in places], codes, names=levels, verify_integrity=False)


def are_given(strategies: Sequence[Strategy]) -> bool:
    """Return whether the run only kept books, for weights that were decided elsewhere."""
    return strategies[0][0] == GIVEN


def joined(strategy: Strategy, separator: str = " | ") -> str:
    """Return a strategy's name as files and flags spell it, as in "nls | hrp"."""
    return separator.join(map(str, strategy))


def label(strategy: Strategy, levels: Sequence[str] = ()) -> str:
    """Return a strategy's name for a sentence, as in "nls with hrp (window 60)".

    The varied settings are included only if `levels` is given to name them.
    """
    estimator, allocator, *values = strategy
    named = zip(levels[len(LEVELS) :], values, strict=False)
    varied = ", ".join(f"{name} {written(value)}" for name, value in named)
    text = allocator if estimator == GIVEN else f"{estimator} with {allocator}"
    return f"{text} ({varied})" if varied else text


def level_label(value: Any, otherwise: Any) -> Any:
    """Return the label of a setting's value in a sweep's index.

    Text, numbers, pairs and None have labels of their own. Anything else gets `otherwise`.
    """
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list) and len(value) == 2:
        return ":".join("" if side is None else str(side) for side in value)
    if value is None:
        return "none"
    return value if isinstance(value, int | float | str) else otherwise


def written(value: Any) -> str:
    """Return a setting's value as text, without needless digits."""
    if isinstance(value, list):  # a range
        return ":".join("" if side is None else written(side) for side in value)
    return f"{value:,.12g}" if isinstance(value, float) else str(value)


def find_strategy(name: Any, strategies: Sequence[Strategy]) -> Strategy:
    """Return the strategy that `name` gives as labels, or as one text such as "nls | hrp".

    In a sweep, the estimator and allocator alone stand for their first variant. One label will do
    if only one strategy has it.
    """
    for length in (None, len(LEVELS)):
        for strategy in strategies:
            labels = strategy[:length]
            if name in (
                labels,
                [*labels],
                *(joined(labels, separator) for separator in (" | ", *"| /+,")),
            ):
                return strategy
    if len(alone := [each for each in strategies if name in each[: len(LEVELS)]]) == 1:
        return alone[0]
    raise unknown("strategy", name, map(joined, strategies))


def strategy_from_labels(
    record: Record, in_order: Sequence[Any], by_level: Mapping[str, Any]
) -> Strategy:
    """Return the strategy with these labels. Each level takes one, by position or by name."""
    levels = record.levels
    given = dict(zip(levels, in_order, strict=False)) | dict(by_level)
    if given.keys() != {*levels} or len(in_order) + len(by_level) != len(levels):
        raise InputError(f"A strategy of this run is named by {', '.join(levels)}.")
    strategy = tuple(level_label(given[level], str(given[level])) for level in levels)
    for place, level in enumerate(levels):
        if strategy[place] not in (labels := [each[place] for each in record.strategies]):
            raise unknown(level, strategy[place], labels)
    return strategy
