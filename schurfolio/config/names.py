"""Matching the names in a user's list to those of the prices."""

import logging
import re
from collections.abc import Hashable, Iterable

from schurfolio.errors import InputError, listing, unknown
from schurfolio.numerics.arrays import Names

# NSE:AAA, AAA:xnas, AAA.NS, AAA US Equity, AAA NYSE, BTC/USDT, BTC-USD
_VENUE = re.compile(
    r"^[A-Z]+:(?!X[A-Z]{3}$)|:X[A-Z]{3}$|\.(?:[A-Z]{2,3}|[LTFV])$|(?: [A-Z]{2})? EQUITY$"
    r"| (?:NASDAQ|NYSE|ARCA|AMEX|BATS)\S*$|/[A-Z]{3,5}(?::\w+)?$|-USDT?$"
)


def match(names: Iterable[Hashable], assets: Names, what: str) -> dict[Hashable, int]:
    """The position of each name that is an asset's. Letter case and punctuation do not matter.

    Nor does an exchange or quote currency that only one side has. Taking brk.b, AAA or BTC for a
    stranger to BRK-B, AAA.NS or BTC/USDT would buy it twice, or lift its cap.
    """
    names, exact = [*names], {asset: column for column, asset in enumerate(assets.tolist())}
    found = {name: exact[name] for name in names if name in exact}
    if len(found) == len(names):
        return found
    whole: dict[str, set[int]] = {}
    stems: dict[str, set[int]] = {}
    for column, asset in enumerate(assets.tolist()):
        whole.setdefault(_bare(asset), set()).add(column)
        stems.setdefault(_bare(_stem(asset)), set()).add(column)
    listed = {*map(_bare, names)}
    for name in (name for name in names if name not in exact):
        # AAA.L may be the prices' AAA, but it is not their AAA.NS, nor the list's own AAA.
        stem = _bare(_stem(name))
        columns = whole.get(_bare(name)) or stems.get(_bare(name))
        columns = columns or (whole.get(stem) if stem not in listed else None) or set()
        if len(columns) > 1:
            raise InputError(f"{name} in the {what} could be {listing(assets[sorted(columns)])}.")
        found |= dict.fromkeys([name], *columns) if columns else {}
    return found


def match_list(names: Iterable[Hashable], assets: Names, what: str) -> dict[Hashable, int]:
    """`match` for a list that may be wider than the prices, but must have some of them."""
    names = [*dict.fromkeys(names)]
    found = match(names, assets, what)
    if names and not found:
        raise unknown(f"asset in {what}", names[0], assets)
    if strangers := [name for name in names if name not in found]:
        logging.getLogger(__name__).warning(
            "In the %s but not in the prices, so ignored: %s.", what, listing(strangers)
        )
    return found


def _stem(name: object) -> str:
    """Without its exchange or quote currency. A share class, as in BRK.B, is no such thing."""
    return _VENUE.sub("", str(name).upper())


def _bare(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())
