"""Damaged input is read or refused, never a traceback; and failed writes lose nothing."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import schurfolio as sf
from schurfolio import data
from schurfolio.cli.study_file import with_study_file
from schurfolio.cli.values import read_options
from schurfolio.estimators import ESTIMATORS, load_state, save_state
from schurfolio.strategies import ALLOCATORS

JUNK = [
    b"",
    b",",
    b'"',
    b"\n",
    b"\0",
    b"x",
    b"9",
    b";",
    b"-",
    b" ",
    b".",
    b"=",
    b"[",
    b"\xff",
    b"/",
    b":",
]


def outcomes(content, read, count=150):
    """What comes of `count` small injuries: True where it was read, False where refused."""
    random, found = np.random.default_rng(0), set()
    for _ in range(count):
        at = random.integers(len(content))
        try:
            read(
                content[:at]
                + JUNK[random.integers(len(JUNK))]
                + content[at + random.choice([0, 1, 9]) :]
            )
            found.add(True)
        except (sf.InputError, FileNotFoundError):
            found.add(False)
    return found


def read_study(path):
    read_options(with_study_file({"sources": [str(path)]}, "run"), "run")


@pytest.mark.parametrize(
    ("load", "content"),
    [
        (data.load_holdings, 'asset,quantity\nA,10\nB,"1,200.5"\n'),
        (data.load_members, "asset,from,to\nA,2020-01-31,\nB,13/02/2020,14/03/2021\n"),
        (data.load_groups, "asset,group\nA,x\nB,y\n"),
        (data.load_bounds, "asset;min;max\nA;0,1;\nB;;30%\n"),
        (data.load_costs, "asset,cost_bps\nA,2\nB,3.5\n"),
        (
            read_study,
            'sources = ["p.csv"]\nwindow = 60\ncosts = {A = 2}\n[groups]\nx = ["A"]\n[group_bounds]\nx = [0, 0.5]\n',
        ),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_lists_and_studies(tmp_path, load, content):
    path = tmp_path / ("study.toml" if load is read_study else "list.csv")
    assert outcomes(content.encode(), lambda damaged: (path.write_bytes(damaged), load(path))) == {
        True,
        False,
    }


@pytest.mark.parametrize(
    ("registry", "spec"),
    [
        (ESTIMATORS, b"online:rate=0.1/0.2,refresh=5"),
        (ESTIMATORS, b"select:pool=oas+nls,window=90"),
        (ALLOCATORS, b"schur:gamma=0.5,linkage=ward"),
    ],
)
def test_specs(registry, spec):
    assert outcomes(spec, lambda damaged: registry.resolve(damaged.decode("latin-1"))) == {
        True,
        False,
    }


@pytest.mark.parametrize("name", ["run.json", "returns.csv", "weights/oas__hrp.csv"])
def test_saved_runs_are_read_right_or_refused(tmp_path, market, name):
    result = sf.walk_forward(market, "oas", "hrp", window=60)
    result.save(tmp_path, report=False)

    def read(damaged):
        (tmp_path / name).write_bytes(damaged)
        loaded = sf.load_result(tmp_path)
        assert_frame_equal(loaded.summary, result.summary, rtol=1e-10)
        assert_frame_equal(
            loaded.weights("oas", "hrp"),
            result.weights("oas", "hrp"),
            rtol=1e-10,
            check_index_type=False,
            check_freq=False,
        )

    assert False in outcomes((tmp_path / name).read_bytes(), read, 80)


def test_saved_streams(tmp_path, market):
    path = tmp_path / "state.npz"
    save_state(sf.estimator("ew").fit(market.pct_change()[:9].iloc[:, :3]), path)
    assert False in outcomes(
        path.read_bytes(), lambda damaged: (path.write_bytes(damaged), load_state(path))
    )


def snapshot():
    return {
        path: path.read_bytes()
        for path in Path().rglob("*")
        if path.is_file() and not {".unfinished", "cache"} & {*path.parts}
    }


@pytest.mark.parametrize(
    "command",
    [
        "run p.csv -e oas --no-report --out o",
        "weights p.csv --allow-stale --out w.json",
        "fetch p.csv --out f.csv",
    ],
)
def test_a_full_disk_loses_nothing(cli, market, command):
    market.to_csv("p.csv")
    assert cli(*command.split())[0] == 0
    before = snapshot()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "schurfolio", *command.split(), "--start", "2015-02"], capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )  # fmt: skip
    assert done.returncode == 2 and "too large" in done.stderr and "Traceback" not in done.stderr
    assert snapshot() == before


def test_fetch_does_not_write_prices_over_volumes(cli, market):
    market.to_csv("p.csv")
    code, _, err = cli("fetch", "p.csv", "--volumes", "p.csv", "--out", "o.csv", "--volumes-out", "o.csv")  # fmt: skip
    assert code == 2 and "one file" in err and not Path("o.csv").exists()


def test_fetch_replaces_only_its_own_files(cli, market):
    (
        market.to_csv("p.csv"),
        market.to_parquet("mine.parquet"),
        Path("notes.csv").write_text("date,A\n"),
    )
    assert [
        cli("fetch", "p.csv", "--out", out)[0]
        for out in (
            "mine.parquet",
            "notes.csv",
            "p.csv",
            "f.parquet",
            "f.parquet",
            "f.csv",
            "f.csv",
        )
    ] == [2, 2, 2, 0, 0, 0, 0]
