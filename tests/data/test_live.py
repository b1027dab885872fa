"""The providers themselves. Run with SCHURFOLIO_LIVE=1; nothing else here touches the network."""

import os

import pandas as pd
import pytest

import schurfolio as sf


@pytest.mark.skipif(
    not os.environ.get("SCHURFOLIO_LIVE"), reason="set SCHURFOLIO_LIVE=1 to go online"
)
@pytest.mark.parametrize(
    "source",
    ["yahoo:AAPL,MSFT", "kraken:top=2", "coinbaseexchange:BTC/USD", "french:5_Industry_Portfolios_daily",
     "binance-archive:BTC/USDT"],
)  # fmt: skip
def test_a_year_of_plausible_prices(source):
    prices = sf.load_prices(source, start=pd.Timestamp.now().normalize() - pd.Timedelta(days=365))
    assert prices.count().min() > 150
    assert prices.pct_change().std().between(0.002, 0.2).all()
