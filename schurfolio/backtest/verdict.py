"""A run in two plain sentences."""

import pandas as pd

from schurfolio.backtest.record import Strategy
from schurfolio.backtest.significance import LEVEL


def verdict(summary: pd.DataFrame, baseline: Strategy) -> str:
    ranked = summary[summary["rank"].notna()]
    if ranked.empty:
        return "No strategy can be ranked. Each lacked an answer on some date, or lost everything."
    best, winner = ranked.iloc[0], " with ".join(ranked.index[0])
    first = f"{winner} had " + "the least risk, at " * (len(ranked) > 1)
    first += f"{best['volatility']:.2%} volatility a year"
    if pd.notna(best["turnover"]):
        first += f", trading {best['turnover']:.0%} a rebalance"
        first += f" at a cost of {best['cost_drag']:.2%} a year"
    if len(ranked) == 1:
        return f"{first}. No other strategy was ranked, so there is nothing to compare it with."

    rivals = int(ranked["in_confidence_set"].sum()) - 1
    company = (
        f"{rivals} of the {len(ranked) - 1} others cannot be told from it"
        if rivals
        else "it stands clear of every other"
    )
    if ranked.index[0] == baseline:
        return f"{first}. It is the baseline, and {company}."
    if pd.isna(best["p_value"]):
        return (
            f"{first}. There are too few rows, or no sound baseline, to say whether that is luck."
        )
    luck = "is more than luck" if best["p_value"] < LEVEL else "may be luck"
    # The two tests can disagree near the line, and the sentence must not read as a contradiction.
    alone_by_luck = not rivals and best["p_value"] >= LEVEL
    company = "though it is alone in the confidence set" if alone_by_luck else f"and {company}"
    gain = f"{1 - best['variance_ratio']:.1%} below that of {' with '.join(baseline)}"
    p_value = p_text(best["p_value"], sign=True)
    return f"{first}. Its variance is {gain}, which {luck} (p {p_value}), {company}."


def p_text(p_value: float, sign: bool = False) -> str:
    return "< 0.001" if p_value < 0.001 else f"{'= ' * sign}{p_value:.3f}"
