"""Provenance is what it takes to reproduce a result, in a form that JSON can hold."""

import hashlib
import json
import math
import platform
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from importlib.metadata import version
from os import PathLike
from typing import Any

import pandas as pd

from schurfolio.backtest.study import Study
from schurfolio.config.declared import Declared
from schurfolio.data.frames import to_pandas
from schurfolio.data.quality.calendar import show
from schurfolio.version import __version__


def provenance(study: Study) -> dict[str, Any]:
    """Return the library versions, the settings and a description of the prices of a `study`."""
    market = study.market
    return {
        "versions": {"schurfolio": __version__, "python": platform.python_version()}
        | {library: version(library) for library in ("numpy", "scipy", "pandas", "numba")},
        "settings": to_jsonable(study.settings),
        "data": {
            "source": market.source,
            "sha256": market.fingerprint(),
            "time_zone": market.dates.tz and str(market.dates.tz),
            "rows": len(market.dates),
            "first_date": show(market.dates[0]),
            "last_date": show(market.dates[-1]),
            "assets": [str(asset) for asset in market.assets],
        },
    }


def fingerprint(table: pd.DataFrame | pd.Series) -> str:
    """Return a hash of a table's labels and values."""
    digest = hashlib.sha256(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    digest.update(repr(table.axes[-1].tolist() if table.ndim == 2 else "").encode())
    return digest.hexdigest()


def to_jsonable(value: Any) -> Any:
    """Convert settings, or an object that has settings, to JSON's types.

    A table is replaced by its shape and hash, except that a table of index members is kept whole.
    """
    value = to_pandas(value)
    if is_dataclass(value) and not isinstance(value, type):
        named = {} if isinstance(value, Declared) else {"class": type(value).__name__}
        return named | {
            field.name: to_jsonable(getattr(value, field.name)) for field in fields(value)
        }
    if isinstance(value, Mapping):
        return {str(key): to_jsonable(item) for key, item in value.items()}
    if isinstance(value, pd.DataFrame) and {"asset", "from", "to"} <= {*value.columns}:
        return json.loads(value.to_json(orient="records", date_format="iso"))
    if isinstance(value, pd.DataFrame | pd.Series):
        named = {"name": str(value.name)} if value.ndim == 1 and value.name is not None else {}
        return named | {"shape": [*value.shape], "sha256": fingerprint(value)}
    if isinstance(value, PathLike | date):
        return str(value)
    if isinstance(value, set | frozenset):
        return to_jsonable(sorted(value, key=str))
    if isinstance(value, list | tuple):
        return [*map(to_jsonable, value)]
    if isinstance(value, float) and math.isinf(value):  # JSON has no number for it
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value
