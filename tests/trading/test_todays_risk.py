"""What `weights` says of the risk that it proposes."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf


@pytest.mark.parametrize("estimator", ["oas", "adaptive"])
def test_contributions_are_eulers_and_sum_to_the_forecast(market, estimator):
    groups = {asset: asset[:-1] for asset in market.columns[1:]}
    book = sf.Constraints(groups=groups, max_weight=0.15, max_group_weight=0.25, max_holdings=11)
    made = sf.target_weights(market, estimator, "min-variance", constraints=book, allow_stale=True)
    C, w = made.covariance, made.weights[made.covariance.index]
    nudged = [(w + 1e-7 * w * unit) @ C @ (w + 1e-7 * w * unit) for unit in np.eye(len(w))]
    assert_allclose(
        made.risk["share"][w.index], (np.sqrt(nudged / (w @ C @ w)) - 1) / 1e-7, atol=1e-6
    )
    for table in (made.risk, made.group_risk):
        assert_allclose(table[["weight", "contribution", "share"]].sum(), [1, made.volatility, 1])
    assert made.binding["`max_weight=0.15`"] == w.index[w > 0.15 - 1e-9].tolist() != []
    full = {
        f"group {name} (at most 0.25)"
        for name, total in w.groupby(groups).sum().items()
        if total > 0.25 - 1e-9
    }
    assert {name for name in made.binding if name.startswith("group")} == full


def test_the_worst_days_and_months():
    prices = sf.simulated_market(assets=5, rows=400, complete=True)
    made = sf.target_weights(prices, "oas", "hrp", allow_stale=True)
    for span, closes in (("day", prices), ("month", prices.resample("ME").last())):
        assert_allclose(
            made.stress.loc[span, "return"], (closes.pct_change() @ made.weights).nsmallest(5)
        )


@pytest.mark.parametrize(
    "book",
    [
        sf.Constraints(long_only=False, budget=0, target_volatility=0.06),
        sf.Constraints(budget=(0, 3), target_volatility=0.5),
    ],
)
def test_orders_sell_short_and_borrow(market, book):
    account = sf.Account({"TECH2": 500}, 1e6)
    made = sf.target_weights(
        market,
        "oas",
        "max-return:signal=momentum",
        constraints=book,
        account=account,
        allow_stale=True,
    )
    orders = sf.plan_orders(made, account)
    assert orders.gap < 0.005 and (
        orders.cash < -1e5 if book.long_only else orders.weights.min() < -0.05
    )


def test_the_page_and_the_matrix(cli, market):
    hostile = "=<script>alert(1)</script>"
    market.rename(columns={"TECH2": hostile}).to_csv("p.csv")
    flags = (
        "weights",
        "p.csv",
        "-e",
        "oas",
        "-a",
        "equal",
        "--allow-stale",
        "--cash",
        1e5,
        "--lot-size",
        1,
        "--benchmark",
        "equal",
    )
    for _ in range(2):  # its own files are replaced
        assert cli(*flags, "--report", "r.html", "--covariance", "c.csv")[0] == 0
    page, matrix = (
        Path("r.html").read_text(),
        pd.read_csv("c.csv", index_col=0, float_precision="round_trip"),
    )
    assert hostile not in page and html.escape(hostile) in page and "http" not in page
    used = sf.target_weights(sf.load_prices("p.csv"), "oas", "equal", allow_stale=True).covariance
    assert (matrix.to_numpy() == used.to_numpy()).all() and f"'{hostile}" in matrix.index
    Path("r.html").write_text("mine")
    assert cli(*flags, "--report", "r.html")[0] == 2 and Path("r.html").read_text() == "mine"
