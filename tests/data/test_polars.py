import polars as pl
import pytest
from conftest import assert_same_prices
from pandas.testing import assert_frame_equal

import schurfolio as sf


def as_polars(table, kind=pl.Date):
    return pl.from_pandas(table.reset_index()).with_columns(pl.col("date").cast(pl.Date).cast(kind))


@pytest.mark.parametrize("kind", [pl.Date, pl.Datetime("us"), pl.String])
def test_a_frame_is_read_as_its_pandas_twin(market, kind):
    frame = as_polars(market, kind)
    for given in (frame, frame.lazy(), frame.select(*market.columns, "date"), frame.reverse()):
        assert_same_prices(sf.data.as_panel(given), market)
        assert_same_prices(sf.load_prices(given), market)


def test_every_function_of_prices_takes_one(market):
    index, signal = market[["BANK1"]].rename(columns={"BANK1": "index"}), market.pct_change(60)
    weights = (0 * market[["BANK1"]] + 1)[::50]
    calls = [
        lambda of: sf.walk_forward(of(market), "oas", "mean-variance", benchmark=of(index), signals={"s": of(signal)}, ic=0.05).returns,
        lambda of: sf.walk_forward(sf.Quotes(of(market), of(market * 1e5)), "oas", "hrp", top=5).returns,
        lambda of: sf.simulate(of(market), weights).returns,
        lambda of: sf.target_weights(of(market), "oas", allow_stale=True).risk,
        lambda of: sf.audit(of(market))[["finding", "asset", "detail"]],
    ]  # fmt: skip
    for call in calls:
        assert_frame_equal(call(as_polars), call(lambda table: table), check_index_type=False, check_freq=False)  # fmt: skip


def test_a_long_frame_loads(market):
    long = as_polars(market).unpivot(index="date", variable_name="symbol", value_name="close")
    assert_same_prices(sf.load_prices(long.drop_nulls())[market.columns], market)


def test_a_frame_needs_one_column_of_dates(market):
    frame = as_polars(market)
    for wrong in (frame.drop("date"), frame.with_columns(settled="date")):
        with pytest.raises(sf.InputError, match="one column of dates"):
            sf.walk_forward(wrong)
