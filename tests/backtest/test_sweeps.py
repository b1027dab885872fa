"""Sweeps, the tests of their winner, real costs, and named periods."""

from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import schurfolio as sf
from schurfolio.analysis.statistics import overfitting
from schurfolio.analysis.statistics.criteria import CRITERIA
from schurfolio.config.declared import declarations
from schurfolio.estimators import OAS
from schurfolio.strategies import MinVariance


@pytest.mark.parametrize(
    "vary",
    [
        {"window": [60, 100], "max_weight": [0.2, None], "cost_bps": [0, 20]},
        {"rebalance": ["weekly", 30], "offset": [0, 3], "lag": [0, 2]},
        {"max_turnover": [0.05, None], "cost_bps": [0, 50], "cash_rate": [0, 0.04]},
        {
            "long_only": [True, False],
            "exclude": {"all": (), "fewer": ["TECH2"]},
            "prices_as_given": [False, True],
        },
    ],
)
def test_each_row_is_its_own_run_on_the_common_dates(market, vary, tmp_path):
    shared = {"window": 60, "benchmark": "equal"}
    sweep = sf.walk_forward(market, ["oas", "ew"], ["hrp", "mean-variance"], vary=vary, **shared)
    assert (
        sweep.summary.index.names == ["estimator", "allocator", *vary] and len(sweep.summary) == 32
    )
    for estimator, allocator, *labels in sweep.strategies[::3]:
        settings = {
            name: values[label] if isinstance(values, dict) else None if label == "none" else label
            for (name, values), label in zip(vary.items(), labels, strict=True)
        }
        book = sf.Constraints(
            **{name: settings.pop(name) for name in vary if name in declarations(sf.Constraints)}
        )
        own = sf.walk_forward(market, estimator, allocator, constraints=book, **shared | settings)
        dates, strategy = sweep.returns.index, (estimator, allocator, *labels)
        assert_allclose(sweep.returns[strategy], own.returns.loc[dates].iloc[:, 0], atol=1e-13)
        assert_allclose(
            sweep.excess_returns("benchmark")[strategy],
            own.excess_returns("benchmark").loc[dates].iloc[:, 0],
            atol=1e-13,
        )
        weights = sweep.weights(*strategy)
        assert_allclose(weights, own.weights(estimator, allocator).loc[weights.index], atol=1e-12)
    sweep.save(tmp_path / "run", report="window" in vary)
    loaded = sf.load_result(tmp_path / "run")
    pd.testing.assert_frame_equal(loaded.summary, sweep.summary)
    pd.testing.assert_frame_equal(
        loaded.weights(*strategy),
        weights,
        check_names=False,
        check_freq=False,
        check_column_type=False,
        check_index_type=False,
    )
    assert loaded.verdict == sweep.verdict


def test_a_cost_redoes_only_the_books_and_a_limit_only_the_decisions(market, monkeypatch):
    calls = Counter()
    for kind, name in ((OAS, "estimate"), (MinVariance, "checked_decision")):
        real = getattr(kind, name)

        def counted(*arguments, real=real, name=name):
            calls[name] += 1
            return real(*arguments)

        monkeypatch.setattr(kind, name, counted)
    vary = {"window": [60, 61], "max_weight": [0.2, 0.3, 0.4], "cost_bps": [0, 5, 10, 20]}
    dates = len(sf.walk_forward(market, "oas", "min-variance", vary=vary).decision_dates)
    assert calls == {"estimate": 2 * dates, "checked_decision": 6 * dates}


def test_a_sweep_resumes_and_does_not_take_one_signal_for_another(market, tmp_path, caplog):
    def sweep(scale):
        signals = {"a": scale * market.pct_change(50).clip(-0.3, 0.3)}
        vary = {"window": [60, 80], "max_weight": [0.3, 0.5]}
        return sf.walk_forward(
            market, "oas", "mean-variance", signals=signals, vary=vary, checkpoints=tmp_path
        ).returns

    first, other = sweep(1), sweep(-1)
    assert "Resuming" not in caplog.text and not first.equals(other)
    assert sweep(1).equals(first) and "Resuming" in caplog.text


