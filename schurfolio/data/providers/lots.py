"""Lot sizes say in which quantities an exchange trades."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike

from schurfolio.data.providers.cache import cache_folder
from schurfolio.errors import InputError, listing, require_number

_LEAST_STEP = 1e-12  # units
_BITHUMB_STEP = 1e-4


@dataclass(frozen=True)
class Lot:
    """A lot gives the order sizes that a venue accepts for an asset.

    Parameters
    ----------
    step
        An order's quantity is a multiple of this, in shares or coins.
    least_amount
        The smallest quantity, in the same units.
    least_value
        The smallest quantity times price, in the prices' currency.
    """

    step: float = 1
    least_amount: float = 0
    least_value: float = 0

    def __post_init__(self) -> None:
        require_number("A lot size", self.step, _LEAST_STEP)


def load_lots(
    exchange: str,
    pairs: Iterable[str],
    offline: bool = False,
    cache: str | PathLike[str] | None = None,
) -> dict[str, Lot]:
    """Return the `Lot` of each spot pair on a coin exchange.

    Parameters
    ----------
    exchange
        The exchange's name in ccxt, such as "kraken".
    pairs
        The pairs to look up, such as "BTC/USD".
    offline
        Use the rules of the last download, instead of today's.
    cache
        The cache's folder, if not the default one.
    """
    # Imported here, since orders for shares do not need the exchange's client.
    from schurfolio.data.providers.exchange import Exchange, lots_file

    folder = cache_folder(cache)
    if not offline:
        Exchange(exchange, "1d", folder).load_markets()
    path = lots_file(folder, exchange)
    if not path.exists():
        raise InputError(f"{exchange}'s lot sizes are not cached. Run once without `offline`.")
    try:
        saved = json.loads(path.read_text())
    except ValueError:
        raise InputError(f"The cached {path} is damaged. Run once without `offline`.") from None
    known, pairs = saved["lots"], [*pairs]
    if exchange == "bithumb" and saved["format_version"] == 1:  # which wrongly held steps of 1e-8
        known = {pair: [_BITHUMB_STEP, *least] for pair, (_, *least) in known.items()}
    if missing := [pair for pair in pairs if pair not in known]:
        raise InputError(f"{exchange} has no spot market for {listing(missing)}. Pass `lot_size`.")
    return {pair: Lot(*known[pair]) for pair in pairs}
