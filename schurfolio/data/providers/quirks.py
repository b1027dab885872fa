"""What ccxt does not say about particular exchanges, as read from its requests and parsers."""

from typing import Any

import pandas as pd

GATE = ("gate", "gateeu", "gateio")
# Only this many of the latest bars are served. Gate refuses a request for older ones.
LATEST_BARS = {"kraken": 720} | dict.fromkeys(GATE, 10_000)
# The list of all tickers has no volumes.
BARE_TICKERS = ("coinbaseexchange",)
# Spot requests search as many bars as ccxt's `features` say. MEXC's, for one, search half as many.
_FULL_WINDOW = (
    "binance", "binanceus", "bitfinex", "bybit", "coinbase", "coinbaseexchange",
    "kraken", "kucoin", "okx", "upbit", *GATE,
)  # fmt: skip
# A candle's volume counts contracts. For others, such as OKX and HTX, ccxt gives it in coins.
_INVERSE_IN_CONTRACTS = (
    "bitrue", "delta", "digifinex", "krakenfutures", "kucoin", "kucoinfutures", "mexc", "phemex",
    "poloniex", *GATE,
)  # fmt: skip
_LINEAR_IN_CONTRACTS = (*_INVERSE_IN_CONTRACTS, "xt")


def searches_full_window(exchange: str, symbol: str) -> bool:
    """Whether an empty reply about `symbol` covers all the bars that were asked of `exchange`."""
    return exchange in _FULL_WINDOW and ":" not in symbol  # a contract is BTC/USDT:USDT


def traded_value(
    exchange: str, market: dict[str, Any], close: pd.Series, volume: pd.Series
) -> pd.Series:
    """In the quote currency, from the `close` and `volume` of candles of a ccxt `market`."""
    size = market["contractSize"] or 1
    if market["inverse"] and exchange in _INVERSE_IN_CONTRACTS:
        return volume * size  # such a contract is a sum of money
    if market["linear"] and exchange in _LINEAR_IN_CONTRACTS:
        return volume * size * close
    return volume * close
