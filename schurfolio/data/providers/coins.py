"""An exchange's coins are ranked here, without stablecoins and wrapped or leveraged tokens."""

from typing import Any

from schurfolio.data.coin_names import DOLLARS, is_plain_coin
from schurfolio.data.providers.exchange import Exchange
from schurfolio.data.providers.quirks import TICKERS_WITHOUT_VOLUMES
from schurfolio.errors import InputError


def rank_markets(exchange: Exchange, quote: str | None) -> list[str]:
    """Return an exchange's spot pairs, with the most traded in the last day first.

    The pairs are those in `quote` or, without one, in whichever dollar currency trades most.
    """
    markets = exchange.load_markets()
    spot = {name: m for name, m in markets.items() if m["spot"] and m["active"] is not False}
    bases = {market["base"] for market in spot.values()}
    quotes = [quote] if quote else DOLLARS
    pairs = [
        name
        for name, market in spot.items()
        if market["quote"] in quotes and is_plain_coin(market["base"], bases)
    ]
    by_quote: dict[str, dict[str, float]] = {}
    for name, ticker in _tickers(exchange, pairs).items():
        if value := ticker["quoteVolume"] or (ticker["baseVolume"] or 0) * (ticker["last"] or 0):
            by_quote.setdefault(spot[name]["quote"], {})[name] = value
    choices = [by_quote[name] for name in quotes if name in by_quote]
    if not choices:
        raise InputError(
            f"{exchange.name} reports no trading in {quote or 'dollars'}. "
            f"Name another quote currency, as in {exchange.name}:top=30,quote=EUR."
        )
    values = max(choices, key=lambda choice: sum(choice.values()))
    return sorted(values, key=lambda name: (-values[name], name))


def _tickers(exchange: Exchange, pairs: list[str]) -> dict[str, Any]:
    """Fetch the pairs' tickers: in one request if that gives volumes, and otherwise one by one."""
    client = exchange.client
    if exchange.name in TICKERS_WITHOUT_VOLUMES or not client.has["fetchTickers"]:
        return {pair: exchange.ask(client.fetch_ticker, pair) for pair in pairs}
    client.options["defaultType"] = "spot"
    tickers = exchange.ask(client.fetch_tickers)
    return {pair: tickers[pair] for pair in pairs if pair in tickers}
