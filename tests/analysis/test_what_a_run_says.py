"""These tests check figures and sentences that could mislead, where the right answer is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import schurfolio as sf
from schurfolio.analysis.columns import ALL_COLUMNS
from schurfolio.backtest.market.prices import Market

PRICES = sf.simulated_market(assets=8, rows=900, seed=5, complete=True)


@pytest.fixture(scope="module")
def funds(shared):
    return sf.load_prices(shared / "raw" / "etfs.parquet")


@pytest.fixture(scope="module")
def broad(shared):
    return sf.load_prices(shared / "raw" / "us_broad.parquet")


def test_limits_are_measured_on_the_book_that_is_held_after_a_real_jump(broad):
    calm = broad["2021-10":"2023-02"].dropna(axis=1).drop(columns="MDGL").iloc[:, :9]
    prices = calm.join(broad["MDGL"])
    limits = sf.Constraints(max_weight=0.12, no_trade_band=0.02)
    result = sf.walk_forward(prices, "oas", "equal", rebalance=1, lag=0, cost_bps=0, constraints=limits)  # fmt: skip
    weights, moves = result.weights("oas", "equal"), prices.pct_change()
    assert weights.max().max() <= 0.12 + 1e-9
    # The books earn what the reported weights earn, so those are what is held.
    earned = (weights.shift() * moves).sum(axis=1)["2022-12-20":"2023-01-20"]
    assert_allclose(result.returns["oas", "equal"][earned.index], earned, atol=1e-9)


def test_a_doubtful_last_move_is_booked_where_it_hurts(broad):
    prices = broad.loc["2020":"2021-01-27", ["AMC", "AAPL", "MSFT"]]
    moves = prices.pct_change().iloc[-1]
    short, long = (pd.DataFrame({"AMC": side, "AAPL": 0.5}, prices.index[-5:]) for side in (-0.2, 0.2))  # fmt: skip
    result = sf.simulate(prices, {"short": short, "long": long}, lag=0, cost_bps=0)
    last = result.returns["given"].iloc[-1]
    assert last["short"] == pytest.approx(-0.2 * moves["AMC"] + 0.5 * moves["AAPL"], abs=1e-3)
    assert last["long"] == pytest.approx(0.5 * moves["AAPL"], abs=1e-3)
    assert any("AMC" in note for note in result.notes)


def test_a_member_too_young_to_hold_is_in_the_forecast(funds):
    prices, mix = funds.loc[:"2004-06-01", ["SPY", "AGG", "IEF", "QQQ"]], {"SPY": 0.6, "AGG": 0.4}
    settings = {"benchmark": mix, "allow_stale": True}
    targets = sf.target_weights(prices, "nls", "min-tracking-error", **settings)
    moves = prices.pct_change()[-150:]
    active = moves[targets.weights.index] @ targets.weights - moves[[*mix]] @ pd.Series(mix)
    assert targets.weights["IEF"] > 0.2
    assert targets.tracking_error == pytest.approx(active.std() * 252**0.5, rel=0.5)
    with pytest.raises(sf.InputError, match="No portfolio"):
        sf.target_weights(prices, "nls", "min-variance", constraints=sf.Constraints(max_tracking_error=0.01), **settings)  # fmt: skip


def test_equal_weights_are_one_benchmark_in_both_calls(market):
    run = sf.walk_forward(market, "oas", "hrp", window=60, benchmark="equal")
    again = sf.simulate(market, run.weights("oas", "hrp"), window=60, benchmark="equal")
    assert_allclose(again.summary["information_ratio"], run.summary["information_ratio"])


def test_a_later_ruin_changes_no_earlier_choice():
    def run(last_price):
        prices = PRICES.iloc[:, :2].set_axis(["A", "B"], axis=1)
        prices.loc["2017-06":, "A"] *= np.linspace(1, last_price, len(prices["2017-06":]))
        given = {"hedged": {"A": -0.3, "B": 0.3}, "long": {"A": 1.0, "B": 1.0}}
        given = {name: pd.DataFrame(held, prices.index[:1]) for name, held in given.items()}
        return sf.simulate(prices, given)

    sound, ruined = run(1), run(200)
    assert ruined.summary.loc[("given", "hedged"), "reason"]
    assert [*ruined.choices.loc[:2017]] == [*sound.choices.loc[:2017]] == [("given", "hedged")] * 2
    assert (1 + ruined.chosen_so_far).prod() == 0 and len(ruined.trials) == 2


def test_the_leader_so_far_is_followed_only_while_it_has_money():
    dates = pd.bdate_range("2019", "2022-12-31")
    noise = np.random.default_rng(0).normal([0, 0.003], [0.001, 0.01], (len(dates), 2))
    prices = pd.DataFrame(1 + noise, dates, ["calm", "rising"]).cumprod()
    given = {name: pd.DataFrame({name: [1]}, dates[:1]) for name in prices}
    withdrawal = pd.Series(-130.0, pd.to_datetime(["2020-06-30"]))
    result = sf.simulate(prices, given, capital=100, flows=withdrawal)
    assert [label for _, label in result.choices] == ["calm", "rising", "rising"]
    calm, rising = (result.returns["given", name] for name in prices)
    expected = pd.concat([calm["2020":"2020-06-30"], rising["2021":]])
    assert result.chosen_so_far.to_dict() == expected.to_dict()
    winner, leader = (line.get_ydata() for line in result.plot.chosen_so_far().axes[0].lines)
    assert_allclose(winner, (1 + rising["2020":]).cumprod())
    assert np.isnan(leader).sum() == len(calm["2020-07":"2020"])


def test_cash_has_no_sharpe_ratio():
    """Its returns differ from the cash rate only by rounding, whose ratio can be anything."""
    given = {"cash": 0 * PRICES[:1], "stocks": 0 * PRICES[:1] + 1 / 8}
    sharpe = sf.simulate(PRICES, given, cash_rate=0.03).summary["sharpe"]["given"]
    assert np.isnan(sharpe["cash"]) and np.isfinite(sharpe["stocks"])


def test_the_cost_drag_is_of_trades_and_the_return_is_after_stock_loans_too():
    flat = pd.DataFrame(100.0, PRICES.index[:254], ["A", "B"])
    held = pd.DataFrame({"A": 1.0, "B": -0.5}, flat.index[:1])
    result = sf.simulate(flat, held, cost_bps=10, borrow_rate=0.04, periods_per_year=252)
    drag, earned = result.summary.iloc[0][["cost_drag", "annual_return"]]
    assert (drag, earned) == pytest.approx((0.0015, -0.0015 - 0.02), rel=0.01)


def test_no_column_shows_a_zero_with_a_sign():
    assert not [name for name, column in ALL_COLUMNS.items() if "-" in column.form(-1e-9)]


def test_a_sweep_over_shorting_is_not_headed_long_only(market):
    result = sf.walk_forward(market, "oas", "min-variance", vary={"long_only": [True, False]})
    assert "long-only and long-short ·" in result.report()


def test_a_year_shows_what_it_earned_beside_the_benchmark():
    result = sf.walk_forward(PRICES, "oas", "hrp", window=60, benchmark="equal")
    years = result.by_year
    for column, returns in (("total_return", result.returns), ("benchmark_return", result.benchmark)):  # fmt: skip
        earned = (1 + returns).groupby(returns.index.year).prod() - 1
        assert_allclose(years[column], np.ravel(earned))


def test_random_long_signals_show_no_skill(shared):
    prices = sf.load_prices(shared / "panels" / "us_100.parquet").iloc[:, :30]
    generator, months = np.random.default_rng(0), prices.index[::21]
    signals = {
        f"s{k}": pd.DataFrame(generator.normal(size=(len(months), 30)), months, prices.columns)
        for k in range(8)
    }
    specs = [f"mean-variance:signal={name},ic=0.02" for name in signals]
    result = sf.walk_forward(prices, "oas", specs, signals=signals, rank_by="sharpe")
    assert result.summary["sharpe"].min() > 0.3  # all of which is the market's
    assert "may be luck" in result.verdict and result.verdict.count(". ") <= 2


def test_what_nobody_chooses_is_no_trial():
    result = sf.walk_forward(PRICES, "oas", ["hrp", "equal"], vary={"cost_bps": [0, 5, 50]})
    assert result.overfitting["trials"] == 2
    alone = sf.walk_forward(PRICES, "oas", "hrp", vary={"cost_bps": [0, 5, 50]})
    assert "Picking" not in alone.verdict and "differ only in costs" in alone.verdict


def test_max_sharpe_maximises_the_ratio_over_cash(funds):
    prices = funds.loc[:"2019", ["SPY", "SHY", "TLT", "GLD"]]
    expected = pd.Series({"SPY": 0.08, "SHY": 0.04, "TLT": 0.045, "GLD": 0.05})
    targets = sf.target_weights(prices, "sample", "max-sharpe", signals={"mine": expected}, cash_rate=0.04, allow_stale=True)  # fmt: skip

    def ratio(weights):
        return weights @ (expected - 0.04) / np.sqrt(np.sum(weights @ covariance * weights, -1))

    covariance = targets.covariance.loc[expected.index, expected.index].to_numpy()
    others = np.random.default_rng(0).dirichlet([0.3] * 4, 5000)
    held = targets.weights.reindex(expected.index, fill_value=0).to_numpy()
    assert ratio(held) > 0.99 * ratio(others).max()


def test_a_crash_with_the_market_is_not_doubtful(shared):
    audit = sf.audit(sf.load_prices(shared / "panels" / "us_100.parquet"))
    assert audit[audit["first"].between("2020-03-01", "2020-03-31")].empty


@pytest.mark.parametrize("limits", [{"max_tracking_error": 0.05}, {"max_holdings": 5, "max_weight": 0.15}])  # fmt: skip
def test_a_budget_that_is_a_range_has_an_answer_on_every_date(shared, limits):
    prices = sf.load_prices(shared / "panels" / "us_100.parquet").iloc[-1500:, :30]
    limits = sf.Constraints(budget=(0, 1), **limits)
    result = sf.walk_forward(prices, "oas", "min-variance", benchmark="equal", constraints=limits)
    assert result.summary["availability"].item() == 1


def test_an_exposure_named_net_and_views_of_pairs_survive_saving(tmp_path):
    first, second = PRICES.columns[:2]
    twos, views = pd.Series(2.0, PRICES.columns), {(first, second): 0.03}
    result = sf.walk_forward(PRICES, "oas", "mean-variance", exposures={"net": twos}, views=views)
    assert_allclose(result.by_date("exposure:net (given)"), 2)
    result.save(tmp_path / "run", report=False)
    assert sf.load_result(tmp_path / "run").settings.views == views
    today = sf.target_weights(PRICES, "oas", "hrp", exposures={"net": twos}, allow_stale=True)
    assert_allclose(today.exposures[["net", "net (given)"]], [1, 2])


@pytest.mark.parametrize("ratio", [1 / 3, 0.1, 4])
def test_a_missed_split_earns_nothing(ratio):
    split = PRICES.copy()
    split.iloc[500:, 0] *= ratio
    split.iloc[500:, 0] *= PRICES.iloc[499, 0] / PRICES.iloc[500, 0]
    clean = split.copy()
    clean.iloc[500:, 0] /= ratio
    traded = pd.DataFrame(1e7, PRICES.index, PRICES.columns)

    def earned(prices):
        quotes = sf.load_quotes(prices, volumes=traded)
        return sf.walk_forward(quotes, "oas", "equal", rebalance=999).returns

    found, right = (earned(each) for each in (split, clean))
    assert_frame_equal(found, right, atol=1e-4)
    traded.iloc[500, 0] *= 20  # such trading means news
    assert abs(earned(split) - right).max().item() > 0.03


@pytest.mark.parametrize(
    ("file", "splits"),
    [("us_2000_2012_all", {"BJS", "SII", "JAVA"}), ("us_broad", {"WLFC"}), ("etfs", set()), ("crypto_spot_all", set())],
)  # fmt: skip
def test_only_true_splits_are_found_in_real_prices(shared, file, splits):
    market = Market(sf.load_prices(shared / "raw" / f"{file}.parquet"))
    assert {market.assets[jump.column] for jump in market.jumps if jump.is_split} == splits
