"""The commands that take an account read it from their flags here."""

from collections.abc import Callable, Mapping
from typing import Any

from schurfolio.cli.commands import AccountFile
from schurfolio.data import Quotes
from schurfolio.trading import Account, load_account


def account_reader(
    given: AccountFile, options: Mapping[str, Any]
) -> Callable[[Quotes], Account | None]:
    """Return a function from the prices to the `given` account, or to None if there is none.

    Call this before the prices are loaded, which removes the `options` on how to read files.
    """
    reading: dict[str, Any] = {name: options.get(name) for name in ("decimal", "encoding")}
    reading |= {"asset_column": given.asset_column, "quantity_column": given.quantity_column}

    def read(quotes: Quotes) -> Account | None:
        if given.holdings:
            return load_account(given.holdings, quotes, given.cash, **reading)
        return None if given.cash is None else Account(cash=given.cash)

    return read
