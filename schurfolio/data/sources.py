"""Load files, frames and downloads into one panel of prices."""

import glob
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from schurfolio import notebook
from schurfolio.config.declared import called_with
from schurfolio.config.loading import Loading
from schurfolio.data.align import align
from schurfolio.data.dated.table import as_numbers
from schurfolio.data.dated.timeline import CLOSES, common_zone, record_closes
from schurfolio.data.frames import to_pandas, widened
from schurfolio.data.quality.calendar import show
from schurfolio.data.quotes import Quotes
from schurfolio.data.readers import read_frame, read_prices, text
from schurfolio.data.readers.fields import VOLUME_WORDS
from schurfolio.data.readers.values import read_values, split_column
from schurfolio.data.stamps import date_span, intraday_zone
from schurfolio.errors import InputError
from schurfolio.files import without_folders

if TYPE_CHECKING:
    from schurfolio.data.providers.download import Downloader

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
_MAX_TRADED_VALUE = 5e11  # in a bar of one asset
_MARKET_MIN_ASSETS = 5  # if this many assets of a file all lack a price, their market was closed


@called_with(Loading)
def load_prices(options: Loading) -> pd.DataFrame:
    """Load prices from one or more sources, and put them on one calendar.

    Returns
    -------
    DataFrame, dates x assets
        NaN where there is no price. The assets in `exclude` are dropped.
    """
    return _load_with_progress(options).without(options.exclude).bare_prices()


@called_with(Loading)
def load_quotes(options: Loading) -> Quotes:
    """Load prices and traded values from one or more sources, and put them on one calendar.

    Returns
    -------
    Quotes
        The assets in `exclude` are kept, with any invalid prices left empty instead of refused.
    """
    return _load_with_progress(options)


def _load_with_progress(options: Loading) -> Quotes:
    with notebook.progress("Downloading", options.progress) as progress:
        return _load_and_align(replace(options, progress=progress))


def _load_and_align(options: Loading) -> Quotes:
    """Load every source, and join them in one currency, span and calendar."""
    sources, volumes = options.sources, options.volumes
    given = [
        widened(to_pandas(each))
        for source in sources
        for each in (source if isinstance(source, list) else [source])
    ]
    names = ["a DataFrame" if isinstance(each, pd.DataFrame) else str(each) for each in given]
    if not names:
        raise InputError("Name a source: a file, or the likes of yahoo:AAPL,MSFT.")
    date_span(options.start, options.end)  # refuse a wrong date before any download
    parts = [part for each in given for part in _load(each, options)]
    files = tuple(file for part in parts for file in part.files)
    readings = tuple(line for part in parts if part.files for line in part.readings)
    if options.currency or any(part.currency for part in parts):
        from schurfolio.data.providers.currency import in_one_currency

        parts = in_one_currency(parts, options.currency, _downloader(options))
    zone = _shared_zone(parts)
    if options.start is not None or options.end is not None:
        parts = _within_span(parts, options.start, options.end, zone)
    with text.about(", ".join(names[:3])):
        quotes = _with_clock(align(parts, options.calendar), parts, zone)
    source = " ".join(map(without_folders, names[:9]))
    quotes.prices.attrs["source"] = source + " ..." * (len(names) > 9)
    if volumes is not None:
        is_file = isinstance(volumes, str | PathLike)
        if is_file:
            files += (text.split_sheet(split_column(volumes)[0])[0],)
        with text.about("`volumes`"):
            traded = as_numbers(read_values(volumes, options, VOLUME_WORDS) if is_file else volumes)
            _require_money(traded, quotes.prices)
        quotes = replace(quotes, traded=traded)
    return replace(quotes, files=files, readings=readings)


