"""The sizes in which an exchange trades."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike

from schurfolio.data.providers.cache import cache_folder
from schurfolio.data.providers.exchange import Exchange, lots_file
from schurfolio.errors import InputError, listing, require_number


@dataclass(frozen=True)
class Lot:
    """An order is a multiple of `step`, at least `least_amount` and worth `least_value`."""

    step: float = 1
    least_amount: float = 0
    least_value: float = 0

    def __post_init__(self) -> None:
        require_number("A lot size", self.step, 1e-12)


def load_lots(
    exchange: str,
    pairs: Iterable[str],
    offline: bool = False,
    cache: str | PathLike[str] | None = None,
) -> dict[str, Lot]:
    """Each spot pair's rules: today's, or if `offline`, those of the last download."""
    folder = cache_folder(cache)
    if not offline:
        Exchange(exchange, "1d", folder).load_markets()
    path = lots_file(folder, exchange)
    if not path.exists():
        raise InputError(f"{exchange}'s lot sizes are not cached. Run once without `offline`.")
    saved = json.loads(path.read_text())
    known, pairs = saved["lots"], [*pairs]
    if exchange == "bithumb" and saved["format_version"] == 1:  # it held steps of 1e-8
        known = {pair: [1e-4, *least] for pair, (_, *least) in known.items()}
    if missing := [pair for pair in pairs if pair not in known]:
        raise InputError(f"{exchange} has no spot market for {listing(missing)}. Pass `lot_size`.")
    return {pair: Lot(*known[pair]) for pair in pairs}
