import json
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROW_ESTIMATORS, panel
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.data import Lot, load_bounds, load_groups, load_holdings
from schurfolio.trading.files import round_weights

QUICK = ("-e", "oas", "--window", 60, "--allow-stale")


def read_weights(path):
    return pd.read_csv(path, index_col="asset")["weight"]


@pytest.mark.parametrize("estimator", ROW_ESTIMATORS)
@pytest.mark.parametrize(
    "flags", [(), ("--long-short", "--turnover-penalty", 0.003)], ids=["plain", "by book"]
)
def test_weights_as_of_a_date_are_the_backtests(cli, market, estimator, flags):
    market.to_parquet("p.parquet")
    strategy = ("p.parquet", "-e", estimator, "-a", "schur", "--window", 60, *flags)
    assert cli("run", *strategy, "--out", "run", "--no-report")[0] == 0
    tested = pd.read_csv(next(Path("run/weights").iterdir()), index_col=["date", "asset"])["weight"]
    for date in tested.index.unique("date")[[0, 7, 11, -1]]:
        assert cli("weights", *strategy, "--as-of", date, "--out", "w.csv")[0] == 0
        assert read_weights("w.csv").sub(tested[date], fill_value=0).abs().max() < 1e-9


@pytest.mark.parametrize("estimator", ROW_ESTIMATORS)
def test_the_same_on_real_ragged_prices(shared, estimator):
    prices = sf.load_prices(shared / "raw" / "crypto_spot_all.parquet").iloc[:, ::4]
    tested = sf.walk_forward(prices, estimator, "schur").weights(estimator, "schur")
    today = sf.target_weights(prices, estimator, "schur", as_of=tested.index[-3])
    assert_allclose(today.weights, tested.iloc[-3], atol=1e-9, rtol=0)


def test_written_weights_sum_exactly_and_carry_no_dust():
    thirds = round_weights(pd.Series([1 / 3] * 3 + [1e-15]), decimals=4)
    assert sorted(map(str, thirds)) == ["0.3333", "0.3333", "0.3334"]
    random = np.random.default_rng(0)
    for decimals in (2, 6, 10, 14):
        weights = pd.Series(random.normal(1, 3, 300))
        weights *= 0.75 / weights.sum()
        written = round_weights(weights, decimals)
        assert sum(written) == Decimal("0.75")
        assert weights.sub(written.astype(float), fill_value=0).abs().max() <= 1.1 * 10.0**-decimals


def test_json_records_what_reproduces_it(cli, market):
    market.to_csv("p.csv")
    code, out, _ = cli("weights", "p.csv", *QUICK, "--target-volatility", 0.05, "--out", "w.json")
    written = json.loads(Path("w.json").read_text(), parse_float=Decimal)
    assert code == 0 and "forecast volatility 5.00%" in out
    assert sum(written["weights"].values()) + written["cash"] == 1 and written["cash"] > 0
    assert (written["format_version"], written["settings"]["window"]) == (1, 60)
    assert written["data"]["last_date"] == written["date"] == str(market.index[-1].date())
    assert len(written["data"]["sha256"]) == 64
    assert cli("weights", "p.csv", *QUICK, "--out", "w.json")[0] == 0


@pytest.mark.parametrize(
    ("frequency", "fresh", "stale"), [("B", 1, 7), ("D", 2, 4), ("7D", 10, 20)]
)
def test_prices_that_are_out_of_date_are_refused(cli, market, frequency, fresh, stale):
    for age, expected in ((fresh, 0), (stale, 2)):
        end = pd.Timestamp.now("UTC").tz_localize(None).normalize() - pd.Timedelta(days=age)
        market.set_axis(pd.date_range(end=end, periods=420, freq=frequency)).to_csv("p.csv")
        code, _, err = cli("weights", "p.csv", "--window", 60)
        assert code == expected
    assert "out of date" in err and "--allow-stale" in err


def test_no_answer_leaves_the_earlier_file_whole(cli, market):
    market.assign(TWIN=market["FUEL1"]).to_csv("p.csv")
    cli("weights", "p.csv", *QUICK, "--out", "w.csv")
    earlier = Path("w.csv").read_bytes()
    code, _, err = cli("weights", "p.csv", "-e", "sample", "--allow-stale", "--out", "w.csv")
    assert code == 1 and "FUEL1 and TWIN" in err
    assert Path("w.csv").read_bytes() == earlier
    assert cli("weights", "p.csv", *QUICK, "--out", "p.csv")[0] == 2


