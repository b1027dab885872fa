"""Files that released versions wrote, from simulated prices, must open whole."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from canned import walk
from conftest import assert_same_prices
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.estimators import load_state

FORMATS = Path(__file__).parent / "formats"


def test_a_run_of_format_1():
    folder = FORMATS / "run-1"
    result, stored = sf.load_result(folder), json.loads((folder / "run.json").read_text())
    assert result.strategies == [
        (each["estimator"], each["allocator"]) for each in stored["strategies"]
    ]
    assert_allclose(result.weights("oas", "hrp").sum(axis=1), 1)
    assert_allclose(result.summary["variance"], pd.read_csv(folder / "summary.csv")["variance"])
    assert len(result.events) == len(pd.read_csv(folder / "events.csv"))
    assert result.verdict in result.report()


def test_a_run_of_format_2():
    folder = FORMATS / "run-2"
    result, stored = sf.load_result(folder), pd.read_csv(folder / "summary.csv")
    assert len(result.strategies) == 4 and result.varied == ["cost_bps"]
    for column in ("variance", "sharpe", "information_ratio"):
        assert_allclose(result.summary[column], stored[column])
    assert result.verdict in result.report()


def test_a_run_of_format_1_can_be_replaced(tmp_path, market):
    shutil.copytree(FORMATS / "run-1", tmp_path / "out")
    sf.walk_forward(market, "nls", "hrp", window=60).save(tmp_path / "out", report=False)
    assert [path.name for path in (tmp_path / "out" / "weights").iterdir()] == ["nls__hrp.csv"]


@pytest.mark.parametrize("name", ["online", "ew-lw"])
def test_a_stream_of_format_1(name):
    returns = sf.load_prices(FORMATS / "study-1" / "prices.csv").pct_change()[1:]
    stored = load_state(FORMATS / "stream-1" / f"{name}.npz").partial_fit(returns[50:])
    fresh = sf.estimator(name).fit(returns[:50]).partial_fit(returns[50:])
    assert_allclose(stored.covariance_, fresh.covariance_, rtol=1e-9)


def test_a_cache_of_format_1(tmp_path):
    shutil.copytree(FORMATS / "cache-1", tmp_path / "old")
    prices = sf.load_prices("yahoo:AAA", end="2024-01-22", offline=True, cache=tmp_path / "old")
    assert_same_prices(prices["AAA"], walk(pd.bdate_range("2024-01-02", periods=15)))
    coin = sf.load_prices(
        "binance:BTC/USDT", end="2024-01-22", offline=True, cache=tmp_path / "old"
    )
    assert_same_prices(coin["BTC/USDT"], walk(pd.date_range("2024-01-01", "2024-12-31"))[:22])


def test_a_study_of_format_1_writes_its_own_weight_files_again(cli):
    for folder in ("study-1", "weights-1"):
        shutil.copytree(FORMATS / folder, ".", dirs_exist_ok=True)
    assert cli("weights", "study.toml", "--out", "weights.csv", "--orders", "orders.csv")[0] == 0
    assert cli("weights", "study.toml", "--out", "weights.json")[0] == 0
    assert Path("weights.csv").read_text() == (FORMATS / "weights-1" / "weights.csv").read_text()
    now, then = (pd.read_csv(at / "orders.csv", index_col="asset") for at in (Path(), FORMATS / "weights-1"))  # fmt: skip
    assert [*now] == [*then] and (now["quantity"] - then["quantity"]).abs().max() <= 1
    now, then = (json.loads((at / "weights.json").read_text()) for at in (Path(), FORMATS / "weights-1"))  # fmt: skip
    assert now["weights"] == then["weights"] and now.keys() >= then.keys()