def test_flags_and_study_files_say_the_same(cli, market):
    market.to_csv("p.csv")
    common = ("-e", "oas", "-a", "hrp", "--no-report", "--out")
    flags = "--window 60/80 --max-weight 0.2/none --vary long_only=true/false --periods dip=2015-08:2015-09"
    code, out, _ = cli("run", "p.csv", *flags.split(), *common, "a")
    assert code == 0 and "probability of backtest overfitting" in out and "dip" in out
    Path("s.toml").write_text(
        'sources = "p.csv"\nwindow = [60, 80]\nmax_weight = "0.2/none"\n'
        '[vary]\nlong_only = [true, false]\n[periods]\ndip = ["2015-08", 2015-09-30]\n'
    )
    assert cli("run", "s.toml", *common, "b")[0] == 0
    assert all(
        Path("a", name).read_text() == Path("b", name).read_text()
        for name in ("summary.csv", "periods.csv")
    )
    assert "Only `schurfolio run` sweeps" in cli("weights", "p.csv", "--window", "60/80")[2]


def test_weights_take_no_default_for_what_the_study_varies(cli, market):
    market.to_csv("p.csv")
    study = 'sources = "p.csv"\nwindow = 60\nallow_stale = true\n[vary]\nmax_weight = [0.2, 0.3]\n'
    Path("s.toml").write_text(study)
    code, _, errors = cli("weights", "s.toml")
    assert code == 2 and "max_weight is varied" in errors and "--max-weight" in errors
    assert cli("weights", "s.toml", "--max-weight", "0.3")[0] == 0
    Path("s.toml").write_text(study + "[weights]\nmax_weight = 0.3\n")
    assert cli("weights", "s.toml")[0] == 0


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"windw": [1]}, "Did you mean 'window'"),
        ({"window": 60}, "a list of values"),
        ({"window": [60, 60]}, "twice"),
        ({"window": [60, 1]}, "2 or more"),
        ({"calendar": ["all"]}, "cannot vary"),
        ({"lag": range(1000), "cost_bps": range(1000)}, "1,000,000 variants"),
        ({"lag": range(50), "cost_bps": range(100)}, "5,000 strategies"),
    ],
)
def test_bad_sweeps_are_refused_at_once(market, vary, message):
    with pytest.raises(sf.InputError, match=message):
        sf.walk_forward(market, "oas", "hrp", vary=vary)


def test_the_probability_of_overfitting_is_the_papers(monkeypatch):
    monkeypatch.setattr(overfitting, "_BLOCKS", 8)
    returns = np.random.default_rng(0).normal(size=(160, 6))
    blocks, logits = returns.reshape(8, 20, 6), []
    for half in combinations(range(8), 4):
        inside, outside = (
            np.concatenate(part) for part in (blocks[[*half]], np.delete(blocks, half, 0))
        )
        best = (inside.mean(0) / inside.std(0)).argmax()
        rank = stats.rankdata(outside.mean(0) / outside.std(0))[best] / 7
        logits.append(np.log(rank / (1 - rank)))
    assert overfitting.probability_of_overfitting(returns, CRITERIA["sharpe"]) == pytest.approx(
        np.mean(np.less(logits, 0))
    )


def test_equals_are_called_equal_and_a_planted_edge_is_found():
    random, found = np.random.default_rng(1), []
    for _ in range(40):
        equals = 0.01 * (random.standard_t(5, (1000, 1)) + random.standard_t(5, (1000, 20)))
        richer, calmer = (
            equals + 0.004 * (np.arange(20) == 7),
            equals * np.where(np.arange(20) == 7, 0.8, 1),
        )
        pairs = [(equals, "sharpe"), (equals, "variance"), (richer, "sharpe"), (calmer, "variance")]
        chances = [
            overfitting.probability_of_overfitting(returns, CRITERIA[name])
            for returns, name in pairs
        ]
        found.append(
            chances
            + [overfitting.deflated_sharpe(returns)[0] > 0.95 for returns in (equals, richer)]
        )
    assert_allclose(np.mean(found, axis=0), [0.5, 0.5, 0, 0, 0, 1], atol=0.1)


def test_the_deflated_sharpe_ratio_is_the_papers():
    returns = np.random.default_rng(2).gamma(2, size=(500, 9)) - 1.9
    ratios, gamma = returns.mean(0) / returns.std(0, ddof=1), 0.5772156649
    hurdle = ratios.std(ddof=1) * (
        (1 - gamma) * stats.norm.ppf(1 - 1 / 9) + gamma * stats.norm.ppf(1 - 1 / 9 / np.e)
    )
    best, ratio = returns[:, ratios.argmax()], ratios.max()
    error = np.sqrt(
        (1 - stats.skew(best) * ratio + (stats.kurtosis(best) + 2) / 4 * ratio**2) / 499
    )
    assert_allclose(
        overfitting.deflated_sharpe(returns), [stats.norm.cdf((ratio - hurdle) / error), hurdle]
    )


