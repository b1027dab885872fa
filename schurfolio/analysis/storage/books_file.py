"""A run's books are saved as one file of arrays, so that a loaded run can be explained too."""

import io
import json
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.accounting.trail import Trail
from schurfolio.analysis.explaining.books import Books, Characteristics


def write_books(books: Books, strategies: int, path: Path) -> None:
    """Write the `books` of so many `strategies`. What several of them share is written once.

    The file is a NumPy .npz, which is written an array at a time to spare memory.
    """
    with zipfile.ZipFile(path, "w") as file:

        def write(name: str, array: Any) -> None:
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)

        def write_trail(name: str, trail: Trail) -> None:
            for field, array in trail._asdict().items():
                write(f"{name}.{field}", array)

        first_with: dict[int, int] = {}  # the place of the first strategy to have each object
        shared = []
        for place in range(strategies):
            prices, benchmark = books.prices(place), books.benchmark_trail(place)
            write_trail(f"strategy{place}", books.trail(place))
            if first_with.setdefault(id(prices), place) == place:
                write(f"prices{place}", _smallest(prices.to_numpy()))
                write(f"dates{place}", prices.index.as_unit("us").asi8)
            if benchmark and first_with.setdefault(id(benchmark), place) == place:
                write_trail(f"benchmark{place}", benchmark)
            shared.append([first_with[id(prices)], benchmark and first_with[id(benchmark)]])
        rows, eligible, exposures = books.characteristics
        write("rows", rows)
        write("eligible", eligible)
        for number, values in enumerate(exposures.values()):
            write(f"exposure{number}", values)
        write("about", json.dumps({"shared": shared, "exposures": [*exposures]}))


def _smallest(prices: Any) -> Any:
    """Return the `prices` in single precision if that loses nothing, as for many vendors' files."""
    with np.errstate(over="ignore"):
        single = prices.astype(np.float32)
    return single if np.array_equal(single, prices, equal_nan=True) else prices


class SavedBooks:
    """These are the `Books` in a file's `content`, for a run of these `assets` and `time_zone`."""

    def __init__(self, content: bytes, assets: list[str], time_zone: str | None) -> None:
        self._content, self._assets, self._time_zone = content, assets, time_zone
        self._about = json.loads(self._array("about").item())
        self._prices: dict[int, pd.DataFrame] = {}
        self._benchmarks: dict[int, Trail] = {}

    @cached_property
    def characteristics(self) -> Characteristics:
        names = enumerate(self._about["exposures"])
        exposures = {name: self._array(f"exposure{number}") for number, name in names}
        return Characteristics(self._array("rows"), self._array("eligible"), exposures)

    def prices(self, place: int) -> pd.DataFrame:
        if (first := self._about["shared"][place][0]) not in self._prices:
            dates = pd.DatetimeIndex(self._array(f"dates{first}").astype("M8[us]"), name="date")
            dates = dates.tz_localize("UTC").tz_convert(self._time_zone)
            values = self._array(f"prices{first}").astype(float)
            self._prices[first] = pd.DataFrame(values, dates, self._assets, copy=False)
        return self._prices[first]

    def trail(self, place: int) -> Trail:
        return self._trail(f"strategy{place}")

    def benchmark_trail(self, place: int) -> Trail | None:
        if (first := self._about["shared"][place][1]) is not None and first not in self._benchmarks:
            self._benchmarks[first] = self._trail(f"benchmark{first}")
        return self._benchmarks.get(first)

    def _trail(self, name: str) -> Trail:
        with np.load(io.BytesIO(self._content)) as file:
            return Trail(*(file[f"{name}.{field}"] for field in Trail._fields))

    def _array(self, name: str) -> Any:
        with np.load(io.BytesIO(self._content)) as file:
            return file[name]
