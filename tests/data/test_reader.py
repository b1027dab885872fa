import gzip
import subprocess
import sys
import time
import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_prices

import schurfolio as sf

DATES = pd.to_datetime(["2024-01-11", "2024-01-12", "2024-01-15"])
WIDE = pd.DataFrame({"A": [1200.5, 1210.25, 990], "B": [5.5, np.nan, 6]}, DATES.rename("date"))
CLEAN = "date,A,B\n2024-01-11,1200.5,5.5\n2024-01-12,1210.25,\n2024-01-15,990,6\n"


@pytest.fixture
def read(tmp_path):
    def load(content, name="A.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return sf.load_prices(tmp_path / name, **options)

    return load


def with_dates(form):
    return WIDE.set_axis(DATES.map(form).rename("date")).to_csv()


FORMS = {
    "clean": CLEAN,
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "German": "Datum;A;B\n11.01.2024;1.200,5;5,5\n12.01.2024;1.210,25;\n15.01.2024;990;6\n",
    "money": 'Date, A, B\n1/11/24, "$1,200.50", $5.5\n1/12/24, "$1,210.25", #N/A\n1/15/24, $990, $6',
    "title and notes": "Prices, 2024\nExported,2024-02-01\n\n" + CLEAN + ",,\nTotal,9,9\nSource: us\n",
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "units": CLEAN.replace("B\n", "B\n,USD,USD\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "pasted twice": CLEAN + CLEAN,
    "newest first": WIDE[::-1].to_csv(),
    "row numbers": WIDE.reset_index().to_csv(),
    "unnamed dates": CLEAN.removeprefix("date"),
    "dates last": WIDE.reset_index()[["A", "B", "date"]].to_csv(index=False),
    "notes column": WIDE.assign(Notes="ok").to_csv(),
    "long": WIDE.stack().rename("Close").rename_axis(["Date", "Ticker"]).to_csv(),
    "long, mixed case": WIDE.stack().rename("Close").rename_axis(["Date", "Ticker"]).to_csv().replace("12,A", "12,a"),
    "long, other words": WIDE.stack().rename("level").rename_axis(["when", "who"]).to_csv(),
    "fields over tickers": pd.concat({"Open": WIDE * 2, "Close": WIDE}, axis=1).to_csv(),
    "joined names": pd.concat([(WIDE * 2).add_suffix("_Close"), WIDE.add_suffix(" Adj Close")], axis=1).to_csv(),
    "month names": with_dates(lambda date: f"{date:%b %d, %Y}"),
    "Excel month names": with_dates(lambda date: f"{date:%d-%b-%y}"),
    "compact": with_dates(lambda date: f"{date:%Y%m%d}"),
    "serial": with_dates(lambda date: (date - pd.Timestamp("1899-12-30")).days),
    "seconds": with_dates(lambda date: int(date.timestamp())),
    "Tokyo midnight": with_dates(lambda date: f"{date}+09:00"),
    "New York close": with_dates(lambda date: f"{date:%Y-%m-%d}T16:00:00-05:00"),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it(read, form):
    prices = read(FORMS[form])
    assert [*prices] == ["A", "B"]
    assert_same_prices(prices, WIDE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert [*read(CLEAN.replace("B", "Nestlé"), encoding=encoding)] == ["A", "Nestlé"]


def test_a_dataframe_is_a_source_like_any_other(tmp_path):
    WIDE[["B"]].to_csv(tmp_path / "b.csv")
    assert_same_prices(sf.load_prices(WIDE), WIDE)
    assert_same_prices(sf.load_prices(WIDE[["A"]], tmp_path / "b.csv"), WIDE)
    compounded = sf.load_prices(WIDE[["A"]].pct_change()[1:], returns=True)
    assert compounded["A"].tolist() == pytest.approx((WIDE["A"] / 1200.5).tolist())
    assert sf.load_quotes(WIDE, volumes=tmp_path / "b.csv").traded["B"].iloc[0] == 5.5


def test_containers(tmp_path):
    (tmp_path / "p.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        archive.writestr("inner.csv", CLEAN)
    WIDE.to_excel(tmp_path / "p.XLSX", startrow=2, startcol=1, engine="openpyxl")
    by_ticker = (
        pd.concat({"Open": WIDE * 2, "Close": WIDE}, axis=1).swaplevel(axis=1).sort_index(axis=1)
    )
    by_ticker.to_excel(tmp_path / "merged.xlsx")
    by_ticker.to_parquet(tmp_path / "levels.parquet")
    WIDE.reset_index().to_parquet(tmp_path / "column.parquet")
    WIDE.tz_localize("Asia/Tokyo").rename_axis(None).to_parquet(tmp_path / "zoned.parquet")
    WIDE.stack().rename_axis(["date", "symbol"]).to_frame("close").to_parquet(tmp_path / "long.pq")
    for path in tmp_path.iterdir():
        assert_same_prices(sf.load_prices(path)[["A", "B"]], WIDE)


def test_a_workbook_with_two_sheets_needs_one_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "p.xlsx") as book:
        (WIDE * 2).to_excel(book, sheet_name="Old")
        WIDE.to_excel(book, sheet_name="New")
    with pytest.raises(sf.InputError, match=r"p\.xlsx#Old"):
        sf.load_prices(tmp_path / "p.xlsx")
    assert_same_prices(sf.load_prices(f"{tmp_path}/p.xlsx#New"), WIDE)


def test_a_folder_or_glob_of_one_file_per_asset(tmp_path):
    WIDE["A"][:2].rename("Close").to_csv(tmp_path / "A-1d-2024-01.csv")
    WIDE["A"][1:].rename("Close").to_csv(tmp_path / "A-1d-2024-02.csv")
    WIDE["B"].dropna().rename("PRICE").to_csv(tmp_path / "B.csv.gz")
    (tmp_path / "README.md").write_text("notes")
    for source in (tmp_path, tmp_path / "*.csv*"):
        assert_same_prices(sf.load_prices(source)[["A", "B"]], WIDE)


def test_the_adjusted_close_wins_and_volume_is_valued_at_the_raw_one(tmp_path):
    path = tmp_path / "X.csv"
    path.write_text("Date,Close,Adj Close,Volume\n2024-01-02,100,98,3\n2024-01-03,98,98,2K\n")
    quotes = sf.load_quotes(path)
    assert quotes.prices["X"].tolist() == [98, 98]
    assert quotes.traded["X"].tolist() == [300, 196_000]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "csv.gz"])
def test_awkward_names_survive_a_round_trip(cli, market, suffix):
    names = [
        "=1+1",
        "<b>x</b>",
        "NA",
        "NAN",
        "0700",
        "BTC/USDT",
        "OPEN",
        "LOW",
        "COIN",
        "ID",
        "DAY",
        "7203",
    ]
    market.set_axis(names, axis=1).to_parquet("in.parquet")
    assert cli("fetch", "in.parquet", "--out", f"out.{suffix}")[0] == 0
    prices = sf.load_prices(f"out.{suffix}")
    assert [*prices] == names
    assert_same_prices(prices, market, rtol=1e-14)


def test_awkward_names_in_a_long_file(read):
    rows = (f"2024-01-0{day},{name},{day}.5" for day in (2, 3) for name in ("NA", "0700", "NAN"))
    assert [*read("date,ticker,close\n" + "\n".join(rows))] == ["NA", "0700", "NAN"]


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Pacific/Auckland"])
def test_midnight_anywhere_is_one_row(tmp_path, monkeypatch, zone):
    monday = pd.bdate_range("2024-03-04", periods=30)  # over both changes to summer time
    for name, place in enumerate(["Europe/Berlin", "America/New_York", "UTC"]):
        pd.Series(1.5, monday.tz_localize(place), name="Close").to_csv(tmp_path / f"{name}.csv")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        prices = sf.load_prices(tmp_path)
    time.tzset()
    assert prices.index.tolist() == monday.tolist() and prices.notna().all(axis=None)


def test_hourly_stamps_keep_their_zone(read):
    prices = read("time,A\n2024-01-02 10:00+01:00,1\n2024-01-02 11:00+01:00,2\n")
    assert prices.index.hour.tolist() == [10, 11] and prices.index[0].utcoffset().seconds == 3600
    assert read("Date,Time,Close\n2024-01-02,9:00,1\n2024-01-02,10:00,2\n").index.hour.tolist() == [
        9,
        10,
    ]


def test_day_and_month_are_told_apart_or_asked_for(read):
    doubtful = "date,A\n01/02/2024,1\n01/03/2024,2\n"
    with pytest.raises(sf.InputError, match=r"`date_order='dmy'` or `date_order='mdy'`"):
        read(doubtful)
    assert read(doubtful, date_order="dmy").index.month.tolist() == [2, 3]
    assert read("date,A\n11/01/2024,1\n12/01/2024,2\n01/02/2024,3\n").index.day.tolist() == [
        11,
        12,
        1,
    ]


def test_a_doubtful_comma_is_asked_about(read):
    content = "date;A\n2024-01-02;1,234\n2024-01-03;2,345\n"
    with pytest.raises(sf.InputError, match=r"`decimal[^`]*`"):
        read(content)
    assert read(content, decimal="comma")["A"].tolist() == [1.234, 2.345]
    assert read(content, decimal="point")["A"].tolist() == [1234, 2345]


def test_returns(read):
    returns = pd.DataFrame({"A": [0.02, -0.03, 0.01], "B": [np.nan, -0.01, 0.04]}, DATES)
    with pytest.raises(sf.InputError, match=r"`returns[^`]*`"):
        read(returns.to_csv())
    with pytest.raises(sf.InputError, match=r"`percent[^`]*`"):
        read((100 * returns).to_csv(), returns=True)
    with pytest.raises(sf.InputError, match="look like prices"):
        read(CLEAN, returns=True)
    signed = returns.map("{:.1%}".format, na_action="ignore").to_csv()
    for prices in (
        read(returns.to_csv(), returns=True),
        read((100 * returns).to_csv(), percent=True),
        read(signed, returns=True),
        read(signed, percent=True),
    ):
        assert_same_prices(prices.pct_change()[1:], returns)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("date,A\n", "no rows"),
        (CLEAN + "2024-01-12,1,\n", "A has two prices on 2024-01-12"),
        (CLEAN.replace("990", "n.b. 990"), "A on 2024-01-15 is 'n.b. 990'"),
        (CLEAN.replace("990", "0"), "A is 0 on 2024-01-15"),
        (CLEAN.replace("990", "inf"), "A is inf on 2024-01-15"),
        (CLEAN.replace("990", '"9,9"'), "not a number with a decimal point"),
        (CLEAN[:-4], "cut short"),
        (CLEAN.replace("1210", "1,210"), "stray separator"),
        (CLEAN.replace("01-12", "02-30"), "'2024-02-30' is not a date"),
        (CLEAN.replace("2024-01-12", ""), "after 2024-01-11 has prices"),
        (CLEAN.replace("B", "A"), "More than one column for A"),
        (CLEAN.replace(",B", ""), "Column 3 has values but no name"),
        (CLEAN.split("\n", 1)[1], "no header"),
        ("Date,Open,High,Low\n2024-01-02,1,2,1\n", "no Close"),
    ],
)
def test_a_damaged_file_is_refused_by_name(read, content, message):
    with pytest.raises(sf.InputError, match=message) as refusal:
        read(content)
    assert "A.csv" in str(refusal.value)