def test_chosen_so_far_knows_only_earlier_years():
    dates = pd.bdate_range("2019-01-01", "2022-12-31")
    noise = np.random.default_rng(0).normal(0, 0.01, (len(dates), 2))
    noise[:, 0] *= np.where(dates.year < 2021, 0.5, 3)  # the calmer one turns wild
    prices = pd.DataFrame(1 + noise, dates, ["A", "B"]).cumprod()
    result = sf.simulate(prices, {name: pd.DataFrame({name: [1]}, dates[:1]) for name in "AB"})
    assert [label for _, label in result.choices] == ["A", "A", "B"]
    expected = pd.concat(
        [result.returns["given", "A"]["2020":"2021"], result.returns["given", "B"]["2022":]]
    )
    assert result.chosen_so_far.tolist() == expected.tolist()


def test_timing_luck_is_the_spread_over_offsets(market):
    result = sf.walk_forward(
        market, "oas", ["hrp", "min-variance"], window=60, vary={"offset": [0, 7, 14]}
    )
    days = [result.weights("oas", "hrp", offset=offset).index[-2] for offset in (0, 7)]
    assert np.diff(market.index.get_indexer(days)) % 7 == 0 or days[0].day < 4 < days[1].day
    volatilities = result.returns["oas"]["hrp"].std() * 252**0.5
    assert_allclose(
        result.timing_luck.loc["oas", "hrp"][["min", "max"]], volatilities.agg(["min", "max"])
    )
    assert any("The day of the rebalance alone" in remark for remark in result.remarks)


def test_named_periods(market):
    spans = {"dip": ("2015-08-03", "2015-09-30")}
    result = sf.walk_forward(market, "oas", "hrp", window=60, periods=spans)
    during = result.returns["2015-08-03":"2015-09-30"].iloc[:, 0]
    expected = [(1 + during).prod() - 1, during.std() * 252**0.5]
    assert_allclose(
        result.periods(spans).loc["oas", "hrp", "dip"][["total_return", "volatility"]], expected
    )
    assert_allclose(result.summary[["dip_total_return", "dip_volatility"]].iloc[0], expected)
    with pytest.raises(sf.InputError, match="outside the run"):
        sf.walk_forward(market, "oas", "hrp", periods={"covid": ("2020-02-19", "2020-03-23")})


PRICES = sf.simulated_market(assets=6, rows=300, seed=1, complete=True)
TRADED = PRICES * np.random.default_rng(0).lognormal(11, 1, PRICES.shape)
QUOTES = sf.Quotes(PRICES, TRADED)


def test_impact_fees_and_dated_costs_match_a_plain_loop():
    bps = pd.DataFrame(
        np.random.default_rng(1).uniform(0, 30, (3, 6)), PRICES.index[::100], PRICES.columns
    )
    result = sf.walk_forward(
        QUOTES, "oas", "min-variance", window=80, capital=3e6, impact=0.7, fee=25, costs=bps
    )
    targets, returns = result.weights("oas", "min-variance"), PRICES.pct_change()
    holdings, cash, values = np.zeros(6), 3e6, []
    for row in range(PRICES.index.get_loc(targets.index[0]) + 1, 300):
        holdings = holdings * (1 + returns.iloc[row].to_numpy())
        values.append(value := cash + holdings.sum())
        if (decided := PRICES.index[row - 1]) in targets.index:
            sigma, volume, paid = returns[:decided][-63:].std(), TRADED[:decided][-63:].mean(), 0
            for _ in range(60):
                wanted = targets.loc[decided].to_numpy() * (value - paid)
                size = np.abs(wanted - holdings)
                paid = np.sum(
                    size * (bps[:decided].iloc[-1] / 1e4 + 0.7 * sigma * np.sqrt(size / volume))
                    + 25 * (size > 0)
                )
            holdings, cash = wanted, 0
    assert_allclose(result.returns.iloc[:, 0], np.diff(values) / values[:-1], atol=1e-12)


