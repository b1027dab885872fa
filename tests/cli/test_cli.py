import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import schurfolio as sf
from schurfolio.cli.main import main
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS


def test_the_demo_says_that_it_is_simulated(cli):
    code, out, _ = cli("run")
    assert code == 0
    assert out.startswith("SIMULATED")
    assert "Delisted while held (largest weight): TECH1" in out


def test_flags_reach_the_engine(cli, market):
    market.to_csv("prices.csv")
    flags = (
        "-e oas -e ew -a schur:gamma=0.5/1 --window 50 --rebalance 9 --lag 2 --cost-bps 12 "
        "--long-short --max-weight 0.3 --min-weight -0.01 --start 2015-02-01 --end 2016-06-30 "
        "--delisting-return -0.5 --periods-per-year 250 --jobs 1 --out out"
    )
    code, out, _ = cli("run", "prices.csv", *flags.split())
    expected = sf.walk_forward(
        market["2015-02-01":"2016-06-30"], ["oas", "ew"], "schur:gamma=0.5/1", window=50,
        rebalance=9, lag=2, cost_bps=12, delisting_return=-0.5, periods_per_year=250,
        constraints=sf.Constraints(False, max_weight=0.3, min_weight=-0.01),
    ).summary  # fmt: skip
    assert code == 0
    assert pd.read_csv("out/summary.csv")["variance"].tolist() == pytest.approx(
        expected["variance"].tolist()
    )
    assert f"{expected['volatility'].iloc[0]:.2%}" in out


def test_an_unranked_strategy_is_shown_with_its_reason(cli):
    code, out, _ = cli("run", "-e", "sample", "-e", "oas", "--window", 30, "--long-short")
    assert code == 0
    assert "Not ranked, sample with min-variance" in out and "singular" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv"),
        (["-e", "nsl"], "Did you mean 'nls'"),
        (["-a", "schur:gamma=2"], "between 0 and 1"),
        (["--max-weight", "0.01"], "60 x 0.01 < 1"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(cli, arguments, message):
    code, out, err = cli("run", *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_list_shows_the_registries(cli):
    first_words = {line.split()[0] for line in cli("list")[1].splitlines() if line.strip()}
    assert {*ESTIMATORS.classes, *ALLOCATORS.classes} <= first_words


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "schurfolio", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--rebalance" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "pandas", "numba", "rich", "pydantic"))


def test_a_second_process_compiles_nothing(cli):
    cli("run")
    command = [sys.executable, "-m", "schurfolio", "run"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_a_setting_that_had_no_effect_is_pointed_out(cli, market):
    (market**0.1).to_csv("p.csv")
    flags = ("p.csv", "-e", "adaptive", "-a", "hrp", "--window", 60, "--target-volatility", 0.1)
    for out in (
        cli("run", *flags, "--out", "o", "--no-report")[1],
        cli("report", "o")[1],
        Path("o/report.html").read_text(),
        cli("weights", *flags, "--allow-stale")[1],
    ):
        assert re.search(
            r"(--target-volatility |<code>target_volatility=)0.1\S* had no effect", out
        )
        assert re.search(r"window[ =]60\S* has no effect on the rows read by adaptive", out)
    book = sf.Constraints(target_volatility=0.05)
    assert sf.walk_forward(market, "oas", "hrp", window=60, constraints=book).notes == []


def test_each_warning_names_the_strategy_that_held_the_asset(cli, market):
    market.iloc[300:, 2] /= 2
    market.to_csv("p.csv")
    _, out, err = cli("run", "p.csv", "-e", "oas", "-a", "min-variance", "-a", "equal", "--window", 60, "--out", "o", "--no-report")  # fmt: skip
    largest = pd.read_csv("o/audit.csv").set_index("asset").loc["FUEL1"]
    assert f"held at up to {largest['held']:.2%} by oas with {largest['allocator']}" in err
    held = pd.read_csv(f"o/weights/oas__{largest['allocator']}.csv").query("asset == 'FUEL1'")
    assert largest["held"] in held["weight"].tolist() and "% of oas with " in out


def test_terminal_codes_in_a_name_stay_text(cli, market):
    name = "\x1b]0;x\x07\x1b[2J\x9b"
    market.iloc[300:, 2] /= 2
    market.set_axis([name + asset for asset in market], axis=1).to_parquet("p.parquet")
    quick = ("p.parquet", "-e", "oas", "--window", 60)
    for command in (
        ("run", *quick),
        ("weights", *quick, "--allow-stale", "--cash", 1e5),
        ("check", "p.parquet"),
        ("run", *quick, "--exclude", name),
    ):
        printed = "".join(cli(*command)[1:])
        assert "\\x1b[2J" in printed and not {*"\x1b\x07\x9b"} & {*printed}


def test_the_heading_names_only_the_limits_that_were_set(cli, market):
    market.to_csv("p.csv")
    out = cli("run", "p.csv", "-e", "oas", "-a", "hrp", "--window", 60)[1]
    assert "long-only, window 60, rebalanced monthly, lag 1, costs 5 bp" in out.splitlines()


def test_help_is_short_and_every_flag_has_a_topic(capsys):
    def shown(*topic):
        with pytest.raises(SystemExit):
            main(["run", "--help", *topic])
        return capsys.readouterr().out

    brief, everything = shown(), shown("all")
    assert len(brief.splitlines()) < 60 and "example:" in brief and "--borrow-rate" not in brief
    topics = re.findall(r"\w+", brief.partition("by topic:")[2].partition("or all")[0])
    by_topic = "".join(map(shown, topics))
    flags = {*re.findall(r"^  (--?[\w-]+)", everything, re.MULTILINE)}
    assert len(flags) > 80 and all(flag in by_topic for flag in flags)


def test_an_unknown_name_gets_its_nearest(cli):
    code, _, err = cli("run", "--turnover", "0.2")
    assert code == 2 and "--max-turnover" in err and len(err) < 100
    with pytest.raises(sf.InputError, match=r"^Unknown setting 'zzz'. The nearest of \d+ are [^,]+,[^,]+,[^,]+$"):  # fmt: skip
        sf.walk_forward(None, zzz=1)
    with pytest.raises(sf.InputError, match=r"constraints=Constraints\(max_weight"):
        sf.walk_forward(None, max_weight=0.1)
