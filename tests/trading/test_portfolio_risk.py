"""The risk of any book, against plain transcriptions of its formulas."""

import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.estimators.factors import FactorCovariance

PRICES = sf.simulated_market(assets=8, rows=300, complete=True).set_axis([*"ABCDEFGH"], axis=1)
BOOK = {"A": 0.5, "B": 0.4, "E": -0.2}
GROUPS = dict(zip("ABCDEFG", "xxxyyyz", strict=True))
SIZE = pd.Series(np.arange(8.0) ** 2, PRICES.columns)
SETTINGS = {"allow_stale": True, "periods_per_year": 252}


def risk_of(book=BOOK, prices=PRICES, estimator="oas", **settings):
    return sf.portfolio_risk(prices, book, estimator, **SETTINGS | settings)


def vector(weights):
    return pd.Series(weights).reindex(PRICES.columns, fill_value=0.0)


@pytest.fixture(scope="module")
def C():
    return 252 * sf.target_weights(PRICES, "oas", "equal", **SETTINGS).covariance


@pytest.mark.parametrize("active", [False, True])
def test_contributions_are_covariances_with_the_whole(C, active):
    index = vector({"A": 0.2, "C": 0.3, "H": 0.5})
    risk = risk_of(benchmark=index, groups=GROUPS, exposures={"size": SIZE})
    w = vector(BOOK) - active * index
    volatility = np.sqrt(w @ C @ w)
    assert_allclose(risk.tracking_error if active else risk.volatility, volatility)

    groups = pd.get_dummies(pd.Series(GROUPS | {"H": "(no group)"}), dtype=float)
    loadings = groups.assign(size=(SIZE - SIZE.mean()) / SIZE.std(ddof=0))
    portfolios = pd.DataFrame(np.linalg.pinv(loadings), loadings.columns, w.index)
    portfolios.loc[groups.columns] -= 1 / 8
    factors = {name: w @ loadings[name] * portfolios.loc[name] for name in loadings}
    factors["market"] = w.sum() * vector(dict.fromkeys(w.index, 1 / 8))
    parts = {
        "asset": {name: w * (w.index == name) for name in w.index},
        "group": {name: w * groups[name] for name in groups},
        "factor": factors | {"specific": w - sum(factors.values())},
    }
    for by, named in parts.items():
        expected = {name: part @ C @ w / volatility for name, part in named.items()}
        found = risk.contributions(by, active)["contribution"].to_dict()
        assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("estimator", ["oas", "adaptive"])
@pytest.mark.parametrize("benchmark", ["H", "equal", PRICES.mean(axis=1), vector({"G": 1.0})])
def test_a_chosen_book_has_the_forecast_of_its_targets(estimator, benchmark):
    settings = {"benchmark": benchmark, "exclude": ["G"]}
    made = sf.target_weights(PRICES, estimator, "inverse-volatility", **SETTINGS, **settings)
    overlapping = {"x": [*"ABC"], "y": [*"CD"]}
    risk = risk_of(
        made.weights, PRICES, estimator, groups=overlapping, shocks={"G": -1}, **settings
    )
    assert_allclose([risk.volatility, risk.tracking_error], [made.volatility, made.tracking_error])
    for by in ("asset", "group", "factor"):
        sums = [risk.contributions(by, active)["contribution"].sum() for active in (False, True)]
        assert_allclose(sums, [made.volatility, made.tracking_error])


def test_a_shock_implies_the_conditional_expectation(C):
    shocks = pd.Series({"A": -0.2, "H": 0.05})
    shock = risk_of(shocks=shocks, benchmark="equal").shock
    expected = C[shocks.index] @ np.linalg.solve(C.loc[shocks.index, shocks.index], shocks)
    assert_allclose(shock.assets["return"][expected.index], expected)
    assert_allclose([shock.book, shock.benchmark], [vector(BOOK) @ expected, expected.mean()])


@pytest.mark.parametrize("name", ["H", "benchmark"])
@pytest.mark.parametrize("is_outside", [False, True])
def test_a_shock_to_the_benchmark_moves_each_asset_by_its_beta(name, is_outside):
    prices, benchmark = (PRICES.drop(columns="H"), PRICES["H"]) if is_outside else (PRICES, "H")
    shock = risk_of(BOOK, prices, "sample", benchmark=benchmark, shocks={name: -0.2}).shock
    C = PRICES.pct_change()[-252:].cov()
    assert_allclose(shock.assets["return"], -0.2 * C["H"][shock.assets.index] / C["H"]["H"], 1e-2)
    assert_allclose(shock.benchmark, -0.2)