def test_random_damage_is_read_or_refused_but_never_crashes(read):
    random, outcomes = np.random.default_rng(0), set()
    for form in FORMS.values():
        for _ in range(25):
            at = random.integers(len(form))
            junk = random.choice(["", ",", '"', "\n", "\0", "x", "9", ";", "-", " ", "."])
            try:
                outcomes.add(type(read(form[:at] + junk + form[at + random.choice([0, 1, 9]) :])))
            except sf.InputError as error:
                outcomes.add(type(error))
    assert outcomes == {pd.DataFrame, sf.InputError}


@pytest.mark.parametrize(
    ("name", "date_column", "form", "price_column", "options"),
    [
        ("binance_futures_1m_milliseconds.csv", 0, "ms", 4, {"header": None}),
        ("binance_spot_1h_microseconds.csv", 0, "us", 4, {"header": None}),
        ("binance_spot_1h_ms_user_header.csv", 0, "ms", 4, {}),
        ("coingecko_btc-usd-max.csv", 0, "%Y-%m-%d %H:%M:%S UTC", 1, {}),
        ("coingecko_excel_resaved.csv", 0, "%Y-%m-%d %H:%M:%S UTC", 1, {}),
        ("coinmarketcap_btc.csv", 0, "%Y-%m-%dT00:00:00.000Z", 8, {"sep": ";"}),
        ("cryptodatadownload_ethusdt_d.csv", 0, "ms", 6, {"skiprows": 1}),
        ("investing_com_btc.csv", 0, "%d-%m-%Y", 1, {}),
        ("investing_com_eth.csv", 0, "%d-%m-%Y", 1, {}),
        ("investing_com_excel_resaved.csv", 7, "ISO8601", 1, {}),
        ("long_symbol_date.csv", 1, "ISO8601", 2, {"skiprows": lambda line: line % 4 > 1 or line in (4, 8, 12)}),
        ("nasdaq_com_aapl.csv", 0, "%m/%d/%Y", 1, {}),
        ("stooq_aapl_us_d.csv", 0, "ISO8601", 4, {}),
        ("yahoo_download_MUV2.DE.csv", 0, "ISO8601", 5, {}),
        ("yfinance_3row_header.csv", 0, "ISO8601", 1, {"skiprows": 2}),
        ("yfinance_3row_header_excel_resaved.csv", 0, "%d-%m-%y", 1, {"skiprows": 2}),
        ("yfinance_group_by_ticker.csv", 0, "ISO8601", 4, {"skiprows": 2}),
    ],
)  # fmt: skip
def test_real_exports(shared, name, date_column, form, price_column, options):
    table = pd.read_csv(shared / "exports" / name, **options)
    how = {"unit": form} if form in ("ms", "us") else {"format": form}
    dates = pd.to_datetime(table.iloc[:, date_column], **how)
    closes = (
        table.iloc[:, price_column].astype(str).str.replace("[$,]", "", regex=True).astype(float)
    )
    expected = closes.set_axis(dates).sort_index()
    assert_same_prices(sf.load_prices(shared / "exports" / name).iloc[:, 0], expected)


