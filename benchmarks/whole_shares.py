"""A monthly backtest of 100 assets over ten years in whole shares, beside bt. One thread.

Usage: python benchmarks/whole_shares.py [PRICES]
"""

import bt
import pandas as pd
from threadpoolctl import threadpool_limits
from timing import prices_from_arguments, race

import schurfolio as sf

CAPITAL, DEPOSIT, COST = 1e6, 5000, 5e-4


def ours(prices: pd.DataFrame, weights: pd.DataFrame) -> float:
    result = sf.simulate(
        prices, weights, capital=CAPITAL, flows=DEPOSIT, whole_shares=True, lag=0,
        cost_bps=1e4 * COST,
    )  # fmt: skip
    return float(result.values.iloc[-1].item())


def theirs(prices: pd.DataFrame, weights: pd.DataFrame) -> float:
    steps = [bt.algos.WeighTarget(weights), bt.algos.CapitalFlow(DEPOSIT), bt.algos.Rebalance()]
    test = bt.Backtest(
        bt.Strategy("given", steps), prices, initial_capital=CAPITAL, integer_positions=True,
        commissions=lambda quantity, price: COST * abs(quantity) * price,
    )  # fmt: skip
    test.run()
    return float(test.strategy.values.iloc[-1])


def main() -> None:
    prices = prices_from_arguments().iloc[-2521:, :100].rename(columns=str)
    inverse = 1 / prices.pct_change().rolling(63, 2).std()[2::21]
    weights = inverse.div(inverse.sum(axis=1), axis=0)
    agreement = ours(prices, weights) / theirs(prices, weights)
    mine, peers = race(lambda: ours(prices, weights), lambda: theirs(prices, weights))
    print("| ours, ms | bt, ms | ratio | final value over bt's |\n|---|---|---|---|")
    print(f"| {1e3 * mine:.0f} | {1e3 * peers:.0f} | {peers / mine:.1f} | {agreement:.4f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