@pytest.mark.parametrize("estimator", ["oas", "adaptive"])
def test_every_holding_counts_or_is_named(estimator):
    prices = PRICES.assign(still=1.0)
    prices.iloc[:-30, 0] = prices.iloc[:-2, 1] = prices.iloc[-20:, 2] = np.nan
    prices.iloc[-15:, 3] = prices.iloc[-15, 3]
    book = dict.fromkeys([*"ABCDH", "still", "unknown"], 0.1)
    risk = risk_of(book, prices, estimator, benchmark="H")
    table = risk.contributions()
    assert risk.unpriced == ("unknown", "C") and "unknown, C" in risk.notes[0]
    assert (table["share"][[*"ABDH"]] > 0.02).all() and abs(table["share"]["still"]) < 1e-9
    assert_allclose(table["contribution"].sum(), risk.volatility)
    assert risk_of({"H": 1}, prices, estimator, benchmark="H").tracking_error == 0


def test_what_is_held_does_not_alter_the_benchmark():
    held = risk_of(benchmark="A").contributions(active=True)["weight"]
    assert (held["A"], held["(benchmark)"]) == (0.5, -1)
    equal = risk_of(benchmark="equal", exclude=["A"]).contributions(active=True)["weight"]
    assert_allclose(equal[["A", "H"]], [0.5, -1 / 7])


def test_holdings_are_valued_on_the_date():
    last, date = PRICES.iloc[280], PRICES.index[280]
    risk = risk_of(sf.Account({"a": 10, "B": -2}, 500), as_of=date)
    values = vector({"A": 10, "B": -2}) * last
    assert_allclose(risk.weights, values / (values.sum() + 500))
    assert_allclose(risk.volatility, risk_of(risk.weights, PRICES[:date]).volatility)
    worst = (PRICES[:date].pct_change() @ risk.weights).nsmallest(5)
    assert_allclose(risk.stress.loc["day", "return"], worst)


def test_a_wide_market_stays_in_factor_form(monkeypatch):
    prices = sf.simulated_market(assets=600, rows=80, complete=True)
    prices.iloc[:-2, 0] = prices.iloc[:-20, 1] = np.nan
    monkeypatch.setattr(FactorCovariance, "__array__", lambda *_, **__: pytest.fail("dense"))
    book, settings = dict.fromkeys(prices.columns[:5], 0.2), {"benchmark": prices.columns[9]}
    risk = risk_of(book, prices, "ledoit-wolf", window=60, shocks={"benchmark": -0.1}, **settings)
    assert_allclose(risk.contributions("factor", True)["contribution"].sum(), risk.tracking_error)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"book": None}, "no book"),
        ({"book": {"Z": 1}}, "None of the book"),
        ({"book": {"A": 60, "B": 40}}, "fractions"),
        ({"book": sf.Account({"A": -1})}, "Pass `cash`"),
        ({"shocks": {"Z": -0.1}}, "asset to shock"),
        ({"shocks": {"A": -20}}, "-1 or more"),
        ({"shocks": {"H": -0.1, "benchmark": 0.1}, "benchmark": "H"}, "contradict"),
        ({"estimator": ["oas", "nls"]}, "one estimator"),
        ({"allow_stale": False}, "out of date"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(sf.InputError, match=message):
        risk_of(**settings)


def test_the_command_and_both_pages(cli):
    hostile = "<script>alert(1)</script>"
    PRICES.rename(columns={"A": hostile}).to_csv("p.csv")
    Path("h.csv").write_text(f"asset,quantity\n{hostile},100\nH,50\n")
    flags = ["p.csv", "-e", "oas", "--allow-stale", "--holdings", "h.csv", "--cash", 100]
    flags += ["--benchmark", "H", "--groups", f"B={hostile}", "--report", "r.html"]
    code, out, _ = cli("risk", *flags, "--shock", f"{hostile}=-0.2", "--json")
    found, pages = json.loads(out), [Path("r.html").read_text()]
    assert code == 0 and {row["asset"] for row in found["total"]["asset"]} == {hostile, "H"}
    assert cli("weights", *flags, "-a", "equal")[0] == 0
    for page in [*pages, Path("r.html").read_text()]:
        assert hostile not in page and html.escape(hostile) in page
        assert f"{found['forecast_volatility']:.2%}" in page and "Against the benchmark" in page
    assert hostile in cli("risk", *flags)[1]
    Path("r.html").write_text("mine")
    assert cli("risk", *flags)[0] == 2 and Path("r.html").read_text() == "mine"
