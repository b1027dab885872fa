"""These facts about exchanges are not stated by ccxt, but were read from its source code."""

from typing import Any

import pandas as pd

GATE = ("gate", "gateeu", "gateio")
# Only this many of the latest bars are served. Gate refuses a request for older ones.
LATEST_BARS = {"kraken": 720} | dict.fromkeys(GATE, 10_000)
# These exchanges give no volumes in their list of all tickers.
TICKERS_WITHOUT_VOLUMES = ("coinbaseexchange",)
# Spot requests search as many bars as ccxt's `features` say. MEXC's, for one, search half as many.
_FULL_WINDOW = (
    "binance", "binanceus", "bitfinex", "bybit", "coinbase", "coinbaseexchange",
    "kraken", "kucoin", "okx", "upbit", *GATE,
)  # fmt: skip
# Here a candle's volume counts contracts. For others, such as OKX and HTX, ccxt gives it in coins.
_INVERSE_IN_CONTRACTS = (
    "bitrue", "delta", "digifinex", "krakenfutures", "kucoin", "kucoinfutures", "mexc", "phemex",
    "poloniex", *GATE,
)  # fmt: skip
_LINEAR_IN_CONTRACTS = (*_INVERSE_IN_CONTRACTS, "xt")


def searches_full_window(exchange: str, symbol: str) -> bool:
    """Return whether an empty reply means that none of the bars asked for exist."""
    return exchange in _FULL_WINDOW and ":" not in symbol  # a contract is BTC/USDT:USDT


def traded_value(
    exchange: str, market: dict[str, Any], close: pd.Series, volume: pd.Series
) -> pd.Series:
    """Return the value traded in the quote currency, from the candles of a ccxt `market`."""
    size = market["contractSize"] or 1
    if market["inverse"] and exchange in _INVERSE_IN_CONTRACTS:
        return volume * size  # such a contract is a sum of money
    if market["linear"] and exchange in _LINEAR_IN_CONTRACTS:
        return volume * size * close
    return volume * close
