"""What a run recorded, whether it has just finished or was read from its folder."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from schurfolio.errors import InputError, unknown
from schurfolio.numerics.arrays import Matrix

Strategy = tuple[Any, ...]  # the labels of its estimator, its allocator and any varied settings
GIVEN = "given"  # in the estimator's place, for weights that were decided elsewhere
LEVELS = ["estimator", "allocator"]


class Record(Protocol):
    """Statistics, files and the report are all derived from these."""

    @property
    def levels(self) -> list[str]:
        """`LEVELS`, and then the varied settings."""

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
        """Figures by decision date and strategy; NaN on a date that is not the strategy's own."""

    @property
    def returns(self) -> pd.DataFrame: ...
    @property
    def references(self) -> dict[str, pd.DataFrame]:
        """Laid out like `returns`: those of any "benchmark", and of "cash" if its rate varies."""

    @property
    def equal_returns(self) -> pd.Series | None:
        """Those of equal weights in the eligible assets; None if the run did not keep them."""

    @property
    def provenance(self) -> dict[str, Any]: ...
    def table(self, name: str) -> pd.DataFrame:
        """events, audit, estimates or spectra."""

    def weights(self, strategy: Strategy) -> pd.DataFrame: ...


def strategy_index(strategies: Sequence[Strategy], levels: Sequence[str]) -> pd.MultiIndex:
    """With each level's labels in the order given, which also spares pandas sorting them."""
    columns = [*zip(*strategies, strict=True)]
    places = [{name: at for at, name in enumerate(dict.fromkeys(column))} for column in columns]
    codes = [[at[name] for name in column] for at, column in zip(places, columns, strict=True)]
    return pd.MultiIndex([[*at] for at in places], codes, names=levels, verify_integrity=False)


def are_given(strategies: Sequence[Strategy]) -> bool:
    """Whether a run only kept books, for weights that were decided elsewhere."""
    return strategies[0][0] == GIVEN


def joined(strategy: Strategy, joint: str = " | ") -> str:
    """As files and flags name it."""
    return joint.join(map(str, strategy))


def label(strategy: Strategy, levels: Sequence[str] = ()) -> str:
    """As a sentence names it. `levels` name its varied settings."""
    estimator, allocator, *values = strategy
    named = zip(levels[len(LEVELS) :], values, strict=False)
    varied = ", ".join(f"{name} {written(value)}" for name, value in named)
    text = allocator if estimator == GIVEN else f"{estimator} with {allocator}"
    return f"{text} ({varied})" if varied else text


def level_label(value: Any, otherwise: Any) -> Any:
    """What a setting's value is called in a sweep's index, if it is a word, a number or a pair."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list) and len(value) == 2:
        return ":".join("" if side is None else str(side) for side in value)
    if value is None:
        return "none"
    return value if isinstance(value, int | float | str) else otherwise


def written(value: Any) -> str:
    """A setting's value, without needless digits."""
    if isinstance(value, list):  # a range
        return ":".join("" if side is None else written(side) for side in value)
    return f"{value:,.12g}" if isinstance(value, float) else str(value)


def find_strategy(name: Any, strategies: Sequence[Strategy]) -> Strategy:
    """From its labels, or from them in one text, as in "nls | hrp".

    In a sweep, the estimator and allocator alone stand for their first variant.
    """
    for length in (None, len(LEVELS)):
        for strategy in strategies:
            labels = strategy[:length]
            if name in (labels, [*labels], *(joined(labels, joint) for joint in (" | ", *"| /+,"))):
                return strategy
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
