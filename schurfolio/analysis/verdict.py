"""A run in a few plain sentences."""

import numpy as np
import pandas as pd

from schurfolio.analysis.record import GIVEN, Strategy
from schurfolio.analysis.significance import LEAST_ROWS, LEVEL, SHORT_RUN
from schurfolio.data.calendar import show

_HEAVY_ROW = 0.1  # of a strategy's variance
_SWING = 0.02  # in a ratio of variances; any row can settle a near tie


def verdict(summary: pd.DataFrame, returns: pd.DataFrame, baseline: Strategy) -> str:
    """What won, what it costs to trade, and whether its lead is more than luck."""
    ranked = summary[summary["rank"].notna()]
    if ranked.empty:
        return "No strategy can be ranked. Each lacked an answer on some date, or lost everything."
    best = ranked.iloc[0]
    first = f"{label(ranked.index[0])} had " + "the least risk, at " * (len(ranked) > 1)
    first += f"{best['volatility']:.2%} volatility a year"
    if pd.notna(best["turnover"]):
        first += f", trading {best['turnover']:.0%} a rebalance"
        first += f" at a cost of {best['cost_drag']:.2%} a year"
    if len(ranked) == 1:
        return f"{first}. No other strategy was ranked, so there is nothing to compare it with."
    if len(returns) < LEAST_ROWS:
        return f"{first}. A run of {len(returns)} rows is too short to tell whether that is luck."

    rivals = int(ranked["in_confidence_set"].sum()) - 1
    company = (
        f"{rivals} of the {len(ranked) - 1} others cannot be told from it"
        if rivals
        else "it stands clear of every other"
    )
    sentences = [f"{first}.", f"{_against_baseline(best, baseline)}, and {company}."]
    if len(returns) < SHORT_RUN and rivals:
        sentences.append(f"A run of {len(returns)} rows is too short to tell all but large gaps.")
    return " ".join(sentences + _deciding_row(returns[ranked.index]))


def label(strategy: Strategy) -> str:
    return strategy[1] if strategy[0] == GIVEN else " with ".join(strategy)


def p_text(p_value: float, sign: bool = False) -> str:
    """Rounded down, so that one just under the level is not shown as the level."""
    return "< 0.001" if p_value < 0.001 else f"{'= ' * sign}{int(p_value * 1000) / 1000:.3f}"


def _against_baseline(best: pd.Series, baseline: Strategy) -> str:
    if best.name == baseline:
        return "It is the baseline"
    if pd.isna(best["p_value"]):
        return f"The baseline, {label(baseline)}, cannot be tested"
    luck = "is more than luck" if best["p_value"] < LEVEL else "may be luck"
    return (
        f"Its variance is {1 - best['variance_ratio']:.1%} below that of {label(baseline)}, "
        f"which {luck} (p {p_text(best['p_value'], sign=True)})"
    )


def _deciding_row(returns: pd.DataFrame) -> list[str]:
    """A sentence if the first column, the winner, would lose without one heavy row."""
    squares = (returns - returns.mean()).to_numpy() ** 2
    totals = squares.sum(axis=0)
    without = totals - squares * len(squares) / (len(squares) - 1)
    swing = totals / totals[0] - without / without[:, :1]
    decisive = (without < without[:, :1]) & (squares > _HEAVY_ROW * totals) & (swing > _SWING)
    if not decisive.any():
        return []
    row = np.where(decisive, squares / totals, 0).max(axis=1).argmax()
    leader, place = without[row].argmin(), 1 + np.sum(without[row] < without[row, 0])
    return [
        f"One day decides it: without {show(returns.index[row])}, "
        f"{label(returns.columns[leader])} would win, and {label(returns.columns[0])} would "
        f"rank {place} of {len(totals)}."
    ]
