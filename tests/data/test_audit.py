"""Calendars, the audit, and point-in-time universes."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import panel

import schurfolio as sf


def test_a_coin_is_aligned_with_a_stock_before_returns_are_taken(tmp_path):
    coin = sf.simulated_market(1, 200).set_axis(pd.date_range("2024", periods=200)).squeeze()
    stock = coin[coin.index.day_of_week < 5].drop("2024-05-27")
    coin.rename("Close").to_csv(tmp_path / "coin.csv")
    stock.rename("Close").to_csv(tmp_path / "stock.csv")
    prices = sf.load_prices(tmp_path / "coin.csv", tmp_path / "stock.csv")
    assert prices.index.tolist() == stock.index.tolist()
    assert prices.pct_change().corr().iloc[0, 1] == pytest.approx(1)
    joined = pd.DataFrame({"coin": coin, "stock": stock})
    result = sf.walk_forward(joined, "oas", "equal", window=20)
    assert result.settings.periods_per_year == 252 and result.events.empty


def test_sources_with_different_bars_are_refused(tmp_path, market):
    market.iloc[:, :2].to_csv(tmp_path / "daily.csv")
    market.iloc[::5, 2:4].to_csv(tmp_path / "weekly.csv")
    with pytest.raises(sf.InputError, match="bars of the same length"):
        sf.load_prices(tmp_path)


@pytest.mark.parametrize(
    ("prices", "finding", "row"),
    [([612, 610, 5.85], "unit switch", 2), ([100, 50], "suspected split", 1), ([10, 1000, 10], "spike", 1)],
)  # fmt: skip
def test_each_kind_of_jump(prices, finding, row):
    table = panel(X=prices)
    found = sf.audit(table)[["finding", "asset", "first"]].to_numpy().tolist()
    assert found == [[finding, "X", table.index[row]]]


def test_check_and_run_name_the_asset_and_date(cli):
    prices = sf.simulated_market(assets=12, rows=420, seed=3, complete=True)
    prices.iloc[300:, 0] /= 100
    prices.iloc[20:, 1] /= 2  # before anything is held
    prices.iloc[350, 2] *= 10
    prices.iloc[100:115, 3] = prices.iloc[100, 3]
    prices.iloc[200:203, 4] = np.nan
    prices["PEG"], prices["COPY"] = 1.0001 ** np.arange(420), prices["GRID2"] * 2
    prices.to_csv("p.csv")
    day = prices.index.astype(str)

    code, out, _ = cli("check", "p.csv")
    assert code == 0
    for line in (
        f"TECH1, {day[300]}: unit switch", f"BANK1, {day[20]}: suspected split",
        f"FUEL1, {day[350]} to {day[351]}: spike", f"CARE1, {day[101]} to {day[114]}: stale",
        f"SHOP1, {day[200]} to {day[202]}: gap", ": cash-like", "twins (moves with COPY)",
    ):  # fmt: skip
        assert line in out
    code, _, err = cli("run", "p.csv", "-e", "oas", "-a", "equal", "--window", 60, "--out", "out")
    assert f"TECH1, {day[300]}: unit switch" in err and "FUEL1" in err
    assert "BANK1" not in err and "PEG" not in err
    assert pd.read_csv("out/audit.csv").set_index("asset").loc["BANK1", "held"] == 0


def test_clean_prices_raise_no_finding():
    assert sf.audit(sf.simulated_market()).empty


def test_real_missed_splits(shared):
    findings = sf.audit(sf.load_prices(shared / "raw" / "us_2000_2012_all.parquet"))
    splits = findings.query("finding == 'suspected split'")
    found = set(zip(splits["asset"], splits["first"].astype(str), strict=True))
    assert {("JAVA", "2007-11-12"), ("ITT", "2011-11-01")} <= found


def held(result):
    weights = result.weights("oas", "equal")
    return [{*weights.columns[row > 0]} for row in weights.to_numpy()]


def test_top_ranks_by_trailing_value_among_eligible_assets():
    prices = sf.simulated_market(4, 100, complete=True).set_axis([*"ABCD"], axis=1).assign(PEG=1.0)
    traded = prices * 0 + [4, 3, 2, 1, 99]
    traded.iloc[41:, 3] = 1000  # from the day after a decision
    result = sf.walk_forward(
        sf.Quotes(prices, traded), "oas", "equal", window=20, rebalance=20, top=2
    )
    assert held(result) == [{*"AB"}, {*"AB"}, {*"AD"}, {*"AD"}]
    with pytest.raises(sf.InputError, match=r"`volumes[^`]*`"):
        sf.walk_forward(prices, "oas", "equal", window=20, top=2)


def test_top_on_real_volumes(shared, cli):
    files = (
        shared / "raw" / "crypto_spot_all.parquet",
        shared / "raw" / "crypto_spot_all_volume.parquet",
    )
    cli(
        "run",
        files[0],
        "--volumes",
        files[1],
        "--top",
        20,
        "-e",
        "oas",
        "-a",
        "equal",
        "--out",
        "o",
    )
    weights = pd.read_csv("o/weights/oas__equal.csv")
    assert (weights.groupby("date").size() == 20).all()
    assert {"BTC", "LUNA"} <= {*weights["asset"]} and "BUSD" not in {*weights["asset"]}


@pytest.mark.parametrize(
    "content",
    [
        "asset,from,to\nA,,2015-02-26\nNA,2015-02-26,\nA,2015-04-23,\n0700,,\nLOST,,\n",
        "My index\n\nEnd;Ticker;Start\n26.02.2015;A;\n;NA;26.02.2015\n\n;A;23.04.2015\n;0700;\n;LOST;\n",
    ],
)
def test_members(tmp_path, content, caplog):
    prices = sf.simulated_market(4, 100, complete=True).set_axis(["A", "NA", "0700", "D"], axis=1)
    path = Path(tmp_path, "members.csv")
    path.write_text(content)
    result = sf.walk_forward(prices, "oas", "equal", window=20, rebalance=20, members=path)
    everyone = {"A", "NA", "0700"}
    assert held(result) == [everyone - {"NA"}, everyone, everyone - {"A"}, everyone]
    assert "LOST" in caplog.text
    result.save(tmp_path / "out")


def test_a_hole_in_the_dates_is_reported(cli, market):
    market.drop(market.index[200:260]).to_csv("p.csv")
    assert "once, from 2015-10-07 to 2015-12-31" in cli("check", "p.csv")[1]
    assert "The dates jump" in cli("run", "p.csv", "-e", "oas", "--window", 60)[2]


def test_a_book_in_one_quiet_asset_is_pointed_out_and_can_be_barred(cli, market):
    market.assign(EUR=market["FUEL1"] ** 0.2 * market["CARE2"] ** -0.1).to_csv("p.csv")
    command = ("run", "p.csv", "-e", "nls", "-a", "min-variance", "--window", 60)
    assert "largest weights: EUR" in cli(*command)[1]
    assert (
        "(on request): " in cli(*command, "--exclude", "EUR,CARE1", "--out", "o", "--no-report")[1]
    )
    assert not {"EUR", "CARE1"} & {*pd.read_csv("o/weights/nls__min-variance.csv")["asset"]}


@pytest.mark.parametrize("ragged", [False, True])
def test_the_search_for_twins_needs_no_matrix_of_all_pairs(ragged):
    values = np.exp(np.random.default_rng(0).normal(0, 0.01, (60, 12_000)).cumsum(axis=0))
    values[:, -1], values[:, 7] = 3 * values[:, 5], values[:, 6]
    values[: 2 * ragged, 5] = np.nan
    tracemalloc.start()
    found = sf.audit(pd.DataFrame(values, pd.bdate_range("2024", periods=60)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {*zip(found["asset"], found["detail"], strict=True)} == {
        (5, "moves with 11999"),
        (6, "moves with 7"),
    }
    assert peak < 12_000**2 * 4 / 2


def test_members_may_be_spelled_as_the_index_provider_does():
    prices = sf.simulated_market(assets=3, rows=60, complete=True)
    prices.columns = ["BRK-B", "AAA", "BBB"]
    members = pd.DataFrame({"asset": ["BRK.B", "aaa"], "from": None, "to": None})
    result = sf.walk_forward(prices, "oas", "equal", window=20, members=members)
    assert result.weights("oas", "equal").iloc[0].tolist() == [0.5, 0.5, 0]


def test_twins_are_those_that_comparing_every_pair_on_all_its_rows_finds():
    random, rows = np.random.default_rng(1), np.arange(400)[:, None]
    moves = random.standard_t(3, (400, 4))[:, random.integers(0, 4, 80)]
    moves += random.uniform(0.03, 0.2, 80) * random.standard_normal((400, 80))
    starts, lives = random.integers(-100, 350, 80), random.integers(15, 500, 80)
    priced = (rows >= starts) & (rows < starts + lives) & (random.random((400, 80)) > 0.03)
    prices = pd.DataFrame(np.exp(0.01 * moves.cumsum(axis=0)), pd.bdate_range("2024", periods=400))
    prices = prices.where(priced).dropna(how="all")
    x = np.log(prices).diff()
    x, expected = (x - x.mean()).to_numpy(), {}
    for i, j in zip(*np.triu_indices(80, 1), strict=True):
        a, b = x[np.isfinite(x[:, i] * x[:, j])][:, [i, j]].T
        if len(a) >= 20 and a @ b > 0.995 * np.sqrt((a @ a) * (b @ b)):
            expected.setdefault(i, f"moves with {j}")
    found = sf.audit(prices).query("finding == 'twins'")
    assert 10 < len(expected) < 70
    assert dict(zip(found["asset"], found["detail"], strict=True)) == expected
