import csv
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import schurfolio as sf
from schurfolio.cli.main import main
from schurfolio.estimators import ESTIMATORS

# These need more than a covariance, so they are held to the contracts in a backtest alone.
NEED_MORE = ("fixed", "min-cvar", "min-tracking-error", "mean-variance", "max-return", "max-sharpe")
OF_RISK_ALONE = [name for name in sf.strategies.ALLOCATORS.classes if name not in NEED_MORE]
SHARED = Path(__file__).parents[2] / "shared" / "data"
# The estimators that need no finer bars. test_intraday.py holds the rest to the same contracts.
ROW_ESTIMATORS = [name for name, maker in ESTIMATORS.classes.items() if not maker().reads_bars]


@pytest.fixture(scope="session")
def shared():
    """Real prices, which belong to their vendors and so live outside the repository."""
    if not SHARED.is_dir():
        required = os.environ.get("CI") and not os.environ.get("SCHURFOLIO_WITHOUT_REAL_PRICES")
        stop = pytest.fail if required else pytest.skip
        stop("needs real market data in ../shared/data, beside the checkout")
    return SHARED


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """The tests run in parallel already, and threads that spin for a busy core slow them all."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCHURFOLIO_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def internet(tmp_path, monkeypatch):
    from canned import Internet

    made = Internet()
    made.install(monkeypatch.setattr, tmp_path / "yfinance")
    return made


@pytest.fixture
def fetch(cli):
    """Runs `schurfolio fetch`, which must succeed; gives the prices written and stderr."""

    def run(*arguments):
        code, _, err = cli("fetch", *arguments, "--out", "fetched.parquet")
        assert code == 0, err
        return pd.read_parquet("fetched.parquet"), err

    return run


def assert_same_prices(actual, expected, rtol=1e-12):
    assert actual.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(actual, expected, rtol=rtol)


@pytest.fixture
def market():
    """Small and ragged: a listing, a delisting, a halt and scattered missing prices."""
    prices = sf.simulated_market(assets=12, rows=420, seed=3)
    prices.iloc[200:204, 4] = np.nan
    prices.iloc[30::47, 7] = np.nan
    return prices


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder; gives the exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


def fill(account, orders):
    """The account once a table of orders is filled at its own prices and costs."""
    holdings, cash = dict(account.holdings), account.cash
    for order in getattr(orders, "table", orders).itertuples():
        signed = order.quantity * (1 if order.side == "buy" else -1)
        holdings[order.asset] = round(holdings.get(order.asset, 0) + signed, 10)
        cash -= signed * order.price + order.cost
    return sf.Account({asset: units for asset, units in holdings.items() if units}, cash)


def as_bars(returns, **labels):
    """Four rows to a day."""
    return pd.DataFrame(returns, pd.date_range("2020", periods=len(returns), freq="6h"), **labels)


def panel(**columns):
    table = pd.DataFrame(columns, dtype=float)
    return table.set_axis(pd.bdate_range("2024-01-01", periods=len(table), name="date"))


def factor_returns(rows, assets, seed=0):
    random = np.random.default_rng(seed)
    common = random.standard_normal((rows, 3)) @ random.normal(0.5, 0.5, (3, assets))
    own = random.standard_normal((rows, assets)) * random.uniform(0.5, 2, assets)
    return 0.01 * (common + own)


def random_covariance(assets, seed=0):
    return np.atleast_2d(np.cov(factor_returns(3 * assets + 5, assets, seed), rowvar=False))


def resaved(content):
    """The same table, with other separators, number styles, titles and line ends."""
    rows = [*csv.reader(content.splitlines())]
    for separator, comma in ((";", True), ("\t", False), ("|", False)):
        lines = [
            separator.join(
                cell.translate({44: 46, 46: 44}) if comma and re.fullmatch(r"\$?-?[\d,.]+", cell) and cell.count(".") < 2 else cell
                for cell in row
            )
            for row in rows
        ]  # fmt: skip
        yield "\r\n".join([f"My export{separator}of 2024", "", *lines, "", "Made by us"])
