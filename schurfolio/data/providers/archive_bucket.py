"""Binance's public archive is an S3 bucket, whose listings and files are read here."""

import hashlib
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from schurfolio.data.providers.base import brief, with_retries
from schurfolio.errors import InputError, ProviderError

if TYPE_CHECKING:
    import requests

ADDRESS_VARIABLE = "SCHURFOLIO_BINANCE_ARCHIVE"
CONNECTIONS = 32
_FILES = "https://data.binance.vision"
_LISTINGS = "https://s3-ap-northeast-1.amazonaws.com/data.binance.vision"
_FOLDERS = {"M": "data/spot/monthly/klines/", "D": "data/spot/daily/klines/"}
_DATES = {"M": r"20\d\d-\d\d", "D": r"20\d\d-\d\d-\d\d"}
_OPEN_TIME, _CLOSE, _QUOTE_VOLUME = 0, 4, 7  # column numbers in the archive's CSV files
_MICROSECONDS = 10**14  # timestamps from this size on are microseconds, not milliseconds
_Parsed = TypeVar("_Parsed")


class Bucket:
    """A bucket reads the archive's spot candles of one `interval`.

    A symbol here is a pair without its slash, such as BTCUSDT.
    """

    def __init__(self, interval: str) -> None:
        mirror = os.environ.get(ADDRESS_VARIABLE, "").rstrip("/")
        if mirror and not re.match("https?://.", mirror):
            raise InputError(f"{ADDRESS_VARIABLE} must start with http:// or https://.")
        self._interval = interval
        self._files, self._listings = mirror or _FILES, mirror or _LISTINGS

    def symbols(self) -> set[str]:
        """Return every symbol that ever traded. One listed this month has only daily files."""
        return {
            name.removesuffix("/") for folder in _FOLDERS.values() for name in self._list(folder)
        }

    def periods(self, symbol: str, first: pd.Period) -> list[pd.Period]:
        """Return the periods from `first` on for which `symbol` has a file.

        They are months if `first` is a month, and days if it is a day.
        """
        unit, stem = first.freqstr, self._key(symbol, first)
        folder = stem[: stem.rindex("/") + 1]
        pattern = re.compile(rf"{re.escape(symbol)}-{self._interval}-({_DATES[unit]})\.zip")
        found = filter(None, map(pattern.fullmatch, self._list(folder, after=stem)))
        dates = pd.to_datetime([name[1] for name in found], format="ISO8601", errors="coerce")
        return [*dates.dropna().to_period(unit)]

    def candles(self, symbol: str, period: pd.Period) -> pd.DataFrame:
        """Download a month's or a day's file, and verify its checksum.

        The result holds the close and the traded value, by opening time.
        """
        url = f"{self._files}/{quote(self._key(symbol, period))}.zip"
        checksum = self._get(f"{url}.CHECKSUM", _read_checksum)
        return self._get(url, partial(_read_candles, checksum))

    def _key(self, symbol: str, period: pd.Period) -> str:
        folder = f"{_FOLDERS[period.freqstr]}{symbol}/{self._interval}"
        return f"{folder}/{symbol}-{self._interval}-{period}"

    def _list(self, folder: str, after: str = "") -> Iterator[str]:
        """Yield the names of the files and folders in a folder, starting past the key `after`."""
        while True:
            query = {"prefix": folder, "delimiter": "/", "marker": after}
            keys, more = self._get(f"{self._listings}/", _read_listing, query)
            yield from (key.removeprefix(folder) for key in keys)
            if not more:
                return
            if max(keys, default="") <= after:
                raise ProviderError(f"The listing of {folder} does not advance.")
            after = max(keys)

    def _get(
        self, url: str, parse: Callable[[bytes], _Parsed], query: dict[str, str] | None = None
    ) -> _Parsed:
        """Download and parse a URL, retrying if the reply does not arrive or cannot be parsed."""

        def attempt() -> _Parsed:
            try:
                reply = self._session.get(url, params=query, timeout=60)
                reply.raise_for_status()
                return parse(reply.content)
            except (OSError, ValueError, ElementTree.ParseError, zipfile.BadZipFile) as error:
                what = query["prefix"] if query else url.rpartition("/")[2]
                raise ProviderError(f"Cannot download {what}: {brief(error)}") from error

        return with_retries(attempt)

    @cached_property
    def _session(self) -> "requests.Session":
        import requests

        session = requests.Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=CONNECTIONS))
        return session


def _read_listing(content: bytes) -> tuple[list[str], bool]:
    """Return the keys and folders in one page of a listing, and whether more pages follow."""
    root = ElementTree.fromstring(content)
    if not root.tag.endswith("ListBucketResult"):
        raise ValueError("the reply is no listing")
    nodes = [*root.findall("{*}Contents/{*}Key"), *root.findall("{*}CommonPrefixes/{*}Prefix")]
    return [node.text or "" for node in nodes], root.findtext("{*}IsTruncated") == "true"


def _read_checksum(content: bytes) -> str:
    if not (digest := re.match(rb"[0-9a-f]{64}\b", content.lower())):
        raise ValueError("the reply is no checksum")
    return digest[0].decode()


def _read_candles(checksum: str, content: bytes) -> pd.DataFrame:
    if hashlib.sha256(content).hexdigest() != checksum:
        raise ValueError("it does not match its checksum")
    try:
        stamps, close, traded = pd.read_csv(
            io.BytesIO(content), compression="zip", header=None, dtype=float,
            usecols=[_OPEN_TIME, _CLOSE, _QUOTE_VOLUME],
        ).to_numpy().T  # fmt: skip
    except pd.errors.EmptyDataError:
        stamps = close = traded = np.empty(0)
    microseconds = np.where(stamps < _MICROSECONDS, 1000 * stamps, stamps).astype("int64")
    return pd.DataFrame({"close": close, "traded": traded}, microseconds.astype("M8[us]"))
