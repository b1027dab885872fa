"""What a file cannot always say for itself."""

from collections.abc import Hashable
from dataclasses import dataclass

from schurfolio.errors import require_choice

DATE_ORDERS = ("dmy", "mdy", "ymd")
Column = str | int | None  # its heading, or its number from 1


@dataclass(frozen=True)
class ReadOptions:
    """`load_quotes` describes these."""

    returns: bool = False
    percent: bool = False
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_column: Column = None
    price_column: Column = None
    symbol_column: Column = None
    volume_column: Column = None
    wide: bool = False
    exclude: tuple[Hashable, ...] = ()

    def __post_init__(self) -> None:
        if self.date_order is not None:
            require_choice("date order", self.date_order, DATE_ORDERS)
        if self.decimal is not None:
            require_choice("decimal mark", self.decimal, ("point", "comma"))
