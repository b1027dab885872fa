"""Matching the names in a user's list to those of the prices."""

import logging
import re
from collections.abc import Hashable, Iterable

from schurfolio.arrays import Names
from schurfolio.errors import InputError, listing, unknown


def match(names: Iterable[Hashable], assets: Names, what: str) -> dict[Hashable, int]:
    """The position of each name that is an asset's. Letter case and punctuation do not matter.

    Taking brk.b or BTC for a stranger to BRK-B or BTC/USDT would buy it twice, or lift its cap.
    """
    exact = {asset: column for column, asset in enumerate(assets.tolist())}
    found: dict[Hashable, int] = {}
    spellings: dict[str, set[int]] = {}
    for name in names:
        if name in exact:
            found[name] = exact[name]
            continue
        for column, asset in enumerate(() if spellings else map(str, assets)):
            for spelling in (asset, asset.partition("/")[0]):
                spellings.setdefault(_bare(spelling), set()).add(column)
        columns = sorted(spellings.get(_bare(name), ()))
        if len(columns) > 1:
            raise InputError(f"{name} in the {what} could be {listing(assets[columns])}.")
        if columns:
            found[name] = columns[0]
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


def _bare(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())
