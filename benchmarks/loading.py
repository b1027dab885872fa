"""Reading a large wide CSV beside `pandas.read_csv`, and opening a full cache.

Usage: python benchmarks/loading.py
"""

import tempfile
from pathlib import Path

import pandas as pd
from timing import race

import schurfolio as sf
from schurfolio.data.providers import cache


def main(folder: Path) -> None:
    prices = sf.simulated_market(assets=2000, rows=5000)
    path = folder / "wide.csv"
    prices.round(4).to_csv(path)
    ours, peer = race(
        lambda: sf.load_prices(path),
        lambda: pd.read_csv(path, index_col=0, parse_dates=True),
        rounds=5,
    )
    print(f"CSV of 2,000 by 5,000: {ours:.2f} s, {ours / peer:.2f} times pandas' {peer:.2f} s")

    span = prices.index[0], prices.index[-1] + pd.Timedelta(days=1)
    for symbol in prices.columns[:500]:
        bars = pd.DataFrame({"close": prices[symbol], "traded": 1e6 * prices[symbol]}).dropna()
        history = cache.History(bars, (span,), "USD", "America/New_York")
        cache.write(cache.entry(folder, "yahoo", "1d", symbol), history)
    source = f"yahoo:{','.join(prices.columns[:500])}"
    (opened,) = race(lambda: sf.load_prices(source, offline=True, cache=folder))
    print(f"500 cached assets of 5,000 rows: {opened:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
