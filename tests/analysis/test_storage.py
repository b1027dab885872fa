import itertools
import json
import os
import shutil
import sys
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import schurfolio as sf
from schurfolio import forks
from schurfolio.analysis.storage import writing
from schurfolio.estimators import save_state
from schurfolio.files import protect, replacing, unprotect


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
    assert (manifest["format_version"], manifest["settings"]["window"]) == (3, 60)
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

    monkeypatch.setattr(writing, "_write_weights", disk_full)
    with pytest.raises(OSError, match="No space"):
        run(market).save(tmp_path, report=False)
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform != "linux", reason="only there does the program fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("step", ["_write_weights", "_write_report"])
def test_a_failure_in_either_process_leaves_the_earlier_run_whole(
    market, tmp_path, monkeypatch, step
):
    earlier, later = run(market, "equal"), run(market)
    monkeypatch.setattr(forks, "allowed", True)
    monkeypatch.setattr(forks, "available_cores", lambda: 2)
    earlier.save(tmp_path)
    before = contents(tmp_path)
    assert sf.load_result(tmp_path).verdict in before[tmp_path / "report.html"].decode()

    def disk_full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(writing, step, disk_full)
    with pytest.raises(OSError, match="No space"):
        later.save(tmp_path)
    assert contents(tmp_path) == before and not [*tmp_path.glob(".*")]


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


RUN = ("run", "p.csv", "-e", "oas", "-a", "hrp", "--window", 60, "--out", "out")
WEIGHTS = ("weights", "p.csv", "-e", "oas", "--window", 60, "--allow-stale")


def test_a_run_with_no_answer_does_not_replace_a_good_one(cli, market):
    market.to_csv("p.csv")
    cli(*RUN, "--no-report")
    before = contents(Path("out"))
    failing = ("-e", "sample:window=3", "-a", "min-variance", "--long-short", "--out", "out")
    code, _, err = cli("run", "p.csv", "--window", 60, *failing)
    assert code == 1 and "the earlier run in out is kept" in err
    assert contents(Path("out")) == before


@pytest.mark.parametrize("name", ["summary.csv", "weights/oas__hrp.csv", "report.html", "run.json"])
def test_edited_results_are_refused_before_the_work_starts(cli, market, name, monkeypatch):
    market.to_csv("p.csv")
    assert cli(*RUN)[0] == 0
    path = Path("out", name)
    path.write_bytes(path.read_bytes().replace(b"1", b"2", 1))
    before = contents(Path("out"))
    monkeypatch.setattr("schurfolio.cli.run.walk_forward", pytest.fail)
    code, _, err = cli(*RUN, "-a", "equal")
    assert code == 2 and name in err
    assert name != "report.html" or cli("report", "out")[0] == 2
    assert contents(Path("out")) == before


def test_a_run_does_not_replace_what_it_reads(cli, market):
    market.to_csv("p.csv")
    cli(*RUN, "-a", "equal", "--no-report")
    before = contents(Path("out"))
    code, _, err = cli("run", "out/returns.csv", "--returns", "--window", 60, "--out", "out")
    assert code == 2 and "is read by this run" in err and contents(Path("out")) == before


@pytest.mark.parametrize(
    ("flag", "content"),
    [
        ("--out", "date,asset,weight,comment\n2024-01-02,A,1.0000000000,mine\n"),
        ("--out", "date,asset,weight\n2024-01-02,A,0.50\n2024-01-02,B,0.50\n"),
        ("--out", "date,asset,weight\n2024-01-02,A,1.0000000000\n2024-02-02,A,1.0000000000\n"),
        ("--orders", "asset,side,quantity,price\nA,buy,1,2\n"),
    ],
)
def test_weights_does_not_replace_a_file_that_only_resembles_its_own(cli, market, flag, content):
    market.to_csv("p.csv")
    Path("mine.csv").write_text(content)
    assert cli(*WEIGHTS, "--cash", 1000, flag, "mine.csv")[0] == 2
    assert Path("mine.csv").read_text() == content


