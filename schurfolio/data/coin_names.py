"""Pairs, stablecoins and wrapped or leveraged tokens are recognised here by their symbols."""

import re
from collections.abc import Collection, Iterable

DOLLARS = ("USD", "USDT", "USDC", "FDUSD", "BUSD", "TUSD")
LEVERAGED = re.compile(r"(.{2,}?)(UP|DOWN|BULL|BEAR|[2-9][LS])")
_FIAT = (
    "AED ARS AUD BRL CAD CHF CNH COP CZK DKK EUR GBP HKD IDR INR JPY KRW MXN NGN NOK NZD PLN RON "
    "RUB SEK SGD TRY UAH USD ZAR"
)
FIAT = frozenset(_FIAT.split())
_STABLE = "DAI FRAX GHO LUSD MIM PAX UST USTC VAI BIDR IDRT BRZ BKRW GYEN XSGD QCAD TGBP AUDX"
_METALS = "PAXG XAUT XAUM KAU KAG DGX XAU XAG"
_MONEY = FIAT - {"RON"} | {*_STABLE.split(), *_METALS.split()}  # as a base, RON is Ronin's coin
MAJORS = frozenset({
    "BTC", "ETH", "BNB", "XRP", "SOL", "ADA", "DOGE", "TRX", "LTC", "BCH", "LINK", "DOT", "AVAX",
    "XLM", "XMR",
})  # fmt: skip
_WRAPPERS = {
    "BTC": "WBTC CBBTC TBTC BTCB KBTC LBTC RENBTC",
    "ETH": "WETH BETH WBETH STETH WSTETH CBETH RETH METH CMETH LSETH EETH WEETH EZETH",
    "SOL": "OKSOL BNSOL BBSOL MSOL JITOSOL JUPSOL",
    "BNB": "WBNB",
    "TRX": "WTRX",
    "NXM": "WNXM",
}
_WRAPS = {token: coin for coin, tokens in _WRAPPERS.items() for token in tokens.split()}
_PAIR = re.compile(r"(\w+?)(?:[/_-](?:USD[TC]?|BUSD|EUR)\b.*|USD[TC](?:[\W_].*)?|(?<=\w\w)USD)")


def split_pair(name: object) -> tuple[str, bool]:
    """Return a name's base coin, and whether the name also has a quote currency.

    The base of BTC/USDT, btc-usd, BTCUSDT and BTC is BTC.
    """
    text = str(name).upper()
    pair = None if text in DOLLARS else _PAIR.fullmatch(text)
    return (pair[1], True) if pair else (re.split(r"[/_-]", text)[0], "/" in text)


def is_money(base: str) -> bool:
    """Return whether a symbol is a stablecoin, a currency or a precious metal."""
    return base in _MONEY or bool(re.search(r"^.{0,2}USD|^.?EUR", base))


def underlying(base: str, listed: Collection[str]) -> str | None:
    """Return the coin that a wrapped or leveraged token follows, or None for any other symbol."""
    # BTCUP is leveraged, but JUP and SYRUP are coins: the stem must be a coin of its own.
    levered = LEVERAGED.fullmatch(base)
    if levered and levered[1] in listed:
        return levered[1]
    return "BTC" if base in ("BULL", "BEAR") else _WRAPS.get(base)


def is_plain_coin(base: str, listed: Collection[str]) -> bool:
    """Return whether a symbol is neither money nor a wrapped or leveraged token."""
    return not (is_money(base) or "USD" in base or underlying(base, listed))


def tokens(names: Iterable[object]) -> list[tuple[int, int]]:
    """Return the positions (token, coin) of each wrapped or leveraged token whose coin is named."""
    bases = [split_pair(name)[0] for name in names]
    places: dict[str | None, list[int]] = {}  # a redenominated coin has several
    for place, base in enumerate(bases):
        places.setdefault(base, []).append(place)
    listed = set(bases)
    coins = (places.get(underlying(base, listed), []) for base in bases)
    return [(token, coin) for token, its_coins in enumerate(coins) for coin in its_coins]
