"""Three accounts, run for two years from their own orders, each beside its backtest.

Each is driven through the command line, as a scheduled job would drive it. Orders are filled at
their own prices, so the backtest has no lag. A run that is refused is tried again on the next row.
A delisted holding is paid out at its last price, as the backtest takes it to be.

Usage: python benchmarks/accounts.py FOLDER_OF_RAW_PRICES
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import schurfolio as sf
from schurfolio.cli.main import main


class Case(NamedTuple):
    file: str
    first: str
    last: str
    cash: float
    band: float | None = None
    withdrawal: float = 0.0  # each month


CASES = [
    Case("us_2000_2012_all", "2007-07-01", "2009-06-30", 250_000),
    Case("etfs", "2019-01-01", "2020-12-31", 250_000, band=0.02, withdrawal=1000),
    Case("crypto_spot_all", "2022-02-01", "2023-12-29", 20_000),
]


def replay(case: Case, source: Path, folder: Path) -> None:
    prices = sf.load_prices(source)[: case.last]
    limits = sf.Constraints(max_weight="auto", no_trade_band=case.band)
    scheduled = prices[case.first :].index.to_series().groupby(pd.Grouper(freq="MS")).first()
    start = prices.index.get_loc(scheduled.iloc[0]) - 252
    flags = ["--no-trade-band", str(case.band)] if case.band else []
    first = str(prices.index[start].date())
    result = sf.walk_forward(prices[first:], "adaptive", "min-variance", constraints=limits, lag=0)

    holdings, orders = folder / "holdings.csv", folder / "orders.csv"
    units, cash, marks = pd.Series(0.0, prices.columns), case.cash, prices.ffill().fillna(0)
    returns, before, traded, due = {}, case.cash, 0, False
    for date in prices[scheduled.iloc[0] :].index:
        ended = units.ne(0) & prices[:date][-10:].isna().all()
        cash, units = cash + units[ended] @ marks.loc[date, ended], units.mask(ended, 0)
        value = cash + units @ marks.loc[date]
        returns[date], before = value / before - 1, value
        if not (due := due or date in {*scheduled}):
            continue
        leave = case.withdrawal * units.any()
        rows = pd.concat([units[units != 0], pd.Series({"Cash": cash})])
        rows.rename_axis("asset").rename("quantity").to_csv(holdings)
        command = ["weights", str(source), "--start", first, "--as-of", str(date.date()), *flags]
        command += ["--holdings", str(holdings), "--orders", str(orders), "--if-due"]
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(said := io.StringIO()),
        ):
            code = main([*command, "--leave-cash", str(leave)])
        if code:
            print(f"  {date.date()}: {said.getvalue().splitlines()[-1][:150]}")
            continue
        table = pd.read_csv(orders, index_col="asset", dtype={"asset": str}, keep_default_na=False)
        signed = table["quantity"] * np.where(table["side"] == "buy", 1, -1)
        units = units.add(signed, fill_value=0).round(10)
        cash -= signed @ table["price"] + table["cost"].sum() + leave
        assert cash > -1e-4, (date, cash)
        before, traded, due = before - leave, traded + bool(len(table)), False

    live, tested = pd.Series(returns)[1:], result.returns.iloc[:, 0]
    growth = [(1 + each).prod() - 1 for each in (live, tested)]
    error = (live - tested).std() * np.sqrt(sf.data.periods_per_year(prices.index))
    print(
        f"{case.file}: the account returned {growth[0]:.2%} and its backtest {growth[1]:.2%}, with "
        f"a tracking error of {error:.2%}. They traded on {traded} and "
        f"{1 + (result.by_date('turnover') > 0).sum().item()} of {len(scheduled)} dates."
    )


if __name__ == "__main__":
    for each in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            replay(each, Path(sys.argv[1]) / f"{each.file}.parquet", Path(scratch))
