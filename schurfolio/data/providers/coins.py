"""An exchange's most traded coins, without those that are something else in disguise."""

import re
from collections.abc import Collection

from schurfolio.data.providers.exchange import Exchange
from schurfolio.errors import InputError

DOLLARS = ("USD", "USDT", "USDC", "FDUSD", "BUSD", "TUSD")
_FIAT = (
    "AED ARS AUD BRL CAD CHF CNH COP CZK DKK EUR GBP HKD IDR INR JPY KRW MXN NGN NOK NZD PLN RON "
    "RUB SEK SGD TRY UAH USD ZAR"
)
FIAT = frozenset(_FIAT.split())
_STABLE = "DAI FRAX GHO LUSD MIM PAX UST USTC VAI BIDR IDRT BRZ BKRW GYEN XSGD QCAD TGBP AUDX"
_METALS = "PAXG XAUT XAUM KAU KAG DGX XAU XAG"
_WRAPPED = (
    "WBTC CBBTC TBTC BTCB KBTC LBTC RENBTC WETH BETH WBETH STETH WSTETH CBETH RETH METH CMETH "
    "LSETH EETH WEETH EZETH OKSOL BNSOL BBSOL MSOL JITOSOL JUPSOL WBNB WTRX WNXM"
)
_DISGUISED = FIAT | {*_STABLE.split(), *_METALS.split(), *_WRAPPED.split()}


def is_plain_coin(base: str, listed: Collection[str]) -> bool:
    if base in _DISGUISED or re.search(r"USD|^.?EUR", base):
        return False
    # BTCUP is leveraged, but JUP and SYRUP are coins: the stem must be a coin of its own.
    levered = re.fullmatch(r"(.{2,}?)(UP|DOWN|BULL|BEAR|[2-9][LS])", base)
    return base not in ("BULL", "BEAR") and not (levered and levered[1] in listed)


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
