"""The names in a user's list are matched here to the assets of the prices."""

import logging
import re
from collections.abc import Hashable, Iterable

from schurfolio.errors import InputError, listing, unknown
from schurfolio.numerics.arrays import Names

# Matches the exchange or quote currency in:
# NSE:AAA, AAA:xnas, AAA.NS, AAA US Equity, AAA NYSE, BTC/USDT, BTC-USD
_VENUE = re.compile(
    r"^[A-Z]+:(?!X[A-Z]{3}$)|:X[A-Z]{3}$|\.(?:[A-Z]{2,3}|[LTFV])$|(?: [A-Z]{2})? EQUITY$"
    r"| (?:NASDAQ|NYSE|ARCA|AMEX|BATS)\S*$|/[A-Z]{3,5}(?::\w+)?$|-USDT?$"
)


def match(names: Iterable[Hashable], assets: Names, what: str) -> dict[Hashable, int]:
    """Return the column of each name that matches an asset, and refuse an ambiguous name.

    Letter case and punctuation are ignored, and so is an exchange or quote currency that only one
    side has. So brk.b, AAA and BTC match BRK-B, AAA.NS and BTC/USDT. Taking them for different
    assets would buy one twice, or lift its cap. `what` names the list in messages.
    """
    names, exact = [*names], {asset: column for column, asset in enumerate(assets.tolist())}
    found = {name: exact[name] for name in names if name in exact}
    if len(found) == len(names):
        return found
    whole: dict[str, set[int]] = {}
    stems: dict[str, set[int]] = {}
    for column, asset in enumerate(assets.tolist()):
        whole.setdefault(_normalised(asset), set()).add(column)
        stems.setdefault(_normalised(_without_venue(asset)), set()).add(column)
    listed = {*map(_normalised, names)}
    for name in (name for name in names if name not in exact):
        # AAA.L may be the prices' AAA, but it is not their AAA.NS, nor the list's own AAA.
        stem = _normalised(_without_venue(name))
        columns = whole.get(_normalised(name)) or stems.get(_normalised(name))
        columns = columns or (whole.get(stem) if stem not in listed else None) or set()
        if len(columns) > 1:
            raise InputError(f"{name} in the {what} could be {listing(assets[sorted(columns)])}.")
        if columns:
            (found[name],) = columns
    return found


def match_list(names: Iterable[Hashable], assets: Names, what: str) -> dict[Hashable, int]:
    """Match as `match` does, but warn of names that match nothing, and raise if none matches."""
    names = [*dict.fromkeys(names)]
    found = match(names, assets, what)
    if names and not found:
        raise unknown(f"asset in {what}", names[0], assets)
    if unmatched := [name for name in names if name not in found]:
        logging.getLogger(__name__).warning(
            "In the %s but not in the prices, so ignored: %s.", what, listing(unmatched)
        )
    return found


def _without_venue(name: object) -> str:
    """Remove a name's exchange or quote currency, but not a share class such as BRK.B's."""
    return _VENUE.sub("", str(name).upper())


def _normalised(name: object) -> str:
    """Return a name in lower case, without punctuation or spaces."""
    return re.sub(r"[\W_]", "", str(name).casefold())
