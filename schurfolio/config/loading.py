"""The settings of `load_quotes` and `load_prices` are declared here."""

from collections.abc import Callable
from dataclasses import field
from typing import Annotated, Any, Literal, TypeAlias

from schurfolio.config.declared import PYTHON_ONLY, VARIADIC, AssetNames, Declared, Flag

Column: TypeAlias = str | int | None  # its heading, or its number from 1
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
DecimalMark: TypeAlias = Literal["point", "comma"]
Calendar: TypeAlias = Literal["auto", "weekdays", "all"]
Progress: TypeAlias = Callable[[int, int], None] | None
DATE, FILE, NAME = Flag("DATE"), Flag("FILE"), Flag("NAME")


class ReadOptions(Declared):
    """These settings say how to read a file, where that cannot be told from the file itself."""

    returns: Annotated[bool, "The files hold returns, as fractions."] = False
    percent: Annotated[bool, "The files hold returns, in percent."] = False
    date_order: Annotated[DateOrder | None, "The order in dates such as 03/04/24."] = None
    decimal: Annotated[DecimalMark | None, "The mark in a file that leaves 1,234 in doubt."] = None
    encoding: Annotated[str | None, "The text's, if not UTF-8, UTF-16 or Windows-1252."] = None
    date_column: Annotated[Column, NAME, "The dates' heading, or column number from 1."] = None
    price_column: Annotated[Column, NAME, "The prices' heading, or column number."] = None
    symbol_column: Annotated[Column, NAME, "The column of assets' names, in a long file."] = None
    volume_column: Annotated[Column, NAME, "The column of volumes, which count units."] = None
    wide: Annotated[bool, "Every column of numbers is an asset."] = False
    exclude: Annotated[AssetNames, "Assets never to hold, whatever their columns have."] = ()

    @property
    def holds_returns(self) -> bool:
        """Whether the files hold returns, in either unit."""
        return self.returns or self.percent


class Loading(ReadOptions):
    """These settings say where prices come from, and how they are put on one calendar."""

    sources: Annotated[
        Any,
        VARIADIC,
        "Files, folders, globs or DataFrames; yahoo:AAPL,MSFT; binance:BTC/USDT; kraken:top=30; "
        "binance-archive:quote=USDT; french:49_Industry_Portfolios_daily.",
    ] = field(kw_only=False)
    start: Annotated[Any, DATE, "The first date to keep."] = None
    end: Annotated[Any, DATE, "The last date to keep."] = None
    volumes: Annotated[Any, FILE, "A file or a frame of traded values, by date and asset."] = None
    calendar: Annotated[
        Calendar,
        "Which rows count: auto follows the assets of the first four weeks, and all keeps every "
        "row that has a price.",
    ] = "auto"
    interval: Annotated[Literal["1d", "1h"], "An exchange's bars."] = "1d"
    currency: Annotated[str | None, Flag("CODE"), "Convert downloaded prices to it."] = None
    offline: Annotated[bool, "Use the cache alone."] = False
    cache: Annotated[
        Any, Flag("DIR"), "The cache's folder; by default $SCHURFOLIO_CACHE, or your user's."
    ] = None
    progress: Annotated[
        Progress, PYTHON_ONLY, "Called with the number of symbols downloaded, and their total."
    ] = None
