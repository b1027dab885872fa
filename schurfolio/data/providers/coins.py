"""An exchange's most traded coins, without those that are something else in disguise."""

from schurfolio.data.coin_names import DOLLARS, is_plain_coin
from schurfolio.data.providers.exchange import Exchange
from schurfolio.errors import InputError


def rank_markets(exchange: Exchange, quote: str | None) -> list[str]:
    """Spot pairs by the last day's traded value, in `quote` or else in the busiest dollar."""
    markets = exchange.load_markets()
    spot = {name: m for name, m in markets.items() if m["spot"] and m["active"] is not False}
    exchange.client.options["defaultType"] = "spot"
    tickers = exchange.ask(exchange.client.fetch_tickers)
    bases = {market["base"] for market in spot.values()}
    by_quote: dict[str, dict[str, float]] = {}
    for name in spot.keys() & tickers.keys():
        market, ticker = spot[name], tickers[name]
        value = ticker["quoteVolume"] or (ticker["baseVolume"] or 0) * (ticker["last"] or 0)
        if value and is_plain_coin(market["base"], bases):
            by_quote.setdefault(market["quote"], {})[name] = value
    choices = [by_quote[name] for name in ([quote] if quote else DOLLARS) if name in by_quote]
    if not choices:
        raise InputError(
            f"{exchange.name} reports no trading in {quote or 'dollars'}. "
            f"Name another quote currency, as in {exchange.name}:top=30,quote=EUR."
        )
    values = max(choices, key=lambda choice: sum(choice.values()))
    return sorted(values, key=lambda name: (-values[name], name))
