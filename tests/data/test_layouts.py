"""Tables are told by their numbers first, and every cure that a message names works."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_prices, resaved
from numpy.testing import assert_allclose

import schurfolio as sf

HARD = (
    "bars_angle_brackets bars_chinese bars_india bars_no_header bars_polish bars_portuguese "
    "bars_shift_jis bars_terminal_fields date_price_pairs long_crsp long_mixed_hours "
    "wide_named_like_fields wide_symbols"
)


def make_bars(rows=80, seed=0, overnight=0.4):
    random = np.random.default_rng(seed)
    steps = random.standard_t(5, (rows, 9)) * 0.004 * np.array([3 * overnight, *[1] * 8])
    path = 80 * np.exp(steps.cumsum()).reshape(rows, 9)
    columns = {
        "o": path[:, 0],
        "h": path[:, :].max(axis=1),
        "l": path.min(axis=1),
        "c": path[:, -1],
    }
    bars = pd.DataFrame(columns, pd.bdate_range("2023-01-02", periods=rows, name="d")).round(2)
    return bars.assign(v=np.round(random.lognormal(13, 0.4, rows)))


@pytest.fixture
def load(tmp_path):
    def read(content, **options):
        text = content if isinstance(content, str) else content.to_csv()
        (tmp_path / "X.csv").write_text(text, encoding="utf-8")
        return sf.load_quotes(tmp_path / "X.csv", **options)

    return read


@pytest.mark.parametrize("name", HARD.split())
def test_hard_price_files(shared, name):
    encoding = "shift_jis" if "jis" in name else None
    prices = sf.load_prices(shared / "hard" / "prices" / f"{name}.csv", encoding=encoding)
    expected = pd.read_csv(
        shared / "hard" / "expected" / f"{name}.csv", index_col=0, parse_dates=True
    )
    assert_same_prices(prices, expected)
    assert expected.shape[1] == 1 or [*prices] == [*expected]


@pytest.mark.parametrize("seed", range(40))
def test_bars_in_any_order_under_any_headings(load, seed):
    random = np.random.default_rng(seed)
    bars = make_bars(random.choice([25, 80, 400]), seed, overnight=random.choice([0, 0.4, 0.7]))
    extras = {
        "change": bars["c"].pct_change().fillna(0).round(4), "previous": bars["c"].shift().bfill(),
        "mean": bars["c"].rolling(10, 1).mean().round(2), "code": 7203,
        "value": (bars["v"] * (bars["h"] + bars["l"]) / 2).round(), "cap": bars["c"] * 1e7,
    }  # fmt: skip
    table = bars.assign(**{name: extras[name] for name in extras if random.random() < 0.4})
    table = table[random.permutation(table.columns)][:: random.choice([1, -1])]
    quotes = load(table.set_axis([f"ж{n}" for n in range(table.shape[1])], axis=1))
    assert_same_prices(quotes.prices["X"], bars["c"])
    assert_allclose(quotes.traded["X"], bars["c"] * bars["v"], rtol=0.06)


@pytest.mark.parametrize("seed", range(30))
def test_assets_at_similar_prices_are_no_bars(load, seed):
    random = np.random.default_rng(seed)
    rows, assets = random.choice([12, 60, 300]), random.integers(3, 9)
    moves = random.normal(0, 0.01, (rows, 1)) + random.normal(
        0, random.choice([0.002, 0.01]), (rows, assets)
    )
    prices = pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), make_bars(rows).index).add_prefix("A")
    assert_same_prices(load(prices).prices, prices)


def test_an_adjusted_close_is_told_by_its_steps(load):
    bars = make_bars()
    adjusted = bars["c"] * np.where(np.arange(80) < 50, 0.98, 1)
    quotes = load(bars.assign(a=adjusted.round(4)))
    assert_same_prices(quotes.prices["X"], adjusted, rtol=1e-5)


@pytest.mark.parametrize("form", ["two rows", "tickers first", "joined", "long", "coded"])
def test_several_assets_bars_under_unknown_headings(load, form):
    names = [1301, 7203] if form == "coded" else ["AAA", "BBB"]
    each = {name: make_bars(seed=seed) for seed, name in enumerate(names)}
    table = pd.concat(each, axis=int(form not in ("long", "coded")), names=["kod"])
    if form == "two rows":
        table = table.swaplevel(axis=1).sort_index(axis=1)
    elif form == "joined":
        table.columns = table.columns.map(" ".join)
    prices = load(table).prices
    assert [*prices] == [*map(str, names)]
    assert_same_prices(prices, pd.DataFrame({name: bars["c"] for name, bars in each.items()}))


@pytest.mark.parametrize(
    "names",
    [
        ["Price", "PX"],
        ["Gold Price", "Gold Miners"],
        ["Low Vol", "High Vol", "Last"],
        ["OPEN", "LOW", "HIGH", "PRICE"],
    ],
)
def test_an_asset_is_an_asset(load, names):
    prices = sf.simulated_market(len(names), 60, complete=True).set_axis(names, axis=1)
    for read in (load(prices).prices, sf.load_prices(prices)):
        assert [*read] == names
        assert_same_prices(read, prices)


def test_a_clean_dataframe_is_never_guessed_at():
    prices = sf.simulated_market(3, 60, complete=True)
    for names in (["Close", "Volume", "Open"], ["A Close", "B Close", "C Close"]):
        assert [*sf.load_prices(prices.set_axis(names, axis=1))] == names
    assert_same_prices(sf.load_prices(make_bars())["asset"], make_bars()["c"])


@pytest.mark.parametrize("spacer", [False, True])
def test_series_side_by_side_keep_their_own_dates(load, spacer):
    prices = sf.simulated_market(2, 40, complete=True).set_axis(["AAA", "BBB"], axis=1)
    prices.iloc[[3, 9, 20], 0] = prices.iloc[5, 1] = np.nan
    pairs = [series.dropna().rename("PX_LAST").reset_index() for _, series in prices.items()]
    table = pd.concat([pairs[0], *[pd.DataFrame(columns=[""])] * spacer, pairs[1]], axis=1)
    read = load(f"AAA,,{',' * spacer}BBB,\n" + table.to_csv(index=False)).prices
    assert [*read] == ["AAA", "BBB"]
    assert_same_prices(read, prices)
    uneven = table.assign(Volume=5).to_csv(index=False)
    assert_same_prices(load(f"AAA,,{',' * spacer}BBB,,\n" + uneven).prices, prices)


def test_crsp_is_adjusted_by_its_returns(load):
    rows = [(2, 100, "C"), (3, -102, 0.02), (4, 0, -99), (5, 51, "B"), (6, 25.755, 0.01)]
    content = "PERMNO,date,TICKER,PRC,RET\n" + "".join(
        f"{code},2023010{day},{ticker}{'X' * (code == 2 and day > 3)},{price},{change}\n"
        for code, ticker in ((1, "A"), (2, "B"))
        for day, price, change in rows
    )
    prices = load(content).prices
    assert [*prices] == ["1", "2"]  # B changed its ticker
    assert_allclose(prices["1"], [50, 51, 25.5, 25.755])


def test_daily_bars_at_different_hours_are_one_row_a_day(load):
    prices = sf.simulated_market(2, 90, complete=True)
    joined = pd.concat([prices["TECH1"], prices["BANK1"].shift(5, "h")], axis=1, sort=True)
    assert_same_prices(load(joined).prices, prices)
    assert sf.walk_forward(joined, "oas", "hrp", window=20).settings.periods_per_year == 252


def test_volumes_become_money_whatever_they_count(load, tmp_path):
    bars = make_bars() * [400, 400, 400, 400, 1]
    money = bars["c"] * bars["v"]
    for table in (
        {"price": bars["c"], "market_cap": bars["c"] * 2e7, "total_volume": money},
        {"price": bars["c"], "market_cap": bars["c"] * 2e7, "total_volume": bars["v"]},
        {"close": bars["c"], "total_volume": bars["v"]},
        {"close": bars["c"], "Volume BTC": money, "Volume USD": bars["v"]},
    ):
        assert_allclose(load(pd.DataFrame(table)).traded["X"], money)
    bars[["c"]].assign(Volume=money.round()).rename(columns={"c": "Close"}).to_csv(
        tmp_path / "BTC-USD.csv"
    )
    assert_allclose(sf.load_quotes(tmp_path / "BTC-USD.csv").traded["BTC-USD"], money)
    prices = sf.simulated_market(6, 80, complete=True) * 10.0 ** np.arange(-6, 5, 2)
    (1e6 / prices).to_csv(tmp_path / "v.csv")
    with pytest.raises(sf.InputError, match="counts of coins"):
        sf.load_quotes(prices, volumes=tmp_path / "v.csv")


def test_one_assets_other_figures_are_no_assets(load):
    bars = make_bars()
    shares = (5e7 * make_bars(seed=1)["c"] / 80).round()
    fund = pd.DataFrame(
        {"NAV": bars["c"], "Shares": shares, "Assets": (bars["c"] * shares).round()}
    )
    assert_same_prices(load(fund).prices["X"], bars["c"])
    for table in (
        fund.rename(columns={"NAV": "Wert"}),
        bars[["o", "c"]],
        bars[["c"]].assign(offer=(1.05 * bars["c"]).round(2)),
    ):
        with pytest.raises(sf.InputError, match="one asset's, or several"):
            load(table)
        assert load(table, wide=True).prices.shape == table.shape


def test_compustats_splits_and_stamps_without_separators(load):
    split = "datadate,tic,ajexdi,prccd\n20230103,A,4,400\n20230104,A,1,101\n20230105,A,1,102\n"
    assert load(split).prices["A"].tolist() == [100, 101, 102]
    minutes = load("t;A\n20230103 093000;1\n20230103 093100;2\n").prices
    assert minutes.index.minute.tolist() == [30, 31]


def test_columns_of_changes_are_no_assets(load, caplog):
    prices = sf.simulated_market(2, 60, complete=True)
    assert_same_prices(load(prices.assign(Chg=prices["TECH1"].diff())).prices, prices)
    assert "no prices in Chg" in caplog.text


def test_a_second_table_is_not_read(load, caplog):
    prices = sf.simulated_market(2, 30, complete=True)
    for second in ("Date,Dividend,Split\n2015-01-06,0.2,1\n", "Ex,Amount\n2015-01-06,0.2\n"):
        assert_same_prices(load(prices.to_csv() + "\nDividends\n" + second).prices, prices)
    assert "line 34 on is not read" in caplog.text


def bars_named(**names):
    return make_bars().rename(columns=names)


CURES = {
    "--price-column": (
        bars_named(c="Close")[["Close"]].assign(RSI=make_bars(seed=1)["c"]),
        "Close",
    ),
    "--wide": (make_bars()[["o", "h", "l"]], ""),
    "--exclude": (
        sf.simulated_market(2, 80, complete=True).assign(Z=make_bars()["v"].to_numpy()),
        "Z",
    ),
    "--exclude ": (
        make_bars()[["c"]].assign(B=make_bars(seed=1)["c"], Z=np.sin(np.arange(80))),
        "Z",
    ),
    "--price-column ": (
        pd.concat({n: make_bars(seed=len(n))[["c", "h"]] for n in ("A", "BB")}),
        "c",
    ),
    "--price-column  ": ("2024-01-02,5,7\n2024-01-03,6,9\n", "2"),
    "--decimal": ("date;A\n2024-01-02;1,234\n2024-01-03;2,345\n", "comma"),
    "--date-order": ("date,A\n01/02/2024,1\n01/03/2024,2\n", "dmy"),
    "--returns": (make_bars()[["c"]].pct_change()[1:], ""),
}


@pytest.mark.parametrize("flag", CURES)
def test_the_cure_that_a_message_names_works(cli, flag):
    content, value = CURES[flag]
    Path("p.csv").write_text(content if isinstance(content, str) else content.to_csv())
    code, _, err = cli("check", "p.csv")
    assert code == 2 and flag.strip() in err
    assert cli("check", "p.csv", *shlex.split(f"{flag} {value}"))[0] == 0


def test_an_excluded_column_may_hold_anything(cli, market):
    market.assign(Bad=np.where(np.arange(420) % 9, market["FUEL1"] - 200, "n.b.")).to_csv("p.csv")
    assert cli("run", "p.csv", "-e", "oas", "--window", 60, "--exclude", "Bad,CARE1")[0] == 0
    assert_same_prices(sf.load_prices("p.csv", exclude="Bad"), market)


def test_users_can_say_what_they_know(cli):
    bars = make_bars()
    table = pd.concat(dict.fromkeys(("東京", "大阪"), bars), names=["who"]).reset_index()
    table = table.assign(settled=table["d"] + pd.Timedelta(days=7), firm=table["who"] + "株", n=2.0)
    table.to_csv("p.csv", index=False, encoding="shift_jis")
    Path("s.toml").write_text(
        'sources = "p.csv"\nencoding = "shift_jis"\ndate_column = "settled"\nprice_column = 3\n'
        'symbol_column = "FIRM"\nvolume_column = "n"\n'
    )
    said = {
        "date_column": "settled",
        "price_column": 3,
        "symbol_column": "FIRM",
        "volume_column": "n",
    }
    quotes = sf.load_quotes("p.csv", encoding="shift_jis", **said)
    assert [*quotes.prices] == ["東京株", "大阪株"]
    assert_same_prices(quotes.traded["大阪株"], 2 * bars["o"].shift(7, "D"))
    flags = [part for key, value in said.items() for part in (f"--{key.replace('_', '-')}", value)]
    out = cli("check", "p.csv", "--encoding", "shift_jis", *flags)[1]
    assert (
        "Read p.csv: a row for each date and firm, dates in settled, prices in o, traded value n x o"
        in out
    )
    assert cli("check", "s.toml")[1] == out
    for wrong, message in (
        ("--price-column", "Unknown column"),
        ("--encoding", "unknown encoding"),
    ):
        assert re.search(message, cli("check", "p.csv", wrong, "nonesuch")[2])


@pytest.mark.parametrize("name", ["A™", "B®°", "É", "€uro", "Müller"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_short_text_is_never_garbled(tmp_path, name, encoding):
    (tmp_path / "p.csv").write_text(f"date,{name},C\n2024-01-02,1,2\n", encoding=encoding)
    assert [*sf.load_prices(tmp_path / "p.csv")] == [name, "C"]


def test_other_workbooks(tmp_path):
    make_bars().to_excel(tmp_path / "X.ods", startrow=2)
    assert_same_prices(sf.load_prices(tmp_path / "X.ods")["X"], make_bars()["c"])


@pytest.mark.parametrize(
    "name", [name for name in HARD.split() if name not in ("bars_shift_jis", "bars_portuguese")]
)
def test_hard_price_files_saved_again(shared, load, name):
    content = (shared / "hard" / "prices" / f"{name}.csv").read_text(encoding="utf-8")
    for again in resaved(content):
        assert_same_prices(load(again).prices, load(content).prices)
