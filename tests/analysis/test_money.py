import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import schurfolio as sf
from schurfolio.analysis.statistics.money_weighted import money_weighted_return

PRICES = sf.simulated_market(assets=6, rows=500)


def run(**settings):
    return sf.walk_forward(PRICES, "oas", ["hrp", "equal"], window=60, **settings)


def keep_account(returns, opening, asked):
    """Return the values and the flows really paid, by a plain loop."""
    value, values, flows = opening, [], []
    for earned, flow in zip(returns, asked, strict=True):
        value *= 1 + earned
        flows.append(max(flow, -value) if value else 0.0)
        values.append(value := value + flows[-1])
    return np.array(values), np.array(flows)


def with_flows(amount):
    """Return a run whose record is given the tables of an account with a flow every 21 rows."""
    result = run(capital=10_000)
    asked = amount * (np.arange(len(result.returns)) % 21 == 0)
    books = [keep_account(column, 10_000, asked) for column in result.returns.to_numpy().T]
    for name, columns in zip(("values", "flows"), zip(*books, strict=True), strict=True):
        result._tables.record.references[name] = result.returns * 0 + np.column_stack(columns)
    return result


def test_the_money_weighted_return_is_the_root_that_scipy_finds():
    random, rows = np.random.default_rng(0), 600
    monthly = np.arange(rows) % 21 == 0
    plans = [0 * monthly, 500 * monthly, -100 * monthly, -3000 * monthly, 1e6 * monthly]
    plans += [random.normal(0, 500, rows) * monthly, np.full(rows, 10.0)]
    books = [
        keep_account(random.normal(mean, 0.01, rows), 1e4, plan)
        for plan in plans
        for mean in (-0.004, 0, 0.004)
    ]
    values, flows = (np.column_stack(columns) for columns in zip(*books, strict=True))
    assert (values[-1] == 0).any()
    found = money_weighted_return(np.full(len(books), 1e4), flows, values[-1], 252)

    def present_value(rate, paid, final):
        discounts = (1 + rate) ** -(np.arange(1, rows + 1) / 252)
        return 1e4 + paid @ discounts - final * discounts[-1]

    expected = [brentq(present_value, -0.99, 20, (paid, value[-1])) for value, paid in books]
    assert_allclose(found, expected, atol=1e-9)


def test_the_money_weighted_return_at_the_extremes():
    flows = np.zeros((5000, 4))
    flows[0] = [50, -50, 0, -10]  # the second is emptied after losing half in one row
    flows[9, 3] = 100  # and the last loses everything after a deposit
    found = money_weighted_return(np.array([100, 100, np.nan, 100]), flows, np.zeros(4), 1)
    assert_allclose(found, [-1, -0.5, np.nan, -1])


def test_capital_alone_gives_values():
    result = run(capital=5000)
    assert_allclose(result.values, 5000 * (1 + result.returns).cumprod())
    assert_allclose(result.summary["paid_in"], 5000)
    assert_allclose(result.summary["money_weighted_return"], result.summary["annual_return"])
    assert not result.flows.to_numpy().any()


def test_a_run_without_capital_has_no_money():
    result = run()
    assert "final_value" not in result.summary and not result.remarks
    for read in (lambda: result.values, lambda: result.paid_in, result.plot.values):
        with pytest.raises(sf.InputError, match="Pass `capital`"):
            read()


def test_each_variant_has_its_own_capital():
    paid = run(vary={"capital": [None, 100, 2000]}).summary["paid_in"].xs("hrp", level="allocator")
    assert_allclose([paid["oas", size] for size in ("none", 100, 2000)], [np.nan, 100, 2000])


def test_the_remark_names_the_richest_first():
    result = with_flows(500)
    paid = 10_000 + 500 * len(result.returns[::21])
    assert_allclose([*result.summary["paid_in"], *result.paid_in.iloc[-1]], paid)
    final = result.summary["final_value"]
    start = f"Of {paid:,} paid in, {result.label(final.idxmax())} ended with {final.max():,.0f} ("
    assert result.remarks[0].startswith(start) and f"{final.min():,.0f}" in result.remarks[0]
    emptied = with_flows(-2000).remarks[0]
    assert emptied.startswith("Of 10,000 paid in, oas with")
    assert emptied.count("paid out") == emptied.count("and ran out of money") == 2


def test_money_is_saved_and_loaded(tmp_path):
    result = with_flows(500)
    result.save(tmp_path)
    loaded = sf.load_result(tmp_path)
    for name in ("values", "flows", "paid_in"):
        assert_allclose(getattr(loaded, name), getattr(result, name))
    assert loaded.remarks == result.remarks
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count(result.remarks[0]) == 1 and "Value against money paid in" in page


def test_someone_elses_values_are_refused_before_the_work_starts(cli, tmp_path):
    (tmp_path / "values.csv").write_text("mine")
    code, _, err = cli("run", "missing.csv", "--capital", 100, "--out", tmp_path)
    assert code and "values.csv" in err


def test_the_ratios_match_their_definitions():
    result = run(benchmark=PRICES.dropna(axis=1).columns[0], cash_rate=0.03)
    periods, market = result.periods_per_year, result.benchmark
    for strategy, returns in result.returns.items():
        excess = returns - 0.03 / periods
        expected = {
            "sortino": excess.mean() / (excess.clip(upper=0) ** 2).mean() ** 0.5 * periods**0.5,
            "alpha": np.polyfit(market - 0.03 / periods, excess, 1)[1] * periods,
            "up_capture": returns[market > 0].mean() / market[market > 0].mean(),
            "down_capture": returns[market < 0].mean() / market[market < 0].mean(),
        }
        assert result.summary.loc[strategy, [*expected]].to_dict() == pytest.approx(expected)


def test_empyrical_agrees():
    empyrical = pytest.importorskip("empyrical")
    result = run(benchmark=PRICES.dropna(axis=1).columns[0], cash_rate=0.03)
    periods, row = result.periods_per_year, result.summary.iloc[0]
    returns, cash = result.returns[row.name], 0.03 / periods
    sortino = empyrical.sortino_ratio(returns, cash, annualization=periods)
    alpha = empyrical.alpha(returns, result.benchmark, cash, annualization=1)  # or it compounds
    assert [row["sortino"], row["alpha"]] == pytest.approx([sortino, alpha * periods])


def test_months_compound_to_years():
    result = run()
    months = result.by_month
    assert months.index.tolist() == result.by_year.index.tolist()
    assert_allclose(months["total"], result.by_year["total_return"])
    assert_allclose((1 + months.drop(columns="total")).prod(axis=1) - 1, months["total"])
    returns = result.returns["oas", "equal"]
    expected = (1 + returns).groupby([returns.index.year, returns.index.strftime("%b")]).prod() - 1
    found = months.drop(columns="total").stack().dropna()
    assert len(found) == 2 * len(expected)
    assert [found["oas", "equal", *key] for key in expected.index] == pytest.approx([*expected])
