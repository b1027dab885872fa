"""One declaration gives a setting's keyword, check, help, flag, study key and record."""

import inspect
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.cli.flags import flags_of, settings_of
from schurfolio.config.declared import declarations
from schurfolio.config.risk import RiskArguments
from schurfolio.config.settings import Settings
from schurfolio.config.signal_report import SignalArguments


@pytest.mark.parametrize(
    "public",
    [sf.walk_forward, sf.target_weights, sf.simulate, sf.load_prices, sf.load_quotes, sf.Constraints],
)  # fmt: skip
def test_help_names_every_keyword(public):
    parameters = inspect.signature(public).parameters.values()
    assert len(parameters) > 10
    assert all(each.kind != each.VAR_KEYWORD for each in parameters)
    assert all(f"\n{each.name}\n    " in public.__doc__ for each in parameters)


def test_every_setting_of_a_run_is_a_flag_and_is_recorded(cli, market, capsys):
    market.to_csv("p.csv")
    cli("run", "p.csv", "-e", "oas", "-a", "hrp", "--out", "o", "--no-report")
    recorded = json.loads(Path("o/run.json").read_text())["settings"]
    recorded |= recorded.pop("constraints")
    assert {*recorded, "constraints"} == {*declarations(Settings), *declarations(sf.Constraints)}
    for command in ("run", "weights"):
        with pytest.raises(SystemExit):
            cli(command, "--help", "all")
        shown, settings = capsys.readouterr().out, settings_of(command)
        assert all(
            flags_of(settings[name][1])[-1] in shown for name in recorded if "custom" not in name
        )


@pytest.mark.parametrize("kind", [RiskArguments, SignalArguments])
def test_a_setting_shared_with_the_backtest_has_its_default_and_its_help(kind):
    ours, theirs = declarations(kind), declarations(Settings) | declarations(sf.Constraints)
    shared = ours.keys() & theirs.keys() - {"benchmark"}  # a risk report's may be held
    assert {"window", "members", "exposures", "groups"} <= shared
    for name in shared:
        assert (ours[name].default, ours[name].help) == (theirs[name].default, theirs[name].help)


def test_errors_name_keywords_in_python_and_flags_in_the_terminal(cli, market):
    with pytest.raises(sf.InputError, match="`cash_rate` must be 1 or less, not 4"):
        sf.walk_forward(market, cash_rate=4)
    assert "--cash-rate must be 1 or less" in cli("run", "--cash-rate", 4)[2]
    assert "--window must be a whole number" in cli("run", "--window", "long")[2]


@pytest.mark.parametrize("wrong", [{"window": True}, {"window": "60"}, {"scores": "false"}, {"costs": {"TECH1": -1}}])  # fmt: skip
def test_a_value_of_another_type_is_not_taken_for_one_of_ours(market, wrong):
    with pytest.raises(sf.InputError, match=f"`{next(iter(wrong))}`"):
        sf.walk_forward(market, **wrong)


def test_numpy_scalars_are_numbers(market):
    result = sf.walk_forward(market, "oas", "hrp", window=np.int64(60), cost_bps=np.float32(2))
    assert json.dumps(result.provenance["settings"]["window"]) == "60"


@pytest.mark.parametrize("spec", ["equal", "hrp", "min-variance", "risk-parity"])
@pytest.mark.parametrize("budget", [0.6, 2])
def test_a_budget_scales_a_portfolio_of_risk_alone(market, spec, budget):
    covariance, allocator = market.pct_change().dropna().cov(), sf.allocator(spec)
    scaled = allocator.allocate(covariance, sf.Constraints(budget=budget))
    assert_allclose(scaled, budget * allocator.allocate(covariance), atol=1e-12)


def test_a_rule_beside_the_user_is_found(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("my_own_rules.py").write_text("def first(now):\n    return {now.assets[0]: 1}\n")
    code, out, _ = cli("run", "-e", "oas", "-a", "py:my_own_rules.first")
    assert code == 0 and "py:my_own_rules.first" in out