def test_capacity_and_its_refusals():
    result = sf.walk_forward(
        QUOTES, "oas", "hrp", window=80, cost_bps=0, impact=1, vary={"capital": [1e4, 1e6]}
    )
    drag = result.summary["cost_drag"]["oas"]["hrp"]
    assert drag[1e6] / drag[1e4] == pytest.approx(10, rel=0.02)
    assert len(result.plot.capacity().axes) == 2
    with pytest.raises(sf.InputError, match=r"`impact` needs traded values.*`volumes`"):
        sf.walk_forward(PRICES, "oas", "hrp", impact=1, capital=1e6)
    with pytest.raises(sf.InputError, match="pass `capital`"):
        sf.walk_forward(PRICES, "oas", "hrp", fee=1)


def test_orders_show_their_cost_and_their_share_of_a_days_trading():
    account = sf.Account(cash=2e6)
    targets = sf.target_weights(
        QUOTES, "oas", "hrp", account=account, impact=1, fee=2, allow_stale=True
    )
    orders = sf.plan_orders(targets, account)
    table = orders.table.set_index("asset")
    share = table["value"] / TRADED[-63:].mean()[table.index]
    assert_allclose(table["volume_share"], share)
    assert_allclose(
        table["cost"],
        2 + table["value"] * (5e-4 + PRICES.pct_change()[-63:].std()[table.index] * share**0.5),
    )
    assert 0 <= orders.cash == pytest.approx(2e6 - table[["value", "cost"]].sum().sum())


@pytest.mark.filterwarnings("ignore")
def test_the_books_agree_with_cvxportfolios(tmp_path):
    cvx = pytest.importorskip("cvxportfolio")
    dates, returns = PRICES.index[100:160], PRICES.pct_change()
    target = pd.Series([0.4, 0.3, 0.3, 0.3, -0.2, -0.1], PRICES.columns)
    weights = pd.DataFrame(
        [target.to_numpy()[::side] for side in (1, -1, 1)], dates[::20], PRICES.columns
    )
    ours = sf.simulate(QUOTES, weights, lag=0, cost_bps=10, impact=1, capital=1e5)
    # Its returns lead from each date to the next.
    market = cvx.UserProvidedMarketData(
        returns.shift(-1).assign(cash=0.0)[:-1],
        volumes=TRADED.rolling(63).mean().bfill()[:-1],
        cash_key="cash",
        min_history=pd.Timedelta(0),
        base_location=tmp_path,
    )
    cost = cvx.TransactionCost(
        a=1e-3,
        b=1.0,
        sigma=returns.rolling(63).std().bfill(),
        exponent=1.5,
    )
    policy = cvx.FixedWeights(weights.assign(cash=0.0))
    theirs = cvx.MarketSimulator(market_data=market, costs=[cost], base_location=tmp_path).backtest(
        policy, dates[0], dates[-1], initial_value=1e5
    )
    paid = theirs.costs["TransactionCost"][weights.index] / theirs.v[weights.index]
    # It borrows to pay its costs, where we trade a little less.
    assert paid.min() > 0.002
    assert_allclose(ours.rebalances["cost"], paid, rtol=0.015)
    free = cvx.MarketSimulator(market_data=market, costs=[], base_location=tmp_path).backtest(
        policy, dates[0], dates[-1]
    )
    growth = (1 + sf.simulate(PRICES, weights, lag=0, cost_bps=0).returns.iloc[:, 0]).cumprod()
    assert_allclose(growth[dates[1:]], free.v[dates[1:]] / free.v.iloc[0], rtol=1e-9)


def test_a_period_with_a_zone_is_cut_at_that_instant():
    prices = sf.simulated_market(assets=4, rows=200, complete=True)
    prices.index = pd.date_range("2024-01-01", periods=200, freq="h", tz="America/New_York")
    spans = {
        "local": ("2024-01-05 10:00", "2024-01-06 10:00"),
        "UTC": ("2024-01-05T15:00Z", "2024-01-06T15:00Z"),
    }
    result = sf.walk_forward(prices, "oas", "equal", window=48, rebalance=24, periods=spans)
    returns = result.returns.iloc[:, 0]["2024-01-05 10:00":"2024-01-06 10:00"]
    table = result.periods(spans)
    assert len(returns) == 25
    assert table["total_return"].tolist() == pytest.approx([(1 + returns).prod() - 1] * 2)
