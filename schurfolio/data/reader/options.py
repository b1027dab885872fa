"""What a file cannot always say for itself."""

from dataclasses import dataclass

from schurfolio.errors import require_choice

DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ReadOptions:
    returns: bool = False
    percent: bool = False  # returns, with 1.5 for 1.5%
    date_order: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.date_order is not None:
            require_choice("date order", self.date_order, DATE_ORDERS)
        if self.decimal is not None:
            require_choice("decimal mark", self.decimal, ("point", "comma"))