def _within_span(parts: list[Quotes], start: Any, end: Any, zone: str | None) -> list[Quotes]:
    """Cut the parts to the span from `start` to `end`. `zone` is their `_shared_zone`."""
    has_times = any(intraday_zone(part.prices.index) for part in parts)
    first, last = date_span(start, end, zone or ("UTC" if has_times else None))
    if zone:  # the span is in local time, and these parts are in UTC until they are aligned
        first, last = (
            each and each.tz_localize(zone, True, "shift_forward").tz_convert(None)
            for each in (first, last)
        )
    within = [replace(part, prices=part.prices.loc[first:last]) for part in parts]
    if all(part.prices.empty for part in within):
        earliest = min(part.prices.index.min() for part in parts)
        latest = max(part.prices.index.max() for part in parts)
        raise InputError(
            f"No prices are in that span. They run from {show(earliest)} to {show(latest)}."
        )
    return within


def _shared_zone(parts: list[Quotes]) -> str | None:
    """Return the zone in which all sources stamp bars shorter than a day, unless it is UTC."""
    if all(part.stamps and not part.prices.index.is_normalized for part in parts):
        return common_zone([each for part in parts for each in part.stamps])
    return None


def _with_clock(quotes: Quotes, parts: list[Quotes], zone: str | None) -> Quotes:
    """Keep the zone and closing times of daily bars, and put finer ones back in their zone."""
    stamps = [each for part in parts for each in part.stamps]
    if quotes.prices.index.is_normalized:
        if closes := record_closes(stamps):
            quotes.prices.attrs[CLOSES] = closes
    elif zone:
        tables = {
            name: table.tz_localize("UTC").tz_convert(zone)
            for name in ("prices", "traded", "adjustments")
            if (table := getattr(quotes, name)) is not None
        }
        return replace(quotes, **tables)
    elif all(each.dt.tz for each in stamps):  # as a benchmark, these are on no other prices' clock
        quotes.prices.attrs["time_zone"] = "UTC"
    return quotes


def _require_money(traded: pd.DataFrame, prices: pd.DataFrame) -> None:
    """Refuse volumes that fall as prices rise across assets, as counts of coins or shares do."""
    levels = pd.DataFrame({"price": prices.median(), "traded": traded.median()})
    price, volume = np.log(levels[(levels > 0).all(axis=1)]).to_numpy().T
    # Dear shares are thinly traded too, but as counts they would make impossible sums.
    possible = (price + volume).max(initial=0) < np.log(_MAX_TRADED_VALUE)
    if possible and len(price) >= 4 and price.std() > 2 and np.polyfit(price, volume, 1)[0] < -0.6:
        raise InputError(
            "These volumes look like counts of coins or shares. Multiply them by the prices: "
            "traded value is in money."
        )


def _downloader(options: Loading) -> "Downloader":
    from schurfolio.data.providers.cache import cache_folder  # files need none of the providers
    from schurfolio.data.providers.download import Downloader

    span = date_span(options.start, options.end, None if options.interval == "1d" else "UTC")
    folder = cache_folder(options.cache)
    return Downloader(*span, options.interval, options.offline, folder, options.progress)


def _load(given: Source, options: Loading) -> list[Quotes]:
    """Load one source, as a part for each file in it or each symbol that it downloads."""
    if isinstance(given, pd.DataFrame):
        return [read_frame(given, "asset", options)]
    source = str(given)
    path, _ = text.split_sheet(source)
    provider = re.fullmatch(r"([A-Za-z][\w-]+):(?!//)(.*)", source, re.DOTALL)
    # A long list of symbols is too long to be asked about as a file's name.
    if provider and not (len(source) < 250 and path.exists()):
        return _downloader(options).source(provider[1].lower(), provider[2])
    files = [source]
    if path.is_dir() or (not path.exists() and re.search(r"[*?\[]", source)):
        found = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        listed = [file for file in sorted(found) if not file.name.startswith((".", "~$"))]
        files = [str(file) for file in listed if file.suffix.lower() in text.SUFFIXES]
        files = files or [str(file) for file in listed if file.suffix.lower() == text.JSON]
        if not files:
            raise InputError(f"{source}: no price files ({', '.join(text.SUFFIXES)}) are there.")
    parts = {file: read_prices(file, options) for file in files}
    return [
        replace(part, market=file) if part.prices.shape[1] >= _MARKET_MIN_ASSETS else part
        for file, part in parts.items()
    ]
