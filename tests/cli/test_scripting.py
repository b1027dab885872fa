"""`init`, `completion` and `--json`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import schurfolio as sf
from schurfolio.cli.flags import settings_of

SMALL = ("-e", "oas", "--window", 60)


@pytest.fixture
def document(cli, market):
    """Runs a command beside p.csv, and gives the strict JSON that is all of its output."""
    market.rename(columns={"BANK1": 'Société "`top`"'}).to_csv("p.csv")

    def run(*arguments):
        code, out, err = cli(*arguments, "--json")
        assert code == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return run


def test_a_new_study_runs_as_it_is(cli):
    assert cli("init")[0] == 0
    code, out, _ = cli("run", "study.toml", *SMALL, "-a", "hrp", "--end", 2015)
    assert code == 0 and "SIMULATED" in out


def test_a_new_study_has_every_setting_with_its_true_default(cli, document):
    cli("init", "studies/mine.toml", "--prices", "p.csv")
    text = Path("studies/mine.toml").read_text()
    keys = {*re.findall(r"^(?:# )?(\w+) = ", text, re.MULTILINE)}
    assert keys == {"format_version", *settings_of("run"), *settings_of("weights")}
    Path("studies/all.toml").write_text(re.sub(r"(?m)^# (\w+ = [^<\n]*)$", r"\1", text))
    for command, *flags in (("run", "-e", "oas"), ("weights", "--allow-stale")):
        first, second = (
            document(command, f"studies/{name}.toml", *flags) for name in ("mine", "all")
        )
        assert first == second == document(command, "p.csv", *flags) | {"data": first["data"]}


def test_init_replaces_nothing(cli):
    for name in ("study.toml", "prices.csv"):
        Path(name).write_text("mine")
        assert cli("init", name)[0] == 2 and Path(name).read_text() == "mine"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "tcsh"])
def test_every_shell_gets_a_script(cli, shell):
    code, out, _ = cli("completion", shell)
    assert code == 0 and "max-tracking-error" in out


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("wei", "weights"), ("run --max-tu", "--max-turnover"), ("run -e ledo", "ledoit-wolf"), ("run --rank-by sh", "sharpe"), ("run --scores --la", "--lag"), ("check pri", "prices.csv")],
)  # fmt: skip
def test_bash_completes(cli, typed, offered):
    Path("prices.csv").touch()
    ask = f'COMP_WORDS=(schurfolio {typed}); COMP_CWORD={len(typed.split())}; _shtab_schurfolio; echo "${{COMPREPLY[@]}}"'
    script = cli("completion", "bash")[1] + ask
    assert subprocess.run(
        ["bash"], input=script, capture_output=True, text=True
    ).stdout.split() == [offered]


def test_a_run_and_its_report_give_one_document(document):
    ran = document("run", "p.csv", *SMALL, "-a", "hrp", "--cost-bps", "0/10", "--periods", "late=2016:", "--scores", "--out", "o", "--no-report")  # fmt: skip
    result = sf.load_result("o")
    assert [row["volatility"] for row in ran["summary"]] == pytest.approx(
        [*result.summary["volatility"]], rel=1e-14
    )
    assert ran["verdict"] == result.verdict and ran["varied"] == ["cost_bps"]
    assert None in [row["p_value"] for row in ran["summary"]] and ran["overfitting"] is None
    again = document("report", "o")
    assert again.keys() == ran.keys() and again["baseline"] == ran["baseline"]


def test_what_a_rule_prints_stays_out_of_the_document(document, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("noisy_rules.py").write_text(
        "def first(now):\n    print(now.date)\n    return {now.assets[0]: 1}\n"
    )
    assert document("run", "p.csv", *SMALL, "-a", "py:noisy_rules.first")["overfitting"] is None


def test_weights_add_their_risk_and_orders_to_the_file(document):
    found = document("weights", "p.csv", *SMALL, "-a", "hrp", "--allow-stale", "--cash", 1e6, "--out", "w.json", "--orders", "o.csv")  # fmt: skip
    assert json.loads(Path("w.json").read_text()).items() <= found.items()
    assert [order["quantity"] for order in found["orders"]] == [*pd.read_csv("o.csv")["quantity"]]
    assert sum(row["contribution"] for row in found["risk"]) == pytest.approx(
        found["forecast_volatility"]
    )
    assert 'Société "`top`"' in found["weights"] and found["account"]["cash"] >= 0


def test_check_and_list(document):
    checked = document("check", "p.csv")
    assert len(checked["coverage"]) == 12 and checked["first_date"] == "2015-01-01"
    assert "gap" in {finding["finding"] for finding in checked["findings"]}
    allocators = {entry["name"]: entry for entry in document("list")["allocators"]}
    assert allocators["schur"]["settings"]["gamma"] == 0.5


def test_a_refusal_prints_no_document(cli):
    assert cli("run", "missing.csv", "--json")[:2] == (2, "")
