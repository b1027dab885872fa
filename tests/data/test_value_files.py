"""Files of signals, weights, costs and rates, as people save them."""

import re

import pandas as pd
import pytest

import schurfolio as sf
from schurfolio.cli.main import main
from schurfolio.cli.values import read_options
from schurfolio.data import load_benchmark, load_dated_costs, load_numbers, load_table, load_values
from schurfolio.errors import InputError

EMPTY_YEAR = "".join(f"{day.date()};;\n" for day in pd.bdate_range("2023-01-02", periods=252))
FACTORS = "date,ticker,size,value\n2024-01-31,A,9,0.4\n2024-01-31,B,8,0.6\n2024-02-29,A,7,0.3\n2024-02-29,B,6,0.7\n"
FUND = 'Some Fund\nHoldings as of,"Jul 31, 2025"\nShares,"1,000.00"\n\nTicker,Name,Market Value,Weight (%)\nA,Aa,"1,000.50",0.4\nB,Bb,800.50,0.6\n'


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "file.csv").write_text(text)
        return str(path)

    return save


@pytest.mark.parametrize(
    ("load", "text"),
    [
        (load_values, "month,A,B\n2024-01,0.4,0.6\n2024-02,0.3,0.7\n"),
        (load_values, "month,A,B\nJan 2024,0.4,0.6\nFeb 2024,0.3,0.7\n"),
        (load_values, f";A;B\n{EMPTY_YEAR}2024-01-31;0,4;0,6\n2024-02-29;0,3;0,7\n"),
        (load_values, "date,asset,x\n2024-01-31,A,.4\n2024-01-31,B.,.6\n2024-02-29,A,.3\n2024-02-29,B,.7\n"),
        (load_table, FACTORS.replace("value", "weight")),
        (load_benchmark, "date,A,B,Total\n2023-12-29,0,0,0\n2024-01-31,.4,.6,1\n2024-02-29,.3,.7,1\n"),
    ],
    ids=["months", "named months", "empty start", "stray dot", "other numbers", "zeros and total"],
)  # fmt: skip
def test_a_table_reads_as_a_clean_one(saved, load, text):
    table = load(saved(text)).dropna(how="all")
    assert table.to_csv().split() == ["date,A,B", "2024-01-31,0.4,0.6", "2024-02-29,0.3,0.7"]


def test_saved_periods_are_known_at_their_end(tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    pd.DataFrame({"A": [1.0, 2.0]}, months).to_parquet(tmp_path / "signal.parquet")
    assert [*load_values(tmp_path / "signal.parquet").index.day] == [31, 29]


def test_a_long_file_whose_assets_never_repeat(saved):
    text = "Datum;Aktie;Gewicht\n31.01.2024;A;50%\n31.01.2024;B;50%\n29.02.2024;C;100%\n"
    assert load_table(saved(text)).sum().to_dict() == {"A": 0.5, "B": 0.5, "C": 1}


def test_a_firm_called_total_stays(saved):
    assert [*load_table(saved("date,A,Total\n2024-01-31,.4,.6\n"))] == ["A", "Total"]


@pytest.mark.parametrize(
    ("load", "text"),
    [
        (load_values, ",0\nA,0.4\nB,0.6\n"),
        (load_values, ",size\nA,0.4\nB,0.6\n"),
        (load_values, "asset,size,\nA,0.4,\nB,0.6,\n"),
        (load_numbers, "sector,budget\nA,40%\nB,60%\nTotal,100%\n"),
        (load_numbers, "asset,mine,comment\nA,0.4,cheap\nB,0.6,\nC,,no view\n"),
        (load_benchmark, FUND),
    ],
)
def test_a_list_reads_as_a_clean_one(saved, load, text):
    assert load(saved(text)).to_dict() == pytest.approx({"A": 0.4, "B": 0.6})


@pytest.mark.parametrize(
    ("load", "text", "cause"),
    [
        (load_values, FACTORS, "under size, value.*FILE#value"),
        (load_values, "asset,size,value\nA,1,2\nB,3,4\n", "under size, value"),
        (load_values, "date,A,B\n2024Q5,1,2\n2024Q6,3,4\n", "dates that cannot be read"),
        (load_values, "date,A,A\n2024-01-31,1,2\n", "More than one column for A"),
        (load_values, "date,A\n01/02/2024,1\n01/03/2024,2\n", "cannot be told apart"),
        (load_table, "asset,2024-01-31\nA,0.4\nB,0.6\n", "Give each date a row"),
        (load_numbers, "asset,view\n", "no numbers"),
        (load_dated_costs, "date,A,B\n2024-01-31,5,#REF!\n2024-02-29,5,6\n", "B on 2024-01-31"),
        (load_benchmark, "date,A,B\n2024-01-31,.4,.6\n2024-02-29,,.7\n", "2024-02-29 sum to 0.7"),
        (load_benchmark, "date,SPY\n2024-01-30,0.01\n2024-01-31,-0.02\n", "returns, compound"),
    ],
)
def test_a_refusal_names_the_cause(saved, load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(saved(text))


def test_a_benchmark_under_two_rows_of_headings(saved):
    text = "Price,Close,Volume,Close,Volume\nTicker,A,A,B,B\nDate,,,,\n2024-01-30,50,900,7,80\n2024-01-31,51,700,8,60\n"
    assert [*load_benchmark(saved(text) + "#A")] == [50, 51]


def test_signals_go_by_their_columns_and_never_replace_each_other(saved):
    path = saved(FACTORS)
    signals = read_options({"signals": [f"{path}#size", f"{path}#value"]}, "run")["signals"]
    assert {name: table.iat[0, 0] for name, table in signals.items()} == {"size": 9, "value": 0.4}
    with pytest.raises(InputError, match="Two `signals` are named size"):
        read_options({"signals": [f"{path}#size"] * 2}, "run")


@pytest.fixture
def prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices = sf.simulated_market(assets=5, rows=300, complete=True)
    return prices.set_axis(["BRK/B", "B", "C", "D", "E"], axis=1)


def test_given_weights_take_jobs_and_report_no_forecast(prices, tmp_path):
    prices.to_csv("prices.csv")
    pd.DataFrame({"B": 1.0}, prices.index[:1]).to_csv("mine.csv")
    run = "run prices.csv --targets mine.csv --benchmark C --jobs 1 --out out"
    assert main(run.split()) == 0
    assert "<th>Forecast</th>" not in (tmp_path / "out/report.html").read_text()


def test_todays_page_and_warnings(prices, tmp_path, capsys):
    prices.iloc[-100:, 1:3] *= 1.9
    prices.iloc[-10:, 4] *= 1.57
    prices.to_csv("prices.csv")
    (tmp_path / "index.csv").write_text("asset,weight\nB,0.5\nD,0.5\n")
    weights = "weights prices.csv -e sample -a equal --allow-stale --cash 1e6 --report today.html"
    limits = "--benchmark index.csv --bounds D=0:0 --bounds B=0.1:0.1 --exclude E"
    assert main([*weights.split(), *limits.split()]) == 0  # BRK/B is no pair of coins
    warnings, page = capsys.readouterr().err, (tmp_path / "today.html").read_text()
    assert "  C, " in warnings
    assert "  E, " not in warnings
    assert "-50.00%" in page  # a member that is not held
    assert re.findall(r'<tr><td class="text">(\w)<', page.split("Doubtful prices")[1]) == ["C", "B"]
    assert "2 values with SHA-256" in page
