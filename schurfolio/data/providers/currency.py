"""Quotes are converted to one currency here, at Yahoo's exchange rates."""

import logging
from dataclasses import replace

import pandas as pd

from schurfolio.data.coin_names import DOLLARS, FIAT
from schurfolio.data.providers.download import Downloader
from schurfolio.data.providers.yahoo import Yahoo
from schurfolio.data.quotes import Quotes
from schurfolio.errors import InputError, listing

# Letter case matters: GBp is a hundredth of GBP.
_MINOR_UNITS = {
    "GBp": ("GBP", 100), "GBX": ("GBP", 100), "ZAc": ("ZAR", 100), "ILA": ("ILS", 100),
    "KWF": ("KWD", 1000), "USX": ("USD", 100),
}  # fmt: skip
_MAX_RATE_AGE = pd.Timedelta(days=5)
_log = logging.getLogger(__name__)


def in_one_currency(
    parts: list[Quotes], wanted: str | None, downloader: Downloader
) -> list[Quotes]:
    """Convert the quotes to the currency `wanted` or, if that is None, check that they agree.

    Dollar stablecoins count as USD.
    """
    examples = {
        _dollars_as_usd(part.currency): part.prices.columns[0] for part in parts if part.currency
    }
    if wanted is None:
        if len(examples) > 1:
            mixed = listing(f"{currency} ({asset})" for currency, asset in examples.items())
            raise InputError(f"Prices are in {mixed}. Pass `currency`, such as `currency='USD'`.")
        return parts
    if unknown := [part.prices.columns[0] for part in parts if not part.currency]:
        _log.warning("No currency is known for %s, so %s is assumed.", listing(unknown), wanted)
    target, target_units = _major_unit(wanted)
    majors = sorted({_major_unit(currency)[0] for currency in examples} - {target})
    if majors and downloader.interval != "1d":
        raise InputError("Yahoo's exchange rates are daily. Use pairs with one quote currency.")
    # A coin that prices others, as BTC does in ETH/BTC, has its rate under another kind of symbol.
    quoted_in = {part.currency for part in parts if part.market and "/" in part.prices.columns[0]}
    coins = quoted_in - FIAT
    pairs = [f"{major}-{target}" if major in coins else f"{major}{target}=X" for major in majors]
    rates = dict(zip(majors, downloader.symbols(Yahoo(), pairs), strict=True))

    converted = []
    for part in parts:
        if part.currency:
            major, units = _major_unit(part.currency)
            part = _convert(part, rates.get(major), target_units / units)
        converted.append(replace(part, currency=wanted))
    return converted


def _dollars_as_usd(currency: str) -> str:
    return "USD" if currency in DOLLARS else currency


def _major_unit(currency: str) -> tuple[str, int]:
    """Return a currency's major unit, and how many units make one: ("GBP", 100) for GBp."""
    return _MINOR_UNITS.get(currency, (_dollars_as_usd(currency.upper()), 1))


def _convert(part: Quotes, rate: Quotes | None, scale: float) -> Quotes:
    """Multiply prices and traded values by `scale`, and by the latest `rate` if there is one."""
    factor = pd.Series(scale, part.prices.index)
    if rate is not None:
        factor *= rate.prices.iloc[:, 0].reindex(
            factor.index, method="ffill", tolerance=_MAX_RATE_AGE
        )
        limits = [limit for limit in (part.known_until, rate.known_until) if limit]
        part = replace(part, known_until=min(limits, default=None))
        if factor.hasnans:
            _log.warning(
                "%s has no exchange rate on %d dates, and so no price there.",
                part.prices.columns[0], factor.isna().sum(),
            )  # fmt: skip
    traded = None if part.traded is None else part.traded.mul(factor, axis=0)
    return replace(part, prices=part.prices.mul(factor, axis=0), traded=traded)