@pytest.mark.parametrize(
    "command",
    [(*WEIGHTS, "--out", "f.csv"), (*WEIGHTS, "--out", "f.json"), (*WEIGHTS, "--cash", 1e5, "--orders", "f.csv"), ("fetch", "p.csv", "--out", "f.parquet")],
)  # fmt: skip
def test_a_file_of_ours_is_replaced_until_it_is_edited(cli, market, command):
    market.to_csv("p.csv")
    assert cli(*command)[0] == cli(*command, "--end", "2016-06")[0] == 0
    path = Path(command[-1])
    if path.suffix == ".parquet":
        pd.read_parquet(path)[5:].to_parquet(path)
    else:
        path.write_text(path.read_text().replace("1", "2"))
    edited = path.read_bytes()
    assert cli(*command)[0] == 2 and path.read_bytes() == edited


def test_one_kind_of_our_files_does_not_replace_another(cli, market):
    market.to_csv("raw.csv")
    cli("fetch", "raw.csv", "--out", "p.csv"), cli(*WEIGHTS, "--out", "w.csv")
    before = contents(Path())
    for flags in (
        ("--out", "p.csv"),
        ("--cash", 99, "--orders", "p.csv"),
        ("--cash", 99, "--orders", "w.csv"),
    ):
        assert cli(*WEIGHTS, *flags)[0] == 2
    assert contents(Path()) == before


def test_a_stream_is_not_saved_over_another_file(tmp_path, market):
    stream, path = sf.estimator("ew").fit(market.pct_change()), tmp_path / "state.npz"
    save_state(stream, path), save_state(stream, path)
    path.write_text("mine")
    with pytest.raises(sf.InputError, match="holds something else"):
        save_state(stream, path)


def killed_at(step, action):
    """Run `action` in a child that dies at that rename or removal. Return False if it finished."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        return os.waitpid(child, 0)[1] != 0
    steps = itertools.count()

    def mortal(call):
        return lambda *given, **named: os._exit(9) if next(steps) == step else call(*given, **named)

    os.replace, os.unlink, os.rmdir = map(mortal, (os.replace, os.unlink, os.rmdir))
    try:
        action()
    finally:
        os._exit(0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked process")
def test_a_kill_at_any_step_leaves_the_old_run_or_the_new_one(market, tmp_path, monkeypatch):
    old, new = run(market, "equal"), run(market[:-9], "hrp")
    monkeypatch.setattr(
        writing, "_write_weights", lambda _, path: path.write_text("date,asset,weight\n")
    )
    wholes = []
    for result, name in ((old, "old"), (new, "new")):
        (tmp_path / name).mkdir(), (tmp_path / name / "mine.txt").write_text("mine")
        result.save(tmp_path / name, report=False)
        wholes.append({path.name: content for path, content in contents(tmp_path / name).items()})
    outcomes = []
    for step in itertools.count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(step))
        if not killed_at(step, partial(new.save, folder, report=False)):
            break
        visible = {path.name: path.read_bytes() for path in folder.glob("[!.]*.*")}
        assert any(visible.items() <= whole.items() for whole in wholes)
        assert sf.load_result(folder).strategies in (old.strategies, new.strategies)
        outcomes.append(wholes.index({path.name: c for path, c in contents(folder).items()}))
    assert outcomes == sorted(outcomes) and {*outcomes} == {0, 1} and len(outcomes) > 20


@pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked process")
def test_a_killed_writers_draft_is_cleared(tmp_path):
    def write():
        with replacing(tmp_path / "w.csv") as draft:
            draft.write_text("new")

    assert killed_at(0, write) and len([*tmp_path.iterdir()]) == 1
    write()
    assert [path.name for path in tmp_path.iterdir()] == ["w.csv"]
