import json

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import schurfolio as sf
from schurfolio.backtest import storage
from schurfolio.files import protect, unprotect


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run(prices, allocators="hrp"):
    return sf.walk_forward(prices, "oas", allocators, window=60)


def test_the_files_hold_the_result_exactly(market, tmp_path):
    result = run(market, ["schur:gamma=0.5", "min-variance"])
    result.save(tmp_path, report=False)

    def read(name):
        return pd.read_csv(tmp_path / name, engine="pyarrow")

    assert_array_equal(read("summary.csv")["variance"], result.summary["variance"])
    assert_array_equal(read("returns.csv").set_index("date"), result.returns)
    assert read("events.csv")["event"].tolist() == result.events["event"].tolist()
    manifest = json.loads((tmp_path / "run.json").read_text())
    assert (manifest["format_version"], manifest["settings"]["window"]) == (1, 60)
    for strategy in manifest["strategies"]:
        wide = read(strategy["weights"]).pivot(index="date", columns="asset", values="weight")
        expected = result.weights(strategy["estimator"], strategy["allocator"])
        assert_array_equal(wide.reindex(columns=market.columns).fillna(0), expected)


def test_the_hash_follows_the_data(market, tmp_path):
    def fingerprint(prices):
        run(prices).save(tmp_path, report=False)
        return json.loads((tmp_path / "run.json").read_text())["data"]["sha256"]

    original = fingerprint(market)
    assert fingerprint(market.copy()) == original
    market.iloc[5, 5] *= 1.0001
    assert fingerprint(market) != original


def test_a_new_run_replaces_the_old_one_and_nothing_else(market, tmp_path):
    run(market, "equal").save(tmp_path, report=False)
    (tmp_path / "weights" / "mine.csv").write_text("mine")
    run(market, "hrp").save(tmp_path, report=False)
    assert {path.name for path in (tmp_path / "weights").iterdir()} == {"mine.csv", "oas__hrp.csv"}


@pytest.mark.parametrize("name", ["returns.csv", "run.json", "weights/oas__hrp.csv"])
def test_someone_elses_file_is_not_overwritten(market, tmp_path, name):
    (tmp_path / "weights").mkdir()
    (tmp_path / name).write_text("[1]")
    with pytest.raises(sf.InputError, match="did not write"):
        run(market).save(tmp_path, report=False)
    assert contents(tmp_path) == {tmp_path / name: b"[1]"}


def test_a_failed_save_leaves_the_earlier_run_whole(market, tmp_path, monkeypatch):
    run(market, "equal").save(tmp_path, report=False)
    before = contents(tmp_path)

    def disk_full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(storage, "_write_weights", disk_full)
    with pytest.raises(OSError, match="No space"):
        run(market).save(tmp_path, report=False)
    assert contents(tmp_path) == before


def test_names_stay_text(market, tmp_path):
    names = [
        "=1+1",
        "<b>x</b>",
        "NA",
        "NAN",
        "0700",
        "BTC/USDT",
        "'=x",
        "a,b",
        "-1",
        "@A",
        "é",
        "'",
    ]
    run(market.set_axis(names, axis=1), {"../=up": "equal", "../=UP": "equal"}).save(
        tmp_path, report=False
    )
    first, second = (tmp_path / "weights").iterdir()
    assert first.name.lower() != second.name.lower()
    cells = pd.read_csv(first, dtype=str, keep_default_na=False)["asset"].unique()
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert [unprotect(cell) for cell in cells] == names
    assert f",{protect('=1+1')}," in (tmp_path / "events.csv").read_text()
