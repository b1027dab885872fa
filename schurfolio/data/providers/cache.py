"""The cache keeps each symbol's downloaded bars in one Parquet file, replaced atomically."""

import json
import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import quote

import numpy as np
import pandas as pd
import platformdirs
import pyarrow as pa

from schurfolio.data.providers.base import Page
from schurfolio.errors import InputError
from schurfolio.files import replacing

FORMAT_VERSION = 2
_METADATA_KEY = b"schurfolio"
_COLUMNS = pd.Index(["close", "traded"])
_WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|COM\d|LPT\d)\.", re.IGNORECASE)
Span = tuple[pd.Timestamp, pd.Timestamp]


def cache_folder(given: str | os.PathLike[str] | None = None) -> Path:
    """Return the folder given, or else $SCHURFOLIO_CACHE, or else the user's cache folder."""
    if given is not None:
        return Path(given).expanduser()
    return Path(os.environ.get("SCHURFOLIO_CACHE") or platformdirs.user_cache_dir("schurfolio"))


def entry(folder: Path, provider: str, interval: str, symbol: str) -> Path:
    """Return the path of the file that caches a `symbol`."""
    name = f"{quote(symbol, safe='')}.parquet"
    # Windows takes CON.DE.parquet for a device, so its first letter is escaped there. Other systems
    # keep the plain name, so that their existing caches are still found.
    if sys.platform == "win32" and _WINDOWS_DEVICE.match(name):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    return folder / provider / interval / name


@dataclass(frozen=True)
class History:
    """A history holds a symbol's bars, and the spans of time that were downloaded in full."""

    bars: pd.DataFrame
    spans: tuple[Span, ...] = ()
    currency: str | None = None
    market: str | None = None
    gone: bool = False  # the provider no longer serves it, so its end is a real one
    format_version: int = FORMAT_VERSION

    @property
    def outdated(self) -> bool:
        return self.format_version < FORMAT_VERSION

    @classmethod
    def empty(cls) -> Self:
        return cls(pd.DataFrame(np.empty((0, 2)), pd.DatetimeIndex([]), _COLUMNS))

    def holes(self, since: pd.Timestamp, until: pd.Timestamp) -> list[Span]:
        """Return the parts of a span that were never downloaded."""
        edges = [since, *(edge for span in self.spans for edge in span), until]
        pairs = zip(edges[::2], edges[1::2], strict=True)
        clipped = ((max(first, since), min(stop, until)) for first, stop in pairs)
        return [(first, stop) for first, stop in clipped if first < stop]

    def pending_days(self, lateness: pd.Timedelta) -> pd.DatetimeIndex:
        """Return the days without bars that the provider may yet publish.

        They are those within `lateness` of the end of the last download. A symbol whose bars ended
        before that has none.
        """
        days = self.bars.index.normalize()
        if not (self.spans and len(days) and lateness):
            return days[:0]
        until = self.spans[-1][1]
        if days[-1] < until - lateness:
            return days[:0]
        first = max(days[0], until - lateness)
        return pd.date_range(first, until, inclusive="left").difference(days)

    def extended(self, page: Page) -> Self:
        """Return a copy with a page added, whose bars replace any of the same dates."""
        spans: list[Span] = []
        for first, stop in sorted([*self.spans, (page.since, page.until)]):
            if spans and first <= spans[-1][1]:
                first, stop = spans[-1][0], max(stop, spans.pop()[1])
            spans.append((first, stop))
        bars = page.bars.combine_first(self.bars) if len(self.bars) else page.bars
        return replace(
            self, bars=bars, spans=tuple(spans), currency=page.currency or self.currency,
            market=page.market or self.market, gone=False,
        )  # fmt: skip


def read(path: Path) -> History:
    """Read a cached history. If there is no file, the history is empty."""
    from pyarrow import parquet  # commands that only want `cache_folder` should not wait for it

    try:
        with parquet.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        about = json.loads(table.schema.metadata[_METADATA_KEY])
        version = about["format_version"]
    except FileNotFoundError:
        return History.empty()
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The cached {path} is damaged ({error}). Move it away to reload it."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(f"The cached {path} is from a later schurfolio. Upgrade to read it.")
    values = np.array([table[name].to_numpy() for name in _COLUMNS]).T
    bars = pd.DataFrame(values, pd.DatetimeIndex(table["date"].to_numpy()), _COLUMNS, copy=False)
    spans = tuple((pd.Timestamp(first), pd.Timestamp(stop)) for first, stop in about.pop("spans"))
    return History(bars, spans, **about)


def write(path: Path, history: History) -> None:
    """Replace the file at `path` with a history."""
    from pyarrow import parquet

    about = {key: value for key, value in vars(history).items() if key != "bars"}
    columns = {name: history.bars[name].to_numpy(float) for name in _COLUMNS}
    table = pa.table(
        {"date": history.bars.index.to_numpy("M8[us]"), **columns},
        metadata={_METADATA_KEY: json.dumps(about, default=str)},
    )
    with replacing(path) as draft:
        parquet.write_table(table, draft, use_dictionary=False)
