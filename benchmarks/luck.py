"""The tests of luck on simulated strategies: among equals, and with one that is truly better.

Usage: python benchmarks/luck.py
"""

import numpy as np
import pandas as pd

from schurfolio.analysis.statistics import overfitting
from schurfolio.analysis.statistics.criteria import CRITERIA
from schurfolio.analysis.statistics.significance import LEVEL, compare

DRAWS = 300


def strategies(
    random: np.random.Generator, rows: int, count: int, correlation: float
) -> np.ndarray:
    """Returns with a mean of 0 and a variance of 1, t(5) shocks, and a GARCH(0.05, 0.9) each."""
    shocks = random.standard_t(5, (rows, count + 1)) * 0.6**0.5
    returns = correlation**0.5 * shocks[:, :1] + (1 - correlation) ** 0.5 * shocks[:, 1:]
    variance = np.ones(count)
    for row in returns:
        row *= np.sqrt(variance)
        variance = 0.05 + 0.05 * row**2 + 0.9 * variance
    return returns


def sharpe_test(random: np.random.Generator, rows: int, count: int) -> list[float]:
    equals = strategies(random, rows, count, 0.9) + 0.5 / 252**0.5
    better = equals + 0.5 / 252**0.5 * (np.arange(count) == 1)
    alike, apart = (compare(pd.DataFrame(each), 0, of_ratio=True) for each in (equals, better))
    return [not alike["in_confidence_set"].all(), apart["p_value"][1] < LEVEL]


def picking(random: np.random.Generator, edge: float) -> list[float]:
    returns = strategies(random, 2520, 50, 0.5) + edge / 252**0.5 * (np.arange(50) == 1)
    chance = overfitting.probability_of_overfitting(returns, CRITERIA["sharpe"])
    return [chance, chance < 0.1, overfitting.deflated_sharpe(returns)[0] > 1 - LEVEL]


def main() -> None:
    random = np.random.default_rng(0)
    print("| strategies | rows | a star is lost among equals | an edge of 0.5 is found |")
    for count, rows in ((2, 250), (2, 2500), (15, 1000), (15, 2500)):
        size, power = np.mean([sharpe_test(random, rows, count) for _ in range(2 * DRAWS)], axis=0)
        print(f"| {count} | {rows:,} | {size:.1%} | {power:.0%} |", flush=True)
    print("\n| edge | mean probability of overfitting | under 0.1 | deflated ratio over 0.95 |")
    for edge in (0, 1, 1.5):
        chance, low, deflated = np.mean([picking(random, edge) for _ in range(DRAWS)], axis=0)
        print(f"| {edge} | {chance:.2f} | {low:.0%} | {deflated:.0%} |", flush=True)


if __name__ == "__main__":
    main()