@pytest.mark.parametrize(
    ("name", "skip"), [("ken_french_factors", 3), ("ken_french_5_industry", 11)]
)
def test_real_french_files(shared, name, skip):
    path = shared / "exports" / f"{name}.CSV"
    table = pd.read_csv(path, skiprows=skip, nrows=1169, index_col=0)
    dates = pd.date_range("1926-07-31", "2023-11-30", freq="ME")
    actual = 1 + sf.load_prices(path).pct_change()[1:]
    assert_same_prices(actual, 1 + table.set_axis(dates) / 100)


@pytest.mark.parametrize("codes", [["600000", "000001"], ["NA", "RY"], ["NA"]])
def test_symbols_stay_text_whatever_the_first_ones_look_like(read, codes):
    rows = "".join(f"{day:%F},{code},{day.day}.5\n" for code in codes for day in DATES)
    assert read("date,code,close\n" + rows).iloc[0].to_dict() == dict.fromkeys(codes, 11.5)


@pytest.mark.parametrize("form", ["%d-%b-%y", "%d%b%y", "%a, %d %B %y 16:00", "%m/%d/%y"])
def test_a_year_of_two_digits_has_one_century_in_every_spelling(read, form):
    dates = pd.to_datetime(["1962-01-15", "1974-03-15", "1999-01-15", "2024-01-15"])
    prices = read("date,A\n" + "".join(f'"{date:{form}}",{date.year}.5\n' for date in dates))
    assert prices["A"].to_dict() == {date: date.year + 0.5 for date in dates}


def test_fractions_of_a_second_do_not_change_a_zone(read):
    times = pd.date_range("2024-01-01 00:59:59.999+09:00", periods=5, freq="h")
    prices = read("date,A\n" + "".join(f"{each.isoformat()},{each.hour + 1}\n" for each in times))
    assert [*map(str, prices.index)] == [*map(str, times)]


def test_percent_signs_count_in_every_column_of_returns(read):
    rows = "date,A,B\n2024-01-11,{},2%\n2024-01-12,{},-1%\n"
    assert read(rows.format(0, 0), percent=True)["B"].tolist() == pytest.approx([1, 1.02, 1.0098])
    with pytest.raises(sf.InputError, match="Only some of its returns have a percent sign"):
        read(rows.format("0.1%", 0.2), percent=True)


def test_reading_text_and_sizing_orders_import_nothing_for_downloads(tmp_path):
    (tmp_path / "p.csv").write_text(CLEAN)
    script = (
        "import sys, schurfolio.data as data; data.load_prices(sys.argv[1]); data.Lot();"
        "print(*{'tenacity', 'requests', 'pyarrow.parquet'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", script, tmp_path / "p.csv"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "\n"