def orders_for(weights, prices, holdings, cash, lots=None, **settings):
    table = panel(**{name: [price * 0.9, price * 1.1, price] for name, price in prices.items()})
    targets = sf.target_weights(
        table, "oas", "equal", window=2, allow_stale=True, **{"cost_bps": 0} | settings
    )
    targets = replace(targets, weights=pd.Series(weights, table.columns, dtype=float))
    return sf.plan_orders(targets, sf.Account(holdings, cash), lots)


def listed(orders):
    return orders.table[["asset", "side", "quantity"]].to_numpy().tolist()


def test_known_orders():
    assert listed(orders_for([1], {"A": 100}, {}, 100)) == [["A", "buy", 1]]
    assert listed(orders_for([1], {"A": 100}, {}, 1000, cost_bps=1)) == [["A", "buy", 9]]
    assert listed(orders_for([1 / 3], {"A": 61234.56}, {"A": 0.3}, 0, Lot(0.00001))) == [
        ["A", "sell", 0.2]
    ]
    swap = orders_for([0, 1], {"A": 10, "B": 7}, {"A": 150.5}, 0, 100)
    assert listed(swap) == [["A", "sell", 150.5], ["B", "buy", 200]]
    assert (swap.cash, swap.gap) == (105, pytest.approx(105 / 1505))
    assert listed(orders_for([0.991, 0.009], {"A": 1, "B": 1}, {}, 1000, Lot(1, 0, 10))) == [
        ["A", "buy", 991]
    ]


def test_orders_never_overspend_or_oversell():
    random = np.random.default_rng(0)
    for _ in range(150):
        names = [f"A{i}" for i in range(random.integers(1, 9))]
        prices = pd.Series(10 ** random.uniform(-3, 4, len(names)), names).round(4)
        held = (
            random.uniform(0, 3000, len(names)) / prices * (random.random(len(names)) < 0.6)
        ).round(3)
        target = random.dirichlet(np.ones(len(names))) * (random.random(len(names)) < 0.8)
        target *= random.choice([1, 0.7]) / max(target.sum(), 1e-9)
        cash, bps = random.choice([0.01, 50, 9000]), random.choice([0, 5, 80])
        lot = Lot(random.choice([1e-5, 1, 100]), random.choice([0, 2]), random.choice([0, 25]))
        try:
            orders = orders_for(target, prices, held, cash, lot, cost_bps=bps)
        except sf.InputError as error:
            assert "away from its targets" in str(error) and (lot != Lot(1e-5) or cash < 1)
            continue

        assert orders.table["side"].tolist() == sorted(orders.table["side"], reverse=True)
        left = Decimal(str(cash))
        for asset, side, quantity, price, *_ in orders.table.itertuples(index=False):
            amount = Decimal(str(quantity)) * Decimal(str(price))
            left += (amount if side == "sell" else -amount) - amount * int(bps) / 10_000
            assert left >= 0
            assert side == "buy" or quantity <= held[asset]
            assert Decimal(str(quantity)) % Decimal(str(lot.step)) == 0
            assert quantity >= lot.least_amount and amount >= int(lot.least_value)
        assert orders.cash == pytest.approx(float(left), abs=1e-9)
        if lot == Lot(1e-5) and cash > 1:
            assert orders.gap < 0.01


def test_shorts_are_opened_and_covered():
    orders = orders_for([1.5, -0.5, 0], {"A": 10, "B": 20, "C": 5}, {"C": -40}, 1200)
    assert listed(orders) == [["B", "sell", 25], ["A", "buy", 150], ["C", "buy", 40]]


def test_holdings_to_orders(cli, market):
    market.iloc[-1, 1] = np.nan
    market.to_csv("p.csv")
    Path("h.csv").write_text("My account\nQty;Symbol\n10;fuel1\n1.000,5;GOLD\n\n5;FUEL1\n3;BANK1\n")
    flags = ("--holdings", "h.csv", "--cash", 50_000, "--orders", "o.csv", "--bounds", "FUEL1=:0")
    code, out, err = cli("weights", "p.csv", *QUICK, *flags)
    assert code == 0 and "Gap between the rounded book and the target" in out
    assert "universe, and left alone: GOLD" in err and "day, and left alone: BANK1" in err
    lines = Path("o.csv").read_text().splitlines()
    assert lines[0].startswith("asset,side,quantity,price") and lines[1].startswith(
        "FUEL1,sell,15,"
    )
    assert not any(name in "".join(lines) for name in ("GOLD", "BANK1"))


