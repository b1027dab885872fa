"""Accounts whose orders once went wrong, and a daily job that nobody watches."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import fill, resaved

import schurfolio as sf

FUNDS = ["SPY", "EFA", "IEF", "TLT", "GLD", "VNQ"]
PRICES = sf.simulated_market(assets=8, rows=330, seed=2, complete=True).round(2)
QUICK = {"window": 60, "allow_stale": True}


@pytest.fixture
def send(cli):
    """Runs `weights` for an account; gives the exit code, the orders, and all that was printed."""

    def run(prices, account, *flags):
        if isinstance(prices, pd.DataFrame):
            prices.to_csv("p.csv")
        pd.Series(account.holdings, name="quantity", dtype=float).rename_axis("asset").to_csv(
            "h.csv"
        )
        Path("o.csv").unlink(missing_ok=True)
        source = "p.csv" if isinstance(prices, pd.DataFrame) else prices
        files = ("--holdings", "h.csv", f"--cash={account.cash}", "--orders", "o.csv")
        code, out, err = cli("weights", source, "--allow-stale", *files, *flags)
        assert Path("o.csv").exists() == (code == 0), err
        return code, pd.read_csv("o.csv") if code == 0 else None, out + err

    return run


@pytest.fixture
def funds(shared):
    return sf.load_prices(shared / "raw" / "etfs.parquet")[FUNDS].dropna()


@pytest.fixture
def coins(shared):
    return sf.load_prices(shared / "raw" / "crypto_spot_all.parquet")


def equally(prices, value=120_000, cash=0.0):
    return sf.Account((value / prices.shape[1] / prices.iloc[-1]).round(), cash)


def values(account, prices):
    return pd.Series(account.holdings, prices.columns).fillna(0) * prices.ffill().iloc[-1]


def test_a_spare_dollar_does_not_open_the_band(send, funds):
    band = ("-a", "equal", "--no-trade-band", 0.05)
    code, orders, _ = send(funds[-400:], equally(funds, cash=1), *band, "--out", "w.csv")
    assert code == 0 and orders.empty
    assert pd.read_csv("w.csv")["weight"].between(0.16, 0.175).all()
    _, orders, _ = send(funds[-400:], account := equally(funds, cash=3000), *band)
    assert {*orders["side"]} == {"buy"} and fill(account, orders).cash < funds.iloc[-1].max()


@pytest.mark.parametrize(("end", "lot"), [("2009", 1e-4), ("2025", 1e-4), ("2021", None)])
def test_six_funds_trade_on_their_backtests_dates(funds, end, lot):
    """Whole shares can move a crossing that is within a share of the band to another month."""
    prices = funds[:end][-760:]
    study = {"constraints": sf.Constraints(no_trade_band=0.05)}
    result = sf.walk_forward(prices, "oas", "equal", lag=0, **study)
    account, traded = sf.Account(cash=120_000), []
    for date in result.decision_dates:
        targets = sf.target_weights(prices, "oas", "equal", as_of=date, account=account, **study)
        account = fill(account, orders := sf.plan_orders(targets, account, lot))
        traded += [date] * bool(len(orders.table))
    tested = result.by_date("turnover").iloc[:, 0]
    assert traded[1:] == [*tested.index[tested > 0]] and 1 < len(traded) < 8


@pytest.mark.parametrize(
    "flags", [(), ("--no-trade-band", 0.05), ("--max-turnover", 0), ("--fee", 5)]
)
def test_a_withdrawal_is_raised_after_costs(send, funds, flags):
    for account, more, left in (
        (equally(funds, cash=-1000), (), 0),
        (equally(funds), ("--leave-cash", 1000), 1000),
    ):
        _, orders, _ = send(funds[-400:], account, "-a", "equal", *flags, *more)
        assert left <= fill(account, orders).cash < left + funds.iloc[-1].max()


@pytest.mark.parametrize("names", ["{}", "{}-USD", "{}/USDT"])
@pytest.mark.parametrize("rows", ["D", "B", "W"])
def test_coins_trade_in_fractions(send, coins, names, rows):
    prices = coins[["BTC", "ETH"]].resample(rows).first().rename(columns=names.format)
    _, orders, _ = send(prices, sf.Account(cash=20_000), "-a", "equal", "--window", 100)
    assert orders["value"].between(9990, 10_000).tolist() == [True, True]


def test_among_funds_only_the_coin_trades_in_fractions(funds, coins):
    prices = sf.load_prices(funds["2021-06":"2023-06"], coins["2021-06":"2023-06"][["BTC"]])
    account = sf.Account(cash=70_000)
    orders = sf.plan_orders(sf.target_weights(prices, "oas", "equal", **QUICK), account).table
    assert orders.loc[orders["quantity"] % 1 > 0, "asset"].tolist() == ["BTC"]


@pytest.mark.parametrize(
    ("flags", "cause"), [(("--lot-size", 1), "too large for BTC"), (("--min-order", 15_000), "--min-order 15000")]
)  # fmt: skip
def test_a_book_far_from_its_targets_is_refused(send, coins, flags, cause):
    code, _, said = send(coins[["BTC", "ETH"]], sf.Account(cash=20_000), "-a", "equal", *flags)
    assert code == 2 and cause in said


@pytest.mark.parametrize("allocator", ["equal", "min-variance"])
@pytest.mark.parametrize(("factor", "rows"), [(0.7, 1), (0.7, 2), (1.3, 1), (0.9, 1)])
def test_a_bond_funds_bad_tick_stops_the_orders(send, funds, allocator, factor, rows):
    prices, account = funds[-400:].copy(), equally(funds)
    prices.iloc[-rows:, FUNDS.index("IEF")] *= factor
    for each in (account, sf.Account(cash=1e5)):
        code, _, said = send(prices, each, "-a", allocator)
        assert code == 2 and "IEF went from" in said
    assert send(prices, account, "-a", allocator, "--confirm-price", "IEF")[0] == 0


def test_a_bad_tick_is_not_traded_on_the_day_after_either(funds):
    prices = funds[-400:].copy()
    clean = sf.target_weights(prices, allocator="hrp", allow_stale=True).weights
    prices.iloc[-2, FUNDS.index("IEF")] *= 0.7
    targets = sf.target_weights(prices, allocator="hrp", allow_stale=True)
    assert (targets.weights - clean).abs().max() < 0.02
    assert len(sf.plan_orders(targets, equally(funds)).table)


@pytest.mark.parametrize("date", ["2008-10-13", "2008-10-15", "2020-03-12", "2020-03-16"])
def test_a_real_crash_stops_nothing(send, funds, date):
    assert send(funds[:date][-400:], equally(funds[:date]), "-a", "equal")[0] == 0


def test_a_crash_of_the_whole_market_stops_nothing(send):
    prices = PRICES.copy()
    prices.iloc[-1] *= 0.5
    assert send(prices, equally(PRICES), "-a", "equal")[0] == 0


@pytest.mark.parametrize("flags", [("--exclude", "LUNA"), ("--bounds", "LUNA=0:0")])
@pytest.mark.parametrize("date", ["2022-05-09", "2022-05-10"])
def test_a_doubtful_price_stops_no_sale_that_was_asked_for(send, coins, flags, date):
    prices = coins.loc[:date, ["BTC", "ETH", "BNB", "LUNA"]]
    account = equally(prices[:"2022-05-01"], 400_000, cash=50)
    _, orders, said = send(prices, account, "-a", "equal", *flags)
    luna = orders.set_index("asset").loc["LUNA"]
    assert (luna["side"], luna["quantity"]) == ("sell", account.holdings["LUNA"])
    assert (
        fill(account, orders).cash >= luna["value"] - luna["cost"]
        and "--confirm-price LUNA" in said
    )
    _, orders, _ = send(prices, account, "-a", "equal", *flags, "--confirm-price", "LUNA")
    assert "LUNA" not in (after := fill(account, orders)).holdings and after.cash < 1
    _, orders, _ = send(prices, sf.Account({"LUNA": 5}), "-a", "equal", *flags)
    assert orders["asset"].tolist() == ["LUNA"]


@pytest.mark.parametrize("layout", ["files", "long"])
def test_shares_are_counted_at_the_price_that_trades(send, layout):
    bars = {
        name: pd.DataFrame({"Open": close.shift().bfill(), "Close": close})
        for name, close in PRICES.items()
    }
    for its in bars.values():
        its["High"], its["Low"] = its.max(axis=1) + 0.1, its.min(axis=1) - 0.1
        its["Adj Close"] = (0.9 * its["Close"]).round(6)
    source = Path("bars" if layout == "files" else "bars.csv")
    if layout == "files":
        source.mkdir()
        for name, its in bars.items():
            its.to_csv(source / f"{name}.csv")
    else:
        pd.concat(bars, names=["symbol"]).reset_index().to_csv(source, index=False)
    account = sf.Account(cash=100_000)
    for date in PRICES.index[[-30, -1]]:
        _, orders, _ = send(source, account, "-a", "equal", "--as-of", date.date())
        assert orders["price"].tolist() == PRICES.loc[date, orders["asset"]].tolist()
        assert 99_500 < orders["quantity"] @ orders["price"] < 100_000
    targets = sf.target_weights(sf.load_prices(source), allocator="equal", allow_stale=True)
    assert (
        sf.plan_orders(targets, account).table["quantity"].tolist() == orders["quantity"].tolist()
    )


def test_a_delisted_holding_is_named_and_counts_for_nothing(send):
    prices = PRICES.copy()
    prices.iloc[-170:, 0] = np.nan
    flags = ("-a", "equal", "--max-turnover", 0.1)
    _, orders, said = send(prices, sf.Account({"TECH1": 10_000}, 50_000), *flags)
    assert "Delisted" in said and "TECH1" in said
    pd.testing.assert_frame_equal(orders, send(prices, sf.Account(cash=50_000), *flags)[1])


def test_rounding_passes_no_cap_and_leaves_no_stub(send, shared):
    lists = shared / "hard" / "lists"
    flags = ("-e", "sample", "--window", 40, "--bounds", "AAA=0:0.0001")
    for units in (100, 100.5):
        account = sf.Account({"AAA": units})
        assert "AAA" not in fill(account, send(lists / "prices.csv", account, *flags)[1]).holdings
    targets = sf.target_weights(PRICES, "oas", "equal", **QUICK)
    targets.weights[:] = [1e-16, *[1 / 7] * 7]
    account = sf.Account({"TECH1": 1000.5})
    assert "TECH1" not in fill(account, sf.plan_orders(targets, account)).holdings


@pytest.mark.parametrize(
    ("flags", "why"), [(("--benchmark", "TECH1"), "is the benchmark"), (("--keep", "TECH1", "--bounds", "TECH1=0:0"), "--keep only")]
)  # fmt: skip
def test_a_sale_that_may_surprise_is_explained_and_hold_stops_it(send, flags, why):
    account = equally(PRICES)
    _, orders, said = send(PRICES, account, *flags)
    assert "TECH1" in {*orders["asset"]} and why in said and "--hold TECH1" in said
    _, orders, said = send(PRICES, account, *flags, "--hold", "tech1")
    assert "TECH1" not in {*orders["asset"]} and "Selling" not in said


@pytest.mark.parametrize("estimator", ["oas", "adaptive", "online"])
def test_what_is_held_counts_in_the_value_the_risk_and_the_limits(estimator):
    prices = PRICES.copy()
    prices.iloc[:-40, 0] = np.nan  # too young to be eligible
    account = sf.Account({"TECH1": 40_000 / prices.iloc[-1, 0]}, 60_000)
    limits = sf.Constraints(
        max_weight=0.2, groups={"tech": ["TECH1", "TECH2"]}, group_bounds={"tech": (0, 0.42)}
    )
    targets = sf.target_weights(
        prices, estimator, "equal", account=account, hold="TECH1", constraints=limits, **QUICK
    )
    assert targets.weights["TECH1"] == pytest.approx(
        0.4
    ) and targets.weights.sum() == pytest.approx(1)
    assert targets.weights["TECH2"] < 0.02 + 1e-9 and targets.risk["share"].idxmax() == "TECH1"


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"hold": "TECK1"}, "Did you mean 'TECH1'"), ({"hold": "TECH1", "exclude": "TECH1"}, "Leave one out"), ({"leave_cash": 1e6}, "no more than `leave_cash"), ({"hold": "TECH1", "account": None}, "needs an account")],
)  # fmt: skip
def test_instructions_that_cannot_be_followed(settings, message):
    with pytest.raises(sf.InputError, match=message):
        sf.target_weights(PRICES, **{"account": equally(PRICES)} | QUICK | settings)


def test_the_default_strategy_is_capped_and_says_so(cli, shared):
    source = shared / "raw" / "crypto_spot_all.parquet"

    def largest(*flags):
        _, out, _ = cli("weights", source, "--as-of", "2022-10-01", "--json", *flags)
        return max(json.loads(out)["weights"].values()), " ".join(json.loads(out)["notes"])

    weight, notes = largest()
    assert weight == pytest.approx(0.25) and "capped at 25%" in notes
    assert largest("-a", "min-variance")[0] == largest("--max-weight", 1)[0] > 0.8


def test_the_cap_of_a_default_run_follows_the_eligible_assets(tmp_path):
    prices = PRICES.copy()
    prices["TECH1"] = prices["TECH1"] ** 0.3  # so calm that it would take most of the book
    prices.iloc[:150, 3:] = np.nan
    result = sf.walk_forward(prices, "oas", window=60)
    largest = result.weights("oas", "min-variance").max(axis=1)
    assert largest.iloc[[0, -1]].tolist() == pytest.approx([2 / 3, 0.25])
    assert (
        sf.walk_forward(prices, "oas", "min-variance", window=60)
        .weights("oas", "min-variance")
        .iloc[-1]
        .max()
        > 0.5
    )
    result.save(tmp_path, report=False)
    assert any("capped at 25%" in note for note in sf.load_result(tmp_path).notes)


@pytest.mark.parametrize(
    "limits",
    [{"max_holdings": 2}, {"min_position": 0.4}, {"bounds": {"TECH1": (0.6, None)}}, {"groups": {"a": ["TECH1"]}, "group_bounds": {"a": (0.7, 1)}}, {"budget": 3}],
)  # fmt: skip
def test_the_default_cap_never_stops_an_answer(limits):
    targets = sf.target_weights(PRICES, "oas", constraints=sf.Constraints(**limits), **QUICK)
    assert targets.weights.sum() == pytest.approx(limits.get("budget", 1))


def test_a_refusal_gives_the_least_turnover_that_would_do(send):
    account, cap = sf.Account({"TECH1": 1000}), ("--max-weight", 0.2)
    code, _, said = send(PRICES, account, *cap, "--max-turnover", 0.1)
    assert code == 1 and said.strip().endswith("--max-turnover 1.6.")  # sell 80%, and buy as much
    assert send(PRICES, account, *cap, "--max-turnover", 1.6)[0] == 0
    assert send(PRICES, account, *cap, "--max-turnover", 1.599)[0] == 1


def test_the_terminal_has_the_largest_positions_and_every_order(send):
    prices = sf.simulated_market(assets=60, rows=100, complete=True)
    _, orders, said = send(prices, sf.Account(cash=1e7), "-a", "hrp", "--window", 60)
    assert "and 40 smaller positions" in said and said.count(" buy ") == len(orders) == 60


def test_a_daily_job_trades_once_a_month_and_catches_up(cli):
    command = ("weights", "p.csv", "-e", "oas", "--window", 60, "--allow-stale", "--cash", 1e5)
    sent, missed = [], pd.to_datetime(["2016-02-01", "2016-02-02"])
    for date in PRICES["2015-12-29":"2016-03-03"].index.difference(missed)[
        [0, 1, 3, 4, 15, 23, 24, 25, 42, 43, 44]
    ]:
        PRICES[:date].to_csv("p.csv")
        for _ in range(2):
            code, out, _ = cli(*command, "--if-due", "--orders", "o.csv", "--out", "w.csv")
            assert code == 0 or (code, out) == (3, "")
            assert Path("o.csv").exists() == Path("w.csv").exists() == (code == 0)
            sent += [str(date.date())] * (code == 0)
            for name in ("o.csv", "w.csv"):  # as a script that sends them might
                Path(name).unlink(missing_ok=True)
    assert sent == ["2015-12-29", "2016-01-01", "2016-02-03", "2016-03-01"]
    assert cli(*command, "--if-due")[0] == 2


def test_orders_of_a_past_date_do_not_make_the_last_ones_due_again(cli):
    PRICES.to_csv("p.csv")
    command = ("weights", "p.csv", "-e", "oas", "--window", 60, "--allow-stale", "--cash", 1e5)
    command += ("--orders", "o.csv")
    assert cli(*command, "--if-due")[0] == 0
    code, _, err = cli(*command, "--as-of", "2015-12-15")
    assert code == 0 and f"Orders of {PRICES.index[-1].date()} were already written" in err
    assert cli(*command, "--if-due")[0] == 3


def test_of_two_runs_that_overlap_only_the_first_writes_its_orders(tmp_path):
    account, path = sf.Account(cash=1e5), tmp_path / "o.csv"
    first, second = (sf.target_weights(PRICES, "oas", if_due=path, **QUICK) for _ in range(2))
    sf.save_trading_files(first, None, sf.plan_orders(first, account), path)
    path.unlink()
    with pytest.raises(sf.NotDueError):
        sf.save_trading_files(second, None, sf.plan_orders(second, account), path)
    assert not path.exists()


def test_a_second_slice_of_a_days_volume_is_not_due_and_by_hand_is_warned_of(send):
    (PRICES * 0 + 1e5).to_csv("v.csv")
    flags = ("-e", "oas", "-a", "equal", "--volumes", "v.csv", "--max-trade-volume", 0.05)
    _, orders, said = send(PRICES, account := sf.Account(cash=1e5), *flags, "--if-due")
    assert orders["value"].between(4500, 5000).all() and "already written" not in said
    assert send(PRICES, account := fill(account, orders), *flags, "--if-due")[0] == 3
    assert "any limit on trading counts afresh" in send(PRICES, account, *flags)[2]


def test_a_cap_wins_over_the_smallest_order_and_a_note_says_so(send):
    prices = (PRICES / PRICES.iloc[-1] * 10).iloc[:, :4]
    account = sf.Account(dict(zip(prices, [251, 250, 250, 249], strict=True)))
    flags = ("-e", "oas", "-a", "equal", "--min-order", 400, "--cost-bps", 0)
    assert send(prices, account, *flags)[1].empty
    _, orders, said = send(prices, account, *flags, "--max-weight", 0.25)
    assert orders[["asset", "side", "quantity"]].to_numpy().tolist() == [["TECH1", "sell", 40]]
    assert "A cap forces a sale well past the target, in TECH1" in said


@pytest.mark.parametrize(
    ("holdings", "mark", "quantity"),
    [
        ('Symbol,Qty,Price\nTECH1,"1,200.5",138.37\n', "comma", 1200.5),
        ("asset,quantity\nTECH1,12.3450\n", "comma", 12.345),
        ("Symbol;Qty;Price\nTECH1;1200;138,37\n", "point", 1200),
        ("asset;quantity\nTECH1;1,200\n", "comma", 1.2),
        ("asset;quantity\nTECH1;1,200\n", "point", 1200),
        ("asset\tquantity\nTECH1\t1.200\n", "comma", 1200),
    ],
)
def test_a_decimal_mark_is_only_for_the_files_that_leave_it_in_doubt(cli, holdings, mark, quantity):
    PRICES.round(3).to_csv("p.csv")
    Path("h.csv").write_text(holdings)
    files = ("p.csv", "--holdings", "h.csv", "--orders", "o.csv", "--decimal", mark)
    assert cli("weights", *files, "-e", "oas", "--allow-stale", "--exclude", "TECH1", "--cash", 1e5)[0] == 0  # fmt: skip
    sale = pd.read_csv("o.csv").iloc[0]
    assert sale[["quantity", "price"]].tolist() == [quantity, PRICES["TECH1"].round(3).iloc[-1]]


@pytest.mark.parametrize(
    ("holdings", "mark"),
    [
        ('Symbol,Qty,Price\nTECH1,"1,200",138.37\n', "comma"),
        ("asset,quantity\nTECH1,1.200\n", "comma"),
        ("Symbol;Qty;Price\nTECH1;1.200;138,37\n", "point"),
        ("Symbol;Quantity;Time\nTECH1;1.200;17.35\n", "comma"),
    ],
)
def test_a_file_that_contradicts_the_decimal_mark_is_refused(tmp_path, holdings, mark):
    (path := tmp_path / "h.csv").write_text(holdings)
    with pytest.raises(sf.InputError, match=r"would change the meaning of 1[.,]200"):
        sf.load_account(path, PRICES, decimal=mark)


def test_a_date_with_a_point_does_not_set_the_decimal_mark(tmp_path):
    (path := tmp_path / "t.csv").write_text("Date;A\n2024.01;5,125\n2024.02;5,250\n2024.03;5,375\n")
    assert sf.data.load_table(path, decimal="comma")["A"].tolist() == [5.125, 5.25, 5.375]
    with pytest.raises(sf.InputError, match="either decimals or thousands"):
        sf.data.load_table(path)


def test_a_run_that_fails_stays_due(cli):
    PRICES.to_csv("p.csv")
    command = ("weights", "p.csv", "-e", "oas", "--allow-stale", "--if-due", "--orders", "o.csv")
    assert [cli(*command, "--cash", cash)[0] for cash in (10, 1e5, 1e5)] == [2, 0, 3]
    with pytest.raises(sf.NotDueError):
        sf.target_weights(PRICES, allow_stale=True, if_due="o.csv")
    Path(".o.csv.date").write_text("{")
    assert cli(*command, "--cash", 1e5)[0] == 2


@pytest.mark.parametrize(
    ("content", "cash"),
    [
        ("Symbol,Quantity,Last Price,Current Value\nSPAXX**,,,$512.10\nAAA,100,$80.00,\"$8,000.00\"\nPending Activity,,,$12.00\n", 512.1),
        ("Symbol,Quantity,Last Price,Current Value\nFCASH**,512.1,$1.00,$512.10\nAAA,100,$80.00,$8000.00\nPending Activity,,,-$12.00\n", 500.1),
        ("Symbol,Qty,Price,Market Value,% Of Account\nAAA,100,80.5,8050,89%\nCash & Cash Investments,--,--,\"$1,000.25\",11%\nAccount Total,--,--,9050.25,--\n", 1000.25),
        ("Symbol,Quantity,Price,Value\nAAA,100,80.5,8050\nCASH,,,-250.5\n", -250.5),
        ("asset,quantity\nAAA,100\ncash,2500\n", 2500),
        ("asset,quantity\nAAA,100\nUSDT,99.5\nEUR,0\n", 99.5),
        ("Symbol,Quantity,Price,Value\nAAA,100,80.5,8050\nCASH,10,70.5,705\nUS CASH COWS,3,50.5,151.5\n", 0),
        ("Product,Symbol,Amount,Local value\nCASH & CASH FUND (EUR),,,EUR 512.10\nALPHA,AAA,100,USD 8000.00\n", 0),
        ("Product,Symbol,Amount,Local value\nCASH & CASH FUND (EUR),,,EUR 512.10\nALPHA,AAA,100,EUR 8000.00\n", 512.1),
        ("Account,Symbol,Description,Quantity,Price,Value\nCash Account,AAA,Alpha,100,80.5,8050\nCash Account,,Cash,,,2500\nCash Account,,Total,,,10550\n", 2500),
        ("Account,Symbol,Description,Quantity,Price,Value\nZ123,AAA,Alpha,100,80.5,8050\nZ123,,Cash,,,-2000\n", -2000),
        ("Symbol,Quantity,Price,Market Value\nAAA,100,80.5,8050\nJPY,300000,0.0066,1980\n", 0),
        ("Symbol,Quantity,Price,Market Value\nAAA,100,80.5,8050\nCash Balance,,,2500\nCash Available to Trade,,,2500\nNon-cash buying power,,,83000\n", 2500),
        ("Symbol,Quantity,Price,Market Value\nAAA,100,80.5,8050\nTotal Cash,,,-2000\n", -2000),
        ("Symbol,Quantity,Price,Market Value\nAAA,100,80.5,8050\nUSD,0,0,-2500\n", -2500),
        ("Symbol,Quantity,Price,Market Value\nAAA,100,80.5,8050\nCash,,,500\nMargin Balance,,,-2000\n", -1500),
        ("Product,Symbol,Amount,Local value,Value in EUR\nCASH (EUR),,,EUR 50.00,50.00\nCASH (USD),,,USD 2500.00,2200.00\nALPHA,AAA,100,USD 8000.00,7040.00\n", 2500),
        ("Date,Symbol,Quantity\n2026-07-30,CASH,80000\n2026-07-31,AAA,100\n2026-07-31,CASH,1579\n", "several sums"),
        ("asset,quantity\nAAA,100\nUSD,100\nEUR,200\n", "cash in EUR, USD"),
    ],
)  # fmt: skip
def test_the_cash_in_a_brokers_export(tmp_path, content, cash):
    path, prices = tmp_path / "h.csv", PRICES.rename(columns={"TECH1": "AAA"})
    for each in (
        (content, *resaved(content))
        if "EUR 5" not in content and "-$" not in content
        else [content]
    ):
        path.write_text(each)
        if isinstance(cash, str):
            with pytest.raises(sf.InputError, match=cash):
                sf.load_account(path, prices)
        else:
            account = sf.load_account(path, prices)
            assert (account.holdings["AAA"], account.cash) == (100, cash)
        assert sf.load_account(path, prices, cash=7).cash == 7


def test_a_coin_among_funds_on_weekdays_is_known_by_its_price(send, funds, coins):
    prices = funds[["SPY", "IEF", "GLD"]].join(coins[["BTC", "ETH"]], how="inner")
    _, orders, _ = send(prices, sf.Account(cash=200_000), "-a", "equal")
    assert {*orders.loc[orders["quantity"] % 1 > 0, "asset"]} == {"BTC", "ETH"}


def test_the_others_share_what_a_held_position_leaves():
    account = sf.Account({"TECH1": 30_000 / PRICES.iloc[-1, 0]}, 70_000)
    targets = sf.target_weights(PRICES, "oas", "equal", account=account, hold="TECH1", **QUICK)
    assert targets.weights.tolist() == pytest.approx([0.3, *[0.1] * 7])
    with pytest.raises(sf.InputError, match=r"leaves the cash 10,000\.00 short"):
        sf.target_weights(PRICES, account=account, hold="TECH1", leave_cash=80_000, **QUICK)


def test_a_short_without_a_price_is_no_free_money(send):
    prices = PRICES.copy()
    prices.iloc[-30:, 0] = np.nan
    _, orders, _ = send(prices, sf.Account({"TECH1": -100}, 50_000), "-a", "equal")
    assert orders["value"].sum() < 50_000 - 100 * prices["TECH1"].dropna().iloc[-1]
    account = sf.Account({"GONE": -100, "BANK1": 1}, 50_000)
    assert [send(prices, account, *flags)[0] for flags in ((), ("--hold", "GONE"))] == [2, 0]


def test_nearly_all_of_an_account_can_be_withdrawn(send):
    account = equally(PRICES)
    most = round(0.998 * values(account, PRICES).sum())
    assert fill(account, send(PRICES, account, "-a", "equal", "--leave-cash", most)[1]).cash >= most


def test_another_assets_doubt_lets_an_asked_sale_through_and_leaves_the_rest_due(send):
    prices, flags = PRICES.copy(), ("-a", "equal", "--exclude", "TECH1", "--if-due")
    prices.iloc[-2, 1] *= 2
    account = equally(PRICES)
    _, orders, said = send(prices[:-1], account, *flags)
    assert orders["asset"].tolist() == ["TECH1"] and "BANK1 went from" in said
    assert send(prices[:-1], account, *flags)[0] == 3
    account = fill(account, orders)
    assert fill(account, send(prices, account, *flags)[1]).cash < 500


def test_only_the_pairs_own_currency_can_be_spent(tmp_path):
    (tmp_path / "h.csv").write_text("Coin,Total\nTECH1,1.5\nUSDT,100\nUSDC,200\n")
    assert sf.load_account(tmp_path / "h.csv", PRICES.add_suffix("/USDT")).cash == 100