def test_turnover_is_measured_from_real_holdings(market):
    account = sf.Account({"FUEL1": 10})
    book = sf.Constraints(max_turnover=0.2)
    targets = sf.target_weights(market, account=account, constraints=book, allow_stale=True)
    assert targets.weights["FUEL1"] == pytest.approx(0.9)


def test_prices_made_from_returns_size_no_orders(cli, market):
    market.pct_change().to_csv("r.csv")
    code, _, err = cli("weights", "r.csv", "--returns", *QUICK, "--cash", 100)
    assert code == 2 and "compounded from returns" in err


def test_an_exchanges_own_lots(internet, cli):
    for base in ("BTC", "ETH", "SOL"):
        internet.coin(base, "2024-01-01")
    Path("h.csv").write_text("asset,quantity\nBTC,9.87654\n")
    command = (
        "weights",
        "binance:BTC/USDT,ETH/USDT,SOL/USDT",
        "-a",
        "equal",
        "--window",
        60,
        "--holdings",
        "h.csv",
    )
    assert cli(*command, "--bounds", "SOL/USDT=:0.005", "--orders", "o.csv")[0] == 0
    orders = pd.read_csv("o.csv", dtype=str)
    assert orders["asset"].tolist() == ["BTC/USDT", "ETH/USDT"]  # SOL is under the least notional
    assert {Decimal(quantity) % Decimal("0.001") for quantity in orders["quantity"]} == {0}
    internet.requests.clear()
    assert cli(*command, "--offline")[0] == 0 and not internet.requests


def test_a_sale_at_a_price_in_doubt_keeps_to_the_exchanges_lots(internet, cli):
    pairs = [f"{base}/USDT" for base in ("BTC", "ETH", "SOL")]
    for pair in pairs:
        internet.coin(pair[:3], "2024-01-01")
    prices = sf.simulated_market(assets=3, rows=100, complete=True).set_axis(pairs, axis=1)
    prices.iloc[-1, 0] *= 5
    prices.to_csv("p.csv")
    Path("h.csv").write_text("asset,quantity\nBTC,9.87654\nETH,1\n")
    flags = ("--holdings", "h.csv", "--exchange", "binance", "--exclude", pairs[0])
    code, _, err = cli("weights", "p.csv", *QUICK, *flags, "--orders", "o.csv")
    assert code == 0 and "its price is in doubt" in err
    assert pd.read_csv("o.csv", index_col="asset").loc[pairs[0], "quantity"] == 9.876


@pytest.mark.parametrize(
    ("load", "content", "expected"),
    [
        (load_holdings, 'Ticker,Shares\nNA,"1,200.5"\n0700,0.1\n0700,0.2\nTotal,9\n', {"NA": 1200.5, "0700": 0.3}),
        (load_holdings, "asset,quantity\n", {}),
        (load_holdings, "Symbol,Qty,Side\nA,100,Short\nB,5,Long\nC,(7),\n", {"A": -100, "B": 5, "C": -7}),
        (load_holdings, 'Symbol,Qty,Price\nA,"1,200",138.37\nCash & Cash Investments,--,--\nAccount Total,--,--\n', {"A": 1200}),
        (load_holdings, "Date,Symbol,Qty\n2024-01-02,A,100\n2024-01-03,A,100\n", "several dates"),
        (load_holdings, "asset,side,quantity\nA,sell,5\n", "list of trades"),
        (load_bounds, "group\tmin\tmax\ntech\t\t30%\n", {"tech": (None, 0.3)}),
        (load_groups, "Symbol,Sector\nA,Tech\nB,tech\nC,Tech\nA,US\nD,\n", {"Tech": [*"ABC"], "US": ["A"]}),
        (load_holdings, "asset,quantity\nA,ten\n", "Line 2: A is 'ten'"),
        (load_holdings, "asset,quantity\nA,\n", "Line 2: A has no quantity"),
        (load_holdings, "asset,quantity\nA,1,200\n", "stray separator"),
        (load_holdings, "asset,weight\nA,0.5\n", "columns asset, quantity"),
        (load_bounds, "asset,min,max\nA,0,1\nA,0,0.5\n", "listed twice"),
    ],
)  # fmt: skip
def test_lists_about_assets(tmp_path, load, content, expected):
    (tmp_path / "list.csv").write_text(content)
    if isinstance(expected, str):
        with pytest.raises(sf.InputError, match=expected):
            load(tmp_path / "list.csv")
    else:
        assert load(tmp_path / "list.csv") == expected
